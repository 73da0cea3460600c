import { InMemoryTaskStore } from "@modelcontextprotocol/sdk/experimental/tasks/stores/in-memory.js";
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { CallToolRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { inputRequired, McpServer } from "@modelcontextprotocol/server";
import { guardMcpTools } from "capgate/agents";
import { createAuthority, memoryStore, signingFetch } from "capgate/authority";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { pemOf } from "../authority/support.ts";
import { agent } from "../support/tokens.ts";
import {
  connect,
  INFO,
  INSIDE,
  OUTSIDE,
  optionsWith,
  PATH,
  textResult,
  tokenFor,
} from "./support.ts";

const ran = () => textResult("ran");
const textOf = async (client, args, name = "read") =>
  (await client.callTool({ name, arguments: args })).content[0].text;
const ready = () => createAuthority({ revocations: false, store: memoryStore() });

function serving(run, given, inputSchema = PATH) {
  const options = optionsWith(given);
  return () => {
    const server = new McpServer(INFO);
    server.registerTool("read", { inputSchema }, run);
    return guardMcpTools(server, options);
  };
}

describe.each([
  [1, McpServer1, CallToolRequestSchema],
  [2, McpServer, "tools/call"],
])("version %i", (_, Server, method) => {
  test("a tool is guarded whenever it was registered, updated or renamed", async () => {
    const server = new Server(INFO);
    const outputSchema = z.object({ size: z.number() });
    const tool = server.registerTool("read", { inputSchema: PATH, outputSchema }, ran);
    const client = await connect(() => guardMcpTools(server, optionsWith()));
    tool.update({ callback: () => ({ ...ran(), structuredContent: { size: 1 } }) });
    expect(await textOf(client, INSIDE)).toBe("ran");
    expect(await client.callTool({ name: "read", arguments: OUTSIDE })).toMatchObject({
      isError: true,
      _meta: { "capgate/verdict": { code: "out_of_scope" } },
    });
    tool.update({ name: "write" });
    // A tool that is left out gets the same answer as one that does not exist, and not its schema's.
    for (const name of ["write", "absent"])
      expect(await textOf(client, { path: 1 }, name)).toMatch(/^Not run/);
    // Version 1 answers with a result, and version 2 with an error.
    expect(await textOf(client, INSIDE).catch(String)).toMatch(/not found/);
  });

  test("a tool with no schema is checked with no arguments", async () => {
    const authorize = vi.fn(() => true);
    const token = tokenFor({ arguments: undefined });
    const server = guardMcpTools(new Server(INFO), optionsWith({ token, authorize }));
    server.registerTool("read", {}, ran);
    expect(await textOf(await connect(() => server), OUTSIDE)).toBe("ran");
    expect(authorize.mock.calls[0][0].call.arguments).toEqual({});
  });

  test("a handler of the user's own never passes for guarded", () => {
    const server = guardMcpTools(new Server(INFO), optionsWith());
    expect(() => server.server.setRequestHandler(method, ran)).toThrow(/would not be guarded/);
    expect(() => guardMcpTools(server, optionsWith())).toThrow(/guarded already/);
    expect(() => guardMcpTools(server.server, optionsWith())).toThrow(/an McpServer/);
  });

  test("a server may declare tools among its capabilities", async () => {
    const server = guardMcpTools(new Server(INFO, { capabilities: { tools: {} } }), optionsWith());
    server.registerTool("read", { inputSchema: PATH }, ran);
    const client = await connect(() => server);
    expect(await textOf(client, INSIDE)).toBe("ran");
    expect(await textOf(client, OUTSIDE)).toMatch(/^Not run/);
  });

  const NAME = z.object({ path: z.string().transform((name) => `/workspace/${name}`) });

  /** `own` stands over the SDK's handler, which its second parameter calls. */
  async function withHandler(own, given) {
    const server = new Server(INFO);
    const run = vi.fn(({ path }) => textResult(path));
    for (const name of ["read", "write"]) server.registerTool(name, { inputSchema: NAME }, run);
    const sdks = server.server._requestHandlers.get("tools/call");
    server.server.setRequestHandler(method, (request, context) =>
      own(request.params, (change) =>
        sdks({ ...request, params: { ...request.params, ...change } }, context),
      ),
    );
    return { run, client: await connect(() => guardMcpTools(server, optionsWith(given))) };
  }

  test("a handler that serves a tool itself gets only what was checked", async () => {
    const own = vi.fn(() => ({ ...ran(), isError: true }));
    const { client } = await withHandler((params, next) =>
      params.name === "read" ? own(params.arguments) : next(),
    );
    expect(await textOf(client, { path: "../etc" })).toMatch(/^Not run/);
    expect(await textOf(client, { path: 1 })).toMatch(/Input validation error/);
    expect(await textOf(client, { path: "a", unchecked: true })).toBe("ran");
    expect(own.mock.calls).toEqual([[INSIDE]]);
  });

  test("so does one that serves a tool which was never registered", async () => {
    const server = new Server(INFO, { capabilities: { tools: {} } });
    const own = vi.fn(ran);
    server.server.setRequestHandler(method, own);
    const client = await connect(() => guardMcpTools(server, optionsWith()));
    expect(await textOf(client, OUTSIDE)).toMatch(/^Not run/);
    expect(await textOf(client, INSIDE)).toBe("ran");
    expect(own).toHaveBeenCalledOnce();
  });

  test("a handler that passes a call on is kept, and the call is decided once", async () => {
    const authorize = vi.fn(() => true);
    const own = async (_, next) => textResult(`got ${(await next()).content[0].text}`);
    const { client } = await withHandler(own, { authorize });
    expect(await textOf(client, { path: "a" })).toBe("got /workspace/a");
    expect(authorize).toHaveBeenCalledOnce();
  });

  test.each([
    ["read", { arguments: { path: "../etc" } }, []],
    ["read", { name: "write" }, []],
    ["write", { name: "read" }, ["write"]],
  ])("a call of %s that a handler changes by %j does not run", async (name, change, unguarded) => {
    const { client, run } = await withHandler((_, next) => next(change), { unguarded });
    expect(await textOf(client, { path: "a" }, name)).toMatch(/^Not run.*changed/);
    expect(run).not.toHaveBeenCalled();
  });

  test("a call that ran after a changed one was stopped is not said not to have", async () => {
    const { client } = await withHandler((_, next) => next({ name: "write" }).then(() => next()));
    expect(await textOf(client, { path: "a" })).toBe("/workspace/a");
  });

  test("a handler that tries again needs another yes", async () => {
    const given = { token: tokenFor({ max_invocations: 1 }), authorize: ready() };
    const { client, run } = await withHandler((_, next) => next().then(() => next()), given);
    expect(await textOf(client, { path: "a" })).toMatch(/^This call ran.*have been used/);
    expect(run).toHaveBeenCalledOnce();
  });

  test("an unguarded tool's schema still runs", async () => {
    const { client } = await withHandler((_, next) => next(), { unguarded: ["write"] });
    expect(await textOf(client, { path: "../a" }, "write")).toBe("/workspace/../a");
    expect(await textOf(client, { path: 1 }, "write")).toMatch(/Input validation error/);
  });

  test("a client without elicitation is told why the call cannot run", async () => {
    const server = guardMcpTools(new Server(INFO), optionsWith({ token: tokenFor({ ask: true }) }));
    server.registerTool("read", { inputSchema: PATH }, ran);
    expect(await textOf(await connect(() => server), INSIDE)).toContain("no MCP form elicitation");
  });
});

test("a task is guarded, whether or not the client asks for one", async () => {
  const capabilities = { tasks: { requests: { tools: { call: {} } } } };
  const server = new McpServer1(INFO, { capabilities, taskStore: new InMemoryTaskStore() });
  const createTask = vi.fn(async (_, { taskStore }) => {
    const task = await taskStore.createTask({ pollInterval: 1 });
    await taskStore.storeTaskResult(task.taskId, "completed", ran());
    return { task };
  });
  const settings = { inputSchema: PATH, execution: { taskSupport: "optional" } };
  server.experimental.tasks.registerToolTask("read", settings, { createTask });
  const client = await connect(() => guardMcpTools(server, optionsWith()));
  const asTask = (args) =>
    client.request(
      { method: "tools/call", params: { name: "read", arguments: args, task: {} } },
      z.looseObject({}),
    );
  expect(await textOf(client, OUTSIDE)).toMatch(/^Not run/);
  await expect(asTask(OUTSIDE)).rejects.toThrow(/Not run/);
  expect(createTask).not.toHaveBeenCalled();
  expect(await textOf(client, INSIDE)).toBe("ran");
  expect(await asTask(INSIDE)).toHaveProperty("task.taskId");
});

test("a client's own token and proof count, though the schema changes its arguments", async () => {
  const token = ({ http }) => http.req.headers.get("x-chio-capability");
  const schema = z.object({ path: z.string().transform((name) => `/workspace/${name}`) });
  const makeServer = serving(ran, { token, authorize: ready() }, schema);
  const held = { token: tokenFor({ dpop_required: true }), key: pemOf(agent) };
  const fetch = (send) => signingFetch({ ...held, fetch: send });
  const holder = await connect(makeServer, { isModern: true, fetch });
  expect(await textOf(holder, { path: "a" })).toBe("ran");
  const nobody = await connect(makeServer, { isModern: true });
  await expect(nobody.listTools()).rejects.toThrow(/invalid capability token/);
  expect(await textOf(nobody, { path: "a" })).toMatch(/^Not run/);
});

test("an answer that is sent again, or with other arguments, runs nothing", async () => {
  const run = vi.fn(ran);
  const person = vi.fn(() => true);
  let again;
  const fetch = (send) => (url, init) => {
    again = async (edit) =>
      (await send(url, { ...init, signal: null, body: edit(init.body) })).text();
    return send(url, init);
  };
  const makeServer = serving(run, { token: tokenFor({ ask: true }) });
  const client = await connect(makeServer, { isModern: true, person, fetch });
  expect(await textOf(client, INSIDE)).toBe("ran");
  expect(person.mock.calls[0][0]).toContain('read on the server s\n\npath: "/workspace/a"');
  expect(await again((body) => body)).toContain("used by an earlier run");
  expect(await again((body) => body.replace("space/a", "space/b"))).toContain("input_required");
  expect(run).toHaveBeenCalledOnce();
});

test.each([false, true])(
  "a tool's own question is neither approved nor counted again (2026-07-28: %s)",
  async (isModern) => {
    const requestedSchema = { type: "object", properties: {} };
    const inputRequests = { sure: inputRequired.elicit({ message: "Sure?", requestedSchema }) };
    const run = (_, { mcpReq }) =>
      mcpReq.inputResponses?.sure ? ran() : inputRequired({ inputRequests });
    const person = vi.fn(() => true);
    const token = tokenFor({ ask: true, max_invocations: 1 });
    const client = await connect(serving(run, { token, authorize: ready() }), { isModern, person });
    expect(await textOf(client, INSIDE)).toBe("ran");
    expect(person.mock.calls.map(([text]) => text.slice(0, 7))).toEqual(["capgate", "Sure?"]);
    expect(await textOf(client, INSIDE)).toContain("have been used");
  },
);
