import { setTimeout as sleep } from "node:timers/promises";
import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { createGate } from "capgate/worker";
import { describe, expect, onTestFinished, test } from "vitest";
import { grant, issuer, mintOwn } from "../support/tokens.ts";
import { linesWithTypeErrors } from "../support/type-errors.ts";
import { observedGate, SPAN, TOKEN, TRACE, TRACEPARENT, traceparentOf } from "./support.ts";

const {
  ATTR_ERROR_TYPE: ERROR,
  ATTR_GEN_AI_OPERATION_NAME: OPERATION,
  ATTR_GEN_AI_TOOL_NAME: TOOL,
  ATTR_MCP_METHOD_NAME: METHOD,
  GEN_AI_OPERATION_NAME_VALUE_EXECUTE_TOOL: EXECUTE_TOOL,
  MCP_METHOD_NAME_VALUE_TOOLS_CALL: TOOLS_CALL,
  ERROR_TYPE_VALUE_OTHER: OTHER,
} = conventions;

const own = (outcome, code, server) => ({
  "capgate.outcome": outcome,
  ...(code && { "capgate.code": code }),
  ...(server && { "capgate.server.id": server }),
});
const calling = (tool) => ({ [OPERATION]: EXECUTE_TOOL, [TOOL]: tool });

test.each([
  [
    "execute_tool routed",
    (gate) => gate.post("/route"),
    { ...own("authorized", "capability_only", "api"), ...calling("routed") },
  ],
  [
    "tools/call t",
    (gate) => gate.mcp("tools/call", { name: "t" }),
    { ...own("authorized", "capability_only", "s"), ...calling("t"), [METHOD]: TOOLS_CALL },
  ],
  [
    "tools/call",
    (gate) => gate.mcp("tools/call", { name: "invented" }),
    {
      ...own("denied", "out_of_scope", "s"),
      ...calling(OTHER),
      [METHOD]: TOOLS_CALL,
      [ERROR]: "denied",
    },
  ],
  [
    "own/method",
    (gate) => gate.mcp("own/method"),
    { ...own("relayed", "", "s"), [METHOD]: "own/method" },
  ],
  [
    OTHER,
    (gate) => gate.mcp("invented"),
    { ...own("refused", "method_not_allowed"), [METHOD]: OTHER, [ERROR]: "refused" },
  ],
  [
    "capgate.decision",
    (gate) => gate.post("/route", {}, { token: null }),
    { ...own("no_token", "malformed_token"), [ERROR]: "no_token" },
  ],
  [
    "capgate.decision",
    (gate) =>
      gate.post("/v1/evaluate", {
        request: { server_id: "api", tool_name: "routed", arguments: {} },
      }),
    { ...own("evaluated", "capability_only", "api"), [TOOL]: "routed" },
  ],
])(
  "a decision has one span and one count, in the conventions' names: %s",
  async (name, send, attributes) => {
    const gate = observedGate();
    await send(gate);
    const code = ERROR in attributes ? SpanStatusCode.ERROR : SpanStatusCode.UNSET;
    expect(gate.spans()).toEqual([
      expect.objectContaining({ name, attributes, kind: SpanKind.INTERNAL, status: { code } }),
    ]);
    expect(await gate.series()).toEqual([expect.objectContaining({ attributes, value: 1 })]);
  },
);

test("each method that the conventions know, and that a client may send, keeps its name", async () => {
  const ofServers =
    /^(elicitation|sampling|roots)\/|^notifications\/(message|prompts|resources|tools)/;
  const methods = Object.entries(conventions)
    .filter(([name, method]) => name.startsWith("MCP_METHOD_NAME_VALUE") && !ofServers.test(method))
    .map(([, method]) => method);
  expect(methods.length).toBeGreaterThan(15);
  const gate = observedGate();
  for (const method of methods) await gate.mcp(method, { name: "t" });
  expect(gate.spans().map(({ attributes }) => attributes[METHOD])).toEqual(methods);
});

test("the span and the duration cover the authority, and end before the upstream starts", async () => {
  let spansAtUpstream;
  const gate = observedGate({
    authorize: () => sleep(30, true),
    upstream() {
      spansAtUpstream = gate.spans();
      return new Response();
    },
  });
  const before = Date.now();
  await gate.post("/route");
  const [{ startMs, durationMs }] = spansAtUpstream;
  expect(startMs).toBeGreaterThanOrEqual(before);
  expect(durationMs).toBeGreaterThan(25);
  expect(startMs + durationMs).toBeLessThan(Date.now() + 2);
  const [{ attributes, value }] = await gate.series("capgate.decision.duration");
  expect(attributes).toEqual(own("authorized"));
  expect(value.sum * 1000).toBeCloseTo(durationMs, 1);
  expect(value.buckets.boundaries[0]).toBe(0.0001);
});

