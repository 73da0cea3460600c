// MCP actuators against the official server: headers from a schema, resuming, and pings.

import { setTimeout as sleep } from "node:timers/promises";
import {
  createMcpHandler,
  fromJsonSchema,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { createShellAuthorizer } from "capgate/shell";
import { createGate } from "capgate/worker";
import { describe, expect, test } from "vitest";
import { outcome, tally, times } from "../support/shell.ts";
import { listen, serve, useLimitedShell } from "./limited-shell.ts";

const DONE = { content: [{ type: "text", text: "done" }] };
const marked = (type, name) => ({ type, "x-mcp-header": name });
const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;

/** Has the one tool `t`, and notes its runs and each request. */
function officialServer({ properties = {}, run = () => undefined, ...options }) {
  const state = { properties, runs: 0, seen: [] };
  const make = () => {
    const server = new McpServer({ name: "tools", version: "1.0.0" });
    const inputSchema = fromJsonSchema({ type: "object", properties: state.properties });
    server.registerTool("t", { inputSchema }, async (_, context) => {
      state.runs++;
      await run(context, server.server);
      return DONE;
    });
    return server;
  };
  const sessions = new Map();
  state.fetch = async (request) => {
    const headers = Object.fromEntries(request.headers);
    const body = await request.clone().text();
    state.seen.push({ method: (body && JSON.parse(body).method) || request.method, headers });
    if (headers["mcp-method"]) return createMcpHandler(make).fetch(request);
    const known = sessions.get(headers["mcp-session-id"]);
    if (known) return known.handleRequest(request);
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: () => crypto.randomUUID(),
      onsessioninitialized: (id) => sessions.set(id, transport),
      ...options,
    });
    await make().connect(transport);
    return transport.handleRequest(request);
  };
  state.sent = (method) => state.seen.filter((each) => each.method === method);
  return state;
}

function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => `${events.push({ stream, message })}`,
    async replayEventsAfter(id, { send }) {
      const { stream } = events[id - 1];
      for (let at = Number(id); at < events.length; at++)
        if (events[at].stream === stream) await send(`${at + 1}`, events[at].message);
      return stream;
    },
  };
}

