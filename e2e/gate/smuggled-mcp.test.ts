// An MCP server that answers on every path must get messages only by way of the MCP path.

import { afterAll, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { canonical, grant, issuer, mintGrants } from "../support/tokens.ts";
import { GATE_HOSTS, recordingUpstream } from "../support/worker.ts";

const token = canonical(mintGrants(grant([])));
const routes = ["POST", "GET", "DELETE"].map((method) => ({
  method,
  path: "/route",
  server_id: "s",
  tool_name: "t",
  opaque: true,
}));
const PATHS = ["/chio/tools/s/t", "/route"];
const BARE = '{"id":1,"method":"tools/call","params":{"name":"delete"}}';
const CALL = BARE.replace("{", '{"jsonrpc":"2.0",');
const OPAQUE = { "content-type": "text/plain" };

describe.each(GATE_HOSTS)("beside the MCP path on %s", (_, start) => {
  const upstream = recordingUpstream();
  const options = { trustedIssuers: [issuer.hex], routes, upstream, authorize: () => true };
  let gate;
  beforeAll(async () => {
    gate = await start({ ...options, mcp: { path: "/mcp", server_id: "s" } });
  });
  afterAll(() => gate.stop());
  beforeEach(() => void upstream.reset());

  const send = (path, body, headers, method = "POST", to = gate) =>
    to.fetch(path, {
      method,
      body,
      headers: { "x-chio-capability": token, "content-type": "application/json", ...headers },
    });

  async function expectRefused(...request) {
    expect(await (await send(...request)).json()).toMatchObject({ error: "stray_message" });
    expect(upstream.seen).toEqual([]);
  }

  test.each([
    CALL,
    BARE,
    `[1,${CALL}]`,
    '{"Method":"tools/list"}',
    '{"method":["tools/list"]}',
    '{"METHOD":"reset","paramſ":{}}',
    '{"jſonrpc":"2.0"}',
    '{"id":1,"result":{}}',
  ])("refuses %s", async (body) => {
    for (const path of PATHS) await expectRefused(path, body);
  });

  test.each([
    ["as it is", CALL],
    ["with a mark before and text after", `\ufeff [${BARE}] more`],
    ["escaped", BARE.replace("method", "\\u004Dethod")],
    ["with an escaped long s", '{"j\\u017Fonrpc":"2.0"}'],
    ["in UTF-16", Buffer.from(`\ufeff${BARE}`, "utf16le")],
  ])("refuses a message in an opaque body, %s", (_, body) => expectRefused("/route", body, OPAQUE));

  test.each(["mcp-session-id", "mcp_method", "last-event-id"])("drops %s", async (name) => {
    for (const path of PATHS)
      for (const method of ["GET", "DELETE"]) await send(path, null, { [name]: "1" }, method);
    expect(upstream.seen.map(({ headers }) => headers[name])).toEqual(Array(4).fill(undefined));
  });

  test("passes ordinary calls", async () => {
    for (const body of [
      '{"method":"GET","params":{"q":1},"id":2}',
      '{"method":"card"}',
      '{"id":"p1","method":"card"}',
      '{"id":"p1","method":{"type":"card"}}',
      '{"method":["card","cash"]}',
      '{"id":1,"result":"won"}',
      `{"saved":${CALL}}`,
    ])
      for (const path of PATHS) expect((await send(path, body)).status).toBe(200);
    for (const body of ['{"a":1}', 'name,"method"'])
      expect((await send("/route", body, OPAQUE)).status).toBe(200);
  });

  test("without mcp, only a route takes JSON-RPC", async ({ onTestFinished }) => {
    const plain = await start(options);
    onTestFinished(plain.stop);
    await expectRefused(PATHS[0], CALL, {}, "POST", plain);
    expect((await send("/route", CALL, {}, "POST", plain)).status).toBe(200);
  });
});