test("a reply that the authority cuts short is counted, and not timed", async () => {
  const recheck = () => ({ code: "revoked", message: "it has been revoked" });
  const gate = observedGate({
    authorize: { enforces: [], decide: () => true, recheck },
    upstream: () =>
      new Response(new ReadableStream(), { headers: { "content-type": "text/event-stream" } }),
  });
  await gate.post("/route");
  expect(gate.spans()[1].attributes).toEqual({
    ...own("stream_ended", "revoked"),
    [ERROR]: "stream_ended",
  });
  expect(await gate.series()).toHaveLength(2);
  expect(await gate.series("capgate.decision.duration")).toHaveLength(1);
});

describe("trace context", () => {
  const OTHER_TRACE = "1".repeat(32);
  const IN_META = { name: "t", _meta: { traceparent: `00-${OTHER_TRACE}-${SPAN}-01`, kept: 1 } };

  test("the header is the parent, and the upstream's header names our span", async () => {
    const gate = observedGate();
    await gate.post("/route", { a: 1 }, { traceparent: TRACEPARENT, tracestate: "a=b" });
    const [span] = gate.spans();
    expect(span.parent).toEqual({ traceId: TRACE, spanId: SPAN, traceFlags: 1, isRemote: true });
    expect(span.spanId).not.toBe(SPAN);
    expect(gate.upstream.seen).toMatchObject([
      { body: '{"a":1}', headers: { traceparent: traceparentOf(span), tracestate: "a=b" } },
    ]);
  });

  test("_meta comes before the header, and both name our span upstream", async () => {
    const gate = observedGate();
    await gate.mcp("tools/call", IN_META, { traceparent: TRACEPARENT });
    const [span] = gate.spans();
    const [{ headers, body }] = gate.upstream.seen;
    expect(span.traceId).toBe(OTHER_TRACE);
    expect(headers.traceparent).toBe(traceparentOf(span));
    expect(JSON.parse(body).params._meta).toEqual({ traceparent: traceparentOf(span), kept: 1 });
  });

  test("a message keeps its text, and a client's response gets no params", async () => {
    const gate = observedGate();
    const start = '{"params": {"arguments":{"n":1.50,"_meta":{"traceparent":"\\""}},"name":"t"';
    const end = '},"jsonrpc":"2.0","id":1,"method":"tools/call"}';
    const response = '{"jsonrpc":"2.0","id":1,"result":{}}';
    for (const text of [`\ufeff${start}${end}`, response]) await gate.post("/mcp", text);
    expect(gate.upstream.seen.map(({ body }) => body)).toEqual([
      `${start},"_meta":{"traceparent":"${traceparentOf(gate.spans()[0])}"}${end}`,
      response,
    ]);
  });

  test("requests in flight together each keep their own trace", async () => {
    const gate = observedGate({ authorize: ({ call }) => sleep(call.arguments.ms, true) });
    const traceOf = (ms) => `${ms}`.padStart(32, "a");
    await Promise.all(
      [30, 1, 15].map((ms) =>
        gate.post("/route", { ms }, { traceparent: `00-${traceOf(ms)}-${SPAN}-01` }),
      ),
    );
    expect(gate.upstream.seen).toHaveLength(3);
    for (const { body, headers } of gate.upstream.seen)
      expect(headers.traceparent).toContain(traceOf(JSON.parse(body).ms));
  });

  test("the active span comes first, with a link to a client's other trace", async () => {
    context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
    onTestFinished(() => context.disable());
    const gate = observedGate();
    const server = await gate.options.tracer.startActiveSpan("POST", async (span) => {
      await gate.mcp("tools/call", IN_META);
      await gate.post("/route", {}, { traceparent: traceparentOf(span.spanContext()) });
      return span.spanContext();
    });
    await gate.post("/route", {}, { traceparent: TRACEPARENT });
    expect(gate.spans()).toMatchObject([
      { parent: server, links: [{ context: { traceId: OTHER_TRACE, spanId: SPAN } }] },
      { parent: server, links: [] },
      { parent: { traceId: TRACE } },
    ]);
  });

  test.each([
    `00-${"0".repeat(32)}-${SPAN}-01`,
    `00-${TRACE}-${"0".repeat(16)}-01`,
    `ff-${TRACE}-${SPAN}-01`,
    `${TRACEPARENT}-more`,
    `01-${TRACE}-${SPAN}-01more`,
    TRACEPARENT.toUpperCase(),
    TRACEPARENT.slice(0, -1),
    `${TRACEPARENT}, ${TRACEPARENT}`,
    { traceId: TRACE },
  ])("%j is no parent, and does not reach the upstream", async (traceparent) => {
    const gate = observedGate();
    await gate.mcp("tools/call", { name: "t", _meta: { traceparent } }, { traceparent });
    const [span] = gate.spans();
    const [{ headers, body }] = gate.upstream.seen;
    expect(span.parent).toBeUndefined();
    expect(headers.traceparent).toBe(traceparentOf(span));
    expect(JSON.parse(body).params._meta.traceparent).toBe(traceparentOf(span));
  });

  test("a later version is read as far as this one goes", async () => {
    const gate = observedGate();
    await gate.post("/route", {}, { traceparent: `01-${TRACE}-${SPAN}-01-more` });
    expect(gate.spans()).toMatchObject([{ parent: { traceId: TRACE, spanId: SPAN } }]);
  });

  test("a trace that is not sampled stays so, and is still counted", async () => {
    const gate = observedGate();
    await gate.post("/route", {}, { traceparent: `00-${TRACE}-${SPAN}-00` });
    expect(gate.spans()).toEqual([]);
    expect(gate.upstream.seen[0].headers.traceparent).toMatch(RegExp(`^00-${TRACE}-\\w{16}-00$`));
    expect(await gate.series()).toMatchObject([{ value: 1 }]);
  });

  test.each([
    ["a tracer that does nothing", trace.getTracer("none")],
    ["no tracer", undefined],
  ])("with %s, the upstream gets what the client sent", async (_, tracer) => {
    const gate = observedGate({ tracer });
    await gate.mcp("ping");
    await gate.post("/route", {}, { traceparent: TRACEPARENT });
    const [bare, traced] = gate.upstream.seen;
    expect(JSON.stringify(bare)).not.toContain("traceparent");
    expect(traced.headers.traceparent).toBe(TRACEPARENT);
  });
});

