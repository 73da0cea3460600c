// The hosts other than a gate in Node, and the manual's example.

import { withCapability } from "capgate/lambda";
import { describe, expect, onTestFinished, test } from "vitest";
import { useProvider } from "../oidc/support.ts";
import { runPage } from "../support/manual.ts";
import { delegable, grant, issuer, mintHeld, mintOwn } from "../support/tokens.ts";
import { startWorker } from "../support/worker.ts";
import { startSdk } from "./sdk.js";
import {
  bearer,
  observedGate,
  ROUTE,
  SPAN,
  TOKEN,
  TRACE,
  TRACEPARENT,
  traceparentOf,
} from "./support.ts";

test("in workerd", async () => {
  const OPTIONS = { trustedIssuers: [issuer.hex], mcp: { path: "/mcp", server_id: "s" } };
  const worker = await startWorker({ OPTIONS }, "e2e/telemetry/worker.js");
  onTestFinished(worker.stop);
  const before = Date.now();
  const response = await fetch(`${worker.url}/mcp`, {
    method: "POST",
    headers: {
      authorization: bearer(TOKEN),
      "content-type": "application/json",
      traceparent: TRACEPARENT,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "t" } }),
  });
  const { sent, spans, series } = await response.json();
  expect(spans).toMatchObject([{ name: "tools/call t", parent: { traceId: TRACE, spanId: SPAN } }]);
  expect(Math.abs(spans[0].startMs - before)).toBeLessThan(60_000);
  const traceparent = traceparentOf(spans[0]);
  expect(sent).toMatchObject({
    header: traceparent,
    message: { params: { _meta: { traceparent } } },
  });
  expect(series).toMatchObject([{ value: 1, attributes: spans[0].attributes }]);
});

describe("the Lambda wrapper", () => {
  function wrapped(options) {
    const sdk = startSdk();
    const settings = { trustedIssuers: [issuer.hex], authorize: () => true, log: false };
    const handler = withCapability({ ...settings, ...sdk.options, ...options }, (event) => event);
    return { ...sdk, invoke: (event) => handler(event, {}).catch((error) => error) };
  }
  const httpEvent = (path) => ({
    version: "2.0",
    rawPath: path,
    requestContext: { http: { method: "POST" } },
    headers: { authorization: bearer(TOKEN), traceparent: TRACEPARENT },
  });

  test("joins the client's trace, and names its span to the handler", async () => {
    const { invoke, spans, series } = wrapped({ routes: [ROUTE] });
    const { headers } = await invoke(httpEvent("/route"));
    expect((await invoke(httpEvent("/invented"))).statusCode).toBe(404);
    expect(spans()).toMatchObject([
      { name: "execute_tool routed", parent: { spanId: SPAN } },
      {
        name: "capgate.decision",
        parent: { spanId: SPAN },
        attributes: { "capgate.code": "not_found" },
      },
    ]);
    expect(headers.traceparent).toBe(traceparentOf(spans()[0]));
    expect(await series()).toHaveLength(2);
  });

  test("names a direct invocation's tool only from a root that has verified", async () => {
    const { invoke, spans } = wrapped();
    const naming = [grant([], { tool_name: "invented" })];
    const tokens = [
      ["t", TOKEN],
      ["invented", { ...mintOwn(naming), signature: issuer.sign("") }],
      ["invented", mintHeld(mintOwn([delegable([], { tool_name: "*" })]), naming)],
    ];
    for (const [tool_name, token] of tokens)
      await invoke({ capability: token, server_id: "s", tool_name, arguments: {} });
    expect(spans().map(({ name, attributes }) => [name, attributes["capgate.outcome"]])).toEqual([
      ["execute_tool t", "authorized"],
      ["execute_tool", "denied"],
      ["execute_tool", "authorized"],
    ]);
  });
});

test.each([
  ["executed", undefined],
  ["pending_approval", undefined],
  ["denied", "mediated"],
  ["execution_failed", "mediated"],
])("with a mediator, the status %s has the error.type %s", async (status, error) => {
  const mediator = { fetch: async () => Response.json({ id: "action", status, result: {} }) };
  const gate = observedGate({ authorize: undefined, mediator });
  await gate.post("/route", {}, { "x-capgate-agent-key": "key" });
  const [{ attributes }] = gate.spans();
  expect([attributes["capgate.code"], attributes["error.type"]]).toEqual([status, error]);
});

describe("with an exchange", () => {
  const provider = useProvider();

  test("a login and its refusal have spans, in which nothing names the person", async () => {
    const gate = observedGate({ exchange: provider.exchange() });
    const sub = "hunter2";
    for (const claims of [{ sub }, { sub, exp: 1 }]) {
      const authorization = `Bearer ${await provider.jwt(claims)}`;
      const headers = { authorization, traceparent: TRACEPARENT };
      await gate.post("/chio/tools/files/read", { path: `/home/${sub}/a` }, headers);
    }
    expect(gate.spans()).toMatchObject([
      { name: "execute_tool read", traceId: TRACE },
      { traceId: TRACE, attributes: { "capgate.code": "expired_jwt" } },
    ]);
    expect(gate.upstream.seen[0].headers.traceparent).toBe(traceparentOf(gate.spans()[0]));
    expect(JSON.stringify([gate.spans(), await gate.metrics()])).not.toMatch(/hunter2|staff|eyJ/);
  });
});

test("the manual's example", () => {
  runPage(
    "docs/reference/telemetry.md",
    `import { startSdk } from ${JSON.stringify(new URL("sdk.js", import.meta.url))};
    const sdk = startSdk();
    trace.setGlobalTracerProvider(sdk.tracing);
    metrics.setGlobalMeterProvider(sdk.metering);
    const [authorize, upstream] = [() => true, () => new Response()];`,
    `await gate.fetch(new Request("http://gate.test/read", { headers: { "x-chio-capability": token } }));
    assert.deepEqual(sdk.spans().map(({ name }) => name), ["execute_tool read"]);
    assert.equal((await sdk.series()).length, 1);`,
  );
});
