// The route itself, asked directly: its options, and the answers that must never be 2xx.

import { generateKey } from "capgate";
import { createExchange } from "capgate/oidc";
import worker, { createGate } from "capgate/worker";
import { expect, onTestFinished, test, vi } from "vitest";
import { issuer } from "../support/tokens.ts";
import { startWorker, variablesFor } from "../support/worker.ts";
import { startSdk } from "../telemetry/sdk.js";
import { SPAN, TRACEPARENT } from "../telemetry/support.ts";
import { ROUTES, TOKEN } from "./support.ts";

const base = { trustedIssuers: [issuer.hex], routes: ROUTES, log: false };
const open = { ...base, forwardAuth: "envoy", authorize: () => true };
const mcp = { path: "/mcp", server_id: "s" };
const upstream = () => new Response("ran");

/** As nginx and Envoy ask. */
function inquiry(line, { headers, body, origin = "http://gate.test" } = {}) {
  const [method, uri] = line.split(" ");
  return new Request(`${origin}/v1/forward-auth?uri=${uri}`, {
    method,
    body,
    headers: {
      "x-chio-capability": TOKEN,
      "x-capgate-original": `${line} ${body?.length ?? ""}`,
      "x-forwarded-proto": "https",
      ...headers,
    },
  });
}

async function outcomeOf(options, request) {
  const response = await createGate({ ...open, ...options }).fetch(request);
  return [response.status, response.ok ? undefined : (await response.json()).error];
}

test.each([
  [{ forwardAuth: true }, "expected one of nginx, caddy, traefik, envoy"],
  [{ authorize: undefined }, "forwardAuth needs an authority"],
  [{ authorize: undefined, mediator: "https://shell.test" }, "give forwardAuth or mediator"],
  [{ forwardAuth: "nginx", mcp }, "mcp needs an upstream"],
  [{ upstream }, "a gate for Envoy serves nothing else"],
])("refuses the options %j", (options, cause) => {
  expect(() => createGate({ ...open, ...options })).toThrow(cause);
});

test("is not there unless it is asked for", async () => {
  const options = { forwardAuth: undefined, upstream };
  expect(await outcomeOf(options, inquiry("GET /notes/1"))).toEqual([404, "not_found"]);
});

test("says yes only after the authority, which is told of the client's request", async () => {
  const authorize = vi.fn(({ call }) => call.arguments.id === "1");
  const { fetch } = createGate({ ...open, authorize });
  const yes = await fetch(inquiry("GET /notes/1?a=b"));
  expect([yes.status, yes.headers.get("cache-control")]).toEqual([200, "no-store"]);
  expect(authorize.mock.calls[0][0].request.url).toBe("http://gate.test/notes/1?a=b");
  const no = await fetch(inquiry("GET /notes/2"));
  expect([no.status, no.headers.get("cache-control")]).toEqual([403, "no-store"]);
});

test("asks no authority about a call that it has nowhere to send", async () => {
  const headers = { "x-chio-capability": TOKEN };
  const options = { forwardAuth: "nginx", authorize: expect.unreachable };
  const direct = new Request("http://gate.test/notes/1", { headers });
  expect(await outcomeOf(options, direct)).toEqual([409, "chio_approval_required"]);
});

test("gives Envoy no 2xx of the gate's own, here or at another path", async () => {
  const exchange = createExchange({
    key: (await generateKey()).privateKey,
    secret: "s".repeat(32),
    issuer: "https://login.test",
    audience: "https://api.test",
    roles: [{ name: "all", when: {}, policy: { servers: { s: [{ tools: "note" }] } } }],
  });
  const options = { exchange, cors: { origins: ["*"] } };
  const preflight = { origin: "https://page.test", "access-control-request-method": "GET" };
  const body = '{"request":{"server_id":"s","tool_name":"note","arguments":{}}}';
  for (const [line, init, refusal] of [
    ["GET /.well-known/oauth-protected-resource", {}, [403, "needs_gate"]],
    ["OPTIONS /notes/1", { headers: preflight }, [404, "not_found"]],
    ["POST /v1/evaluate", { body }, [404, "not_found"]],
  ]) {
    const asked = inquiry(line, init);
    const unprefixed = new Request(`http://gate.test${line.split(" ")[1]}`, asked.clone());
    expect(await outcomeOf(options, asked)).toEqual(refusal);
    expect(await outcomeOf(options, unprefixed)).toEqual([403, "proxy_misconfigured"]);
  }
});