describe("what throws", () => {
  const fail = () => {
    throw new Error("broken");
  };

  test.each([
    [{ tracer: { startSpan: fail } }, 0, 2],
    [{ tracer: { startSpan: () => ({ setStatus: fail, end: fail }) } }, 0, 2],
    [{ meter: { createCounter: fail } }, 2, 0],
    [{ meter: { createCounter: () => ({ add: fail }) } }, 2, 0],
  ])("changes no decision, and does not silence the other: %#", async (options, spans, series) => {
    const gate = observedGate(options);
    expect((await gate.post("/route")).status).toBe(200);
    expect((await gate.post("/route", {}, { token: mintOwn([grant()]) })).status).toBe(403);
    expect(gate.spans()).toHaveLength(spans);
    expect(await gate.series()).toHaveLength(series);
  });

  test("a call that a broken log stops is not counted as authorized", async () => {
    const gate = observedGate({ log: ({ outcome }) => outcome === "authorized" && fail() });
    expect((await gate.post("/route", {}, { token: TOKEN })).status).toBe(500);
    expect(await gate.series()).toMatchObject([{ attributes: own("refused", "internal_error") }]);
  });
});

test("a provider in place of its tracer or meter is refused at the start", () => {
  const { tracing, metering } = observedGate();
  const trustedIssuers = [issuer.hex];
  expect(() => createGate({ trustedIssuers, tracer: tracing })).toThrow(
    /getTracer.*tracer|tracer.*getTracer/,
  );
  expect(() => createGate({ trustedIssuers, meter: metering })).toThrow(/getMeter/);
});

test("the options' types take OpenTelemetry's own, each in its place", () => {
  const source = `import { metrics, trace } from "@opentelemetry/api";
    import { createGate } from "capgate/worker";
    import { withCapability } from "capgate/lambda";
    const [tracer, meter] = [trace.getTracer("a"), metrics.getMeter("a")];
    createGate({ trustedIssuers: [], tracer, meter });
    withCapability({ tracer, meter }, () => 1);
    createGate({ trustedIssuers: [], tracer: meter });
    createGate({ trustedIssuers: [], meter: tracer });`;
  expect(linesWithTypeErrors("e2e/telemetry/user.ts", source)).toEqual([7, 8]);
});
