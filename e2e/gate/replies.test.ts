// What the gate makes of the replies of a real HTTP server.

import { once } from "node:events";
import { createServer } from "node:http";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { createGate } from "capgate/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serveWorkers, workerFrom } from "../../build/workerd.ts";
import { canonical, grant, issuer, mintGrants } from "../support/tokens.ts";
import { variablesFor } from "../support/worker.ts";

const MIB = 2 ** 20;
const headers = {
  "x-chio-capability": canonical(mintGrants(grant([]))),
  "content-type": "application/json",
  // Or the runtime's own compression would hold a reply back.
  "accept-encoding": "identity",
};
const rpc = (method, params) => ["/mcp", JSON.stringify({ jsonrpc: "2.0", id: 1, method, params })];
const [API, CALL, LIST] = [
  ["/chio/tools/s/t", "{}"],
  rpc("tools/call", { name: "t" }),
  rpc("tools/list"),
];
const options = { trustedIssuers: [issuer.hex], mcp: { path: "/mcp", server_id: "s" } };

let answer;
let logged = [];
const server = createServer((request, response) =>
  request.resume().on("end", () => answer(response)),
);
beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
afterAll(() => void server.close().closeAllConnections());

function inNode(upstream) {
  const log = ({ outcome }) => logged.push(outcome);
  const gate = createGate({ ...options, upstream, authorize: () => true, log });
  return { fetch: (path, init) => gate.fetch(new Request(`http://gate.test${path}`, init)) };
}

async function inWorkerd(address) {
  const gate = await workerFrom("dist/worker.js", {
    bindings: variablesFor({ ...options, log: false }),
    serviceBindings: {
      UPSTREAM: { external: { address, http: {} } },
      AUTHORIZE: () => new Response("true"),
    },
  });
  const runtime = await serveWorkers([gate], {
    handleRuntimeStdio: (...streams) => streams.map((stream) => stream.resume()),
  });
  const { origin } = await runtime.ready;
  return { fetch: (path, init) => fetch(origin + path, init), stop: () => runtime.dispose() };
}

describe.each([
  ["a URL", (address) => inNode(`http://${address}`)],
  ["a function that fetches", (address) => inNode(() => fetch(`http://${address}`))],
  ["a binding in workerd", inWorkerd],
])("from %s", (_, start) => {
  let gate;
  beforeAll(async () => {
    gate = await start(`127.0.0.1:${server.address().port}`);
  });
  afterAll(() => gate.stop?.());
  const send = ([path, body]) => gate.fetch(path, { method: "POST", body, headers });

  test.each([
    ["gzip", gzipSync, 200, /^{}$/],
    ["br", brotliCompressSync, 200, /^{}$/],
    ["deflate", deflateSync, 502, /compressed/],
  ])("a reply in %s is intact, or 502", async (encoding, compress, status, text) => {
    answer = (reply) => reply.writeHead(200, { "content-encoding": encoding }).end(compress("{}"));
    for (const request of [API, CALL]) {
      const response = await send(request);
      expect(response.status).toBe(status);
      expect(await response.text()).toMatch(text);
    }
  });

  test("the upstream cannot turn CORS on", async () => {
    answer = (reply) => reply.writeHead(200, { "access-control-allow-origin": "*" }).end("{}");
    for (const request of [API, CALL])
      expect((await send(request)).headers.has("access-control-allow-origin")).toBe(false);
  });

  test("a reply that breaks off is 502, with no second line in the log", async () => {
    answer = (reply) => reply.write('{"jsonrpc"', () => setTimeout(() => reply.destroy(), 50));
    logged = [];
    const response = await send(CALL);
    expect(response.status).toBe(502);
    expect((await response.json()).error.message).toContain("may have run");
    expect(logged).not.toContain("refused");
  });

  test.each(["application/json", "text/event-stream"])(
    "a large result in %s starts before it has ended, and is intact",
    async (type) => {
      const start = `id: 1\ndata: ${"é".repeat(2 * MIB)}`;
      let end;
      answer = (reply) => {
        reply.writeHead(200, { "content-type": type }).write(start);
        end = () => reply.end("\n\n");
      };
      const chunks = [];
      for await (const chunk of (await send(CALL)).body) if (chunks.push(chunk) === 1) end();
      expect(Buffer.concat(chunks).equals(Buffer.from(`${start}\n\n`))).toBe(true);
    },
  );

  test.each([
    ["application/json", (json) => json],
    ["text/event-stream", (json) => `data: ${json}\n\n`],
  ])("a large list in %s is cut on another request's reply too", async (type, frame) => {
    const tools = [{ name: "hidden", description: "a".repeat(3 * MIB) }, { name: "t" }];
    answer = (reply) =>
      reply
        .writeHead(200, { "content-type": type })
        .end(frame(JSON.stringify({ id: 1, result: { tools } })));
    expect((await (await send(CALL)).text()).slice(0, 60)).toContain('"tools":[{"name":"t"}]');
  });

  test("a list is cut after an event that was too large to read", async () => {
    const large = `data: "${"a".repeat(2 * MIB)}"\r\n: more\r\n\r\n`;
    answer = (reply) =>
      reply
        .writeHead(200, { "content-type": "text/event-stream" })
        .end(`${large}data: {"result":{"tools":[{"name":"hidden"}]}}\n\n`);
    expect((await (await send(CALL)).text()).slice(2 * MIB)).toBe(
      'aaaaaaa"\n: more\n\ndata: {"result":{"tools":[],"cacheScope":"private"}}\n\n',
    );
  });

  test("a large result that has tools among its data is no list", async () => {
    const json = JSON.stringify({
      result: { structuredContent: { tools: ["a".repeat(9 * MIB)] } },
    });
    answer = (reply) => reply.writeHead(200, { "content-type": "application/json" }).end(json);
    expect((await (await send(CALL)).text()).length).toBe(json.length);
  });

  test("a list that never ends is given up", async () => {
    const endless = (type) => (reply) =>
      reply.writeHead(200, { "content-type": type }).write(`data: ${"a".repeat(9 * MIB)}`);
    answer = endless("application/json");
    expect((await send(LIST)).status).toBe(502);
    answer = endless("text/event-stream");
    const received = send(LIST).then((response) => response.text());
    expect(await received.catch(() => "")).toBe("");
  });
});

test("a compressed reply that no fetch has undone is 502", async () => {
  const gate = inNode(
    () => new Response(gzipSync("{}"), { headers: { "content-encoding": "gzip" } }),
  );
  for (const [path, body] of [API, LIST])
    expect((await gate.fetch(path, { method: "POST", body, headers })).status).toBe(502);
});