test("gives Envoy no 5xx, which it may be set to take for a yes", async () => {
  const broken = (forwardAuth) => {
    const body = new ReadableStream({ pull: (controller) => controller.error(new Error("cut")) });
    return outcomeOf({ forwardAuth }, new Request(inquiry("POST /send"), { body, duplex: "half" }));
  };
  expect(await broken("nginx")).toEqual([500, "internal_error"]);
  expect(await broken("envoy")).toEqual([403, "internal_error"]);
});

test("refuses MCP, and a diagnostic is no yes", async () => {
  const options = { forwardAuth: "nginx", mcp, upstream };
  const body = '{"jsonrpc":"2.0","id":1,"method":"ping"}';
  expect(await outcomeOf(options, inquiry("POST /mcp/", { body }))).toEqual([403, "needs_gate"]);
  const headers = { "x-capgate-diagnostic": "1" };
  expect((await outcomeOf({}, inquiry("DELETE /file", { headers })))[0]).toBe(403);
});

test.each([
  ["application/json", 200],
  ['application/vnd.api+json;charset="UTF-8"', 200],
  ["application/json; odata.metadata=minimal; charset=utf8;", 200],
  ["application/json; charset=utf-16", 415],
  ["application/json; charset=utf-8; charset=utf-7", 415],
  ["application/json; charset*=''utf-7", 415],
  ['application/json; a="; charset=utf-7"', 415],
])("answers a body of the type %s with %i", async (type, status) => {
  const init = { headers: { "content-type": type }, body: "{}" };
  expect((await outcomeOf({}, inquiry("POST /send", init)))[0]).toBe(status);
});

test("times its own refusals, in the client's trace", async () => {
  const { options, spans, series } = startSdk();
  const headers = { traceparent: TRACEPARENT };
  for (const line of ["GET /notes/1;a", "GET /notes/1"])
    await outcomeOf(options, inquiry(line, { headers }));
  expect(spans()).toMatchObject([
    { parent: { spanId: SPAN }, attributes: { "capgate.code": "invalid_encoding" } },
    { parent: { spanId: SPAN }, name: "execute_tool note" },
  ]);
  expect((await series()).map(({ value }) => value)).toEqual([1, 1]);
  expect(await series("capgate.decision.duration")).toHaveLength(2);
});

test("is an option of the Worker that variables configure", async () => {
  const env = {
    ...variablesFor({ ...base, forwardAuth: "nginx" }),
    CAPGATE_AUTHORITY: '{"revocations":false}',
  };
  const { url: origin, stop } = await startWorker(env);
  onTestFinished(stop);
  const statusOf = async (line, init) => (await fetch(inquiry(line, { ...init, origin }))).status;
  const headers = { "content-type": "application/json" };
  expect(await statusOf("GET /file?path=/workspace/it's")).toBe(200);
  expect(await statusOf("GET /file?path=/etc/passwd")).toBe(403);
  expect(await statusOf("POST /send", { headers, body: "{}" })).toBe(200);
  expect(await statusOf("POST /send", { headers, body: '{"to":"eve"}' })).toBe(403);

  const AUTHORIZE = {
    fetch: async (asked) => Response.json((await asked.json()).request.url.endsWith("/1")),
  };
  const bound = { ...env, CAPGATE_AUTHORITY: undefined, AUTHORIZE };
  expect((await worker.fetch(inquiry("GET /notes/1"), bound)).status).toBe(200);
  expect((await worker.fetch(inquiry("GET /notes/2"), bound)).status).toBe(403);
});