describe.each(["plain", "guarded"])("a %s shell", (kind) => {
  const shell = useLimitedShell(kind);
  const tenantAt = (url, more) =>
    shell.tenant({ actuator: { type: "mcp", url: `${url}/mcp`, timeout_seconds: 4, ...more } });
  const MODERN = { protocol_version: "2026-07-28" };

  /** The server is behind a gate that takes only the shell's dispatches. */
  async function tenantThroughGate(server, more) {
    const tenant = await tenantAt(await serve((request) => gate.fetch(request)), more);
    const shellKey = tenant.status.kernel_key;
    const gate = createGate({
      trustedIssuers: [shellKey],
      mcp: { path: "/mcp", server_id: "s" },
      authorize: createShellAuthorizer({ shellKey }),
      upstream: server.fetch,
      log: false,
    });
    return tenant;
  }

  test("repeats marked arguments in headers, and reads the schema once", async () => {
    const server = officialServer({
      properties: {
        region: marked("string", "Region"),
        count: marked("integer", "Count"),
        inner: { type: "object", properties: { dry: marked("boolean", "Dry") } },
      },
    });
    const { submit } = await tenantAt(await serve(server.fetch), MODERN);
    const wrapped = (text) => `=?base64?${Buffer.from(text).toString("base64")}?=`;
    for (const [parameters, expected] of [
      [{ region: "eu 1", count: -7, inner: { dry: false } }, ["eu 1", "-7", "false"]],
      [{ inner: {}, count: 2n ** 63n }, []],
      ...["", " a", "Zürich 😀", "a\r\nx-evil: 1", "=?base64?YQ==?="].map((region) => [
        { region },
        [wrapped(region)],
      ]),
    ]) {
      expect(await outcome(submit("t", parameters))).toBe("executed");
      const { headers } = server.seen.at(-1);
      const values = ["region", "count", "dry"].map((name) => headers[`mcp-param-${name}`]);
      expect(values.filter((value) => value !== undefined)).toEqual(expected);
    }
    expect(tally(server.seen.map(({ method }) => method))).toEqual({
      "tools/list": 1,
      "tools/call": 7,
    });
  });

  test("follows a schema that has changed, through a gate, and runs the tool once", async () => {
    const server = officialServer({ properties: { region: marked("string", "Region") } });
    const { submit } = await tenantThroughGate(server, MODERN);
    expect(await outcome(submit("t", { region: "eu" }))).toBe("executed");
    server.properties = { region: marked("string", "Zone") };
    expect(await outcome(submit("t", { region: "eu" }))).toBe("executed");
    expect(server.runs).toBe(2);
  });

  test("finds a tool on a later page, and does not repeat a call whose headers were right", async () => {
    const { submit } = await tenantAt(shell.tool.url, MODERN);
    const properties = { a: marked("string", "A"), b: marked("string", "no good") };
    shell.tool.answer = ({ body }) => {
      const { id, method, params } = JSON.parse(body);
      if (method === "tools/call")
        return { status: 400, body: JSON.stringify({ id, error: { code: -32020 } }) };
      const result = params.cursor
        ? { tools: [{ name: "t", inputSchema: { properties } }] }
        : { tools: [null, { name: "u", description: "x".repeat(1_500_000) }], nextCursor: "2" };
      return { body: JSON.stringify({ id, result }) };
    };
    expect(await outcome(submit("t", { a: "1", b: "2" }))).toBe("tool server error: HTTP 400");
    const calls = shell.tool.seen.filter(({ body }) => body.includes("tools/call"));
    expect(calls.map(({ headers }) => headers["mcp-param-a"])).toEqual(["1"]);
  });

  test.each([
    ["directly", async (server) => tenantAt(await serve(server.fetch))],
    ["through a gate", tenantThroughGate],
  ])("resumes a stream that the server closes, %s", async (_, tenantFor) => {
    const server = officialServer({
      eventStore: eventStore(),
      retryInterval: 50,
      async run({ http }) {
        for (const _ of [1, 2]) {
          http.closeSSE();
          await sleep(300);
        }
      },
    });
    const { submit } = await tenantFor(server);
    expect(await submit("t")).toMatchObject({ status: "executed", result: DONE });
    expect([server.runs, server.sent("tools/call").length]).toEqual([1, 1]);
    expect(server.sent("GET").some(({ headers }) => headers["last-event-id"])).toBe(true);
    await expect.poll(() => server.sent("DELETE").length).toBe(1);
  });

  test.each([
    ["the call's stream", ({ mcpReq }) => mcpReq.send({ method: "ping" })],
    ["the session's stream", (_, server) => server.ping()],
    ["the session's stream, before any headers", (_, server) => server.ping(), true],
  ])("answers a ping on %s, for many calls at once", async (_, run, enableJsonResponse) => {
    const server = officialServer({
      run,
      enableJsonResponse,
    });
    const { bot } = await tenantAt(await serve(server.fetch));
    const call = { actuator: "s", operation: "t", parameters: {} };
    expect(tally(await times(10, () => outcome(bot.run(call))))).toEqual({ executed: 10 });
    expect([server.runs, await shell.queued()]).toEqual([10, []]);
  });

  /** A server without sessions. The call's stream has `first` and breaks, and each GET gets the next of `later`. */
  async function breakingServer(first, later = []) {
    const seen = [];
    const url = await listen(async (request, response) => {
      const message = await new Response(request).json().catch(() => ({}));
      seen.push({ ...message, after: request.headers["last-event-id"] });
      const stream = () => response.writeHead(200, { "content-type": "text/event-stream" });
      if (message.method === "initialize")
        return stream().end(event({ id: 0, result: { protocolVersion: "2025-11-25" } }));
      if (message.method === "tools/call")
        return stream().write(first, () => setTimeout(() => response.destroy(), 100));
      const next = request.method === "GET" ? (later.shift() ?? "") : 202;
      return typeof next === "number" ? response.writeHead(next).end() : stream().end(next);
    });
    return { seen, ...(await tenantAt(url, { timeout_seconds: 2 })) };
  }

  const PRIMED = "id: a\nretry: 30\ndata:\n\n";
  test.each([
    ["executed", PRIMED, [521, "id: b\ndata:\n\n", event({ id: 1, result: DONE })], "aab"],
    ["outcome unknown", PRIMED, [404], "a"],
    ["outcome unknown", "id: a\nretry: 99999999999\ndata:\n\n", [], ""],
    ["outcome unknown", "data:\n\n", [], ""],
  ])("a broken stream ends as %s (%#)", async (expected, first, later, resumedAfter) => {
    const { submit, seen } = await breakingServer(first, [...later]);
    expect(await outcome(submit("t"))).toBe(expected);
    expect(seen.map(({ after }) => after).join("")).toBe(resumedAfter);
    expect(seen.filter(({ method }) => method === "tools/call")).toHaveLength(1);
  });

  test("refuses a server's other requests aloud", async () => {
    const { submit, seen } = await breakingServer(
      event({ id: 1, method: "roots/list" }) + event({ id: 1, result: DONE }),
    );
    expect(await outcome(submit("t"))).toBe("executed");
    expect(seen.at(-1)).toMatchObject({ id: 1, error: { code: -32601 } });
  });
});
