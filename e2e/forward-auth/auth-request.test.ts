// nginx's auth_request, which can vouch only for a request in HTTP/1 that has no body.

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { grant } from "../support/tokens.ts";
import { traceparentOf } from "../telemetry/support.ts";
import { AUTH_REQUEST, lacks, startProxy } from "./proxies.ts";
import { GATES, JSON_TYPE, send, startApi, TOKEN, tokenOf } from "./support.ts";

describe.skipIf(lacks("nginx"))("auth_request", () => {
  let api, gate, proxy;
  beforeAll(async () => {
    api = await startApi();
    gate = await GATES.createGate("nginx", api);
    // A cache of the whole server's must not keep a yes.
    const cached = AUTH_REQUEST.replace(
      /^server \{/m,
      "proxy_cache_path cache keys_zone=all:1m; $& proxy_cache all; proxy_cache_valid any 1h;",
    ).replace("location / {", "$& proxy_cache off;");
    proxy = await startProxy("nginx", { gate: gate.port, api: api.port }, cached);
  });
  afterAll(() => Promise.all([proxy, gate, api].map((each) => each?.stop?.())));

  async function outcomeOf(line, init) {
    const { status } = await send(proxy, line, init);
    return [status, ...api.take().map(({ method, url }) => `${method} ${url}`)];
  }

  test.each([
    ["GET /file?path=%2Fworkspace%2Fa"],
    ["HEAD /file?path=/workspace/a"],
    ["DELETE /notes/1"],
    ["POST /send", { headers: JSON_TYPE, body: "" }],
  ])("passes %s", async (line, init) => expect(await outcomeOf(line, init)).toEqual([200, line]));

  test("gives the API the verdict and the gate's span, and no token", async () => {
    const headers = { authorization: `Bearer ${TOKEN}` };
    expect((await send(proxy, "GET /notes/1", { headers })).body).toBe("ran");
    const { "x-capgate-verdict": verdict, ...rest } = api.take()[0].headers;
    expect(JSON.parse(verdict)).toMatchObject({ capability_id: "token" });
    expect(rest.traceparent).toBe(traceparentOf(gate.spans().at(-1)));
    expect(Object.keys(rest).join()).not.toMatch(/chio|capgate|authorization/);
  });

  test.each([
    [401, "GET /notes/1", { headers: { "x-chio-capability": null } }],
    [403, "DELETE /file?path=/workspace/a"],
    [500, "GET /unrouted"],
    [403, "GET /notes/1", { how: "http2" }],
  ])("answers %i to %s %j", async (status, line, init) => {
    expect(await outcomeOf(line, init)).toEqual([status]);
  });

  test.each(["length", "chunked", "http2"])("refuses a body that is sent by %s", async (how) => {
    for (const line of ["GET /notes/1", "POST /notes/1", "DELETE /notes/1"])
      expect(await outcomeOf(line, { body: "1", how })).toEqual([403]);
  });

  test("asks once for each request", async () => {
    const token = tokenOf([grant([], { tool_name: "note", max_invocations: 2 })], { id: "two" });
    for (const status of [200, 200, 403]) {
      const init = { headers: { "x-chio-capability": token } };
      expect((await outcomeOf("GET /notes/2", init))[0]).toBe(status);
    }
  });
});
