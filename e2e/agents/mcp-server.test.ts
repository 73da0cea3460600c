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
    const server = guardMcpTools(new McpServer(INFO), options);
    server.registerTool("read", { inputSchema }, run);
    return server;
  };
}

describe.each([
  [1, McpServer1, CallToolRequestSchema],
  [2, McpServer, "tools/call"],
])("version %i", (_, Server, method) => {
  test("a tool is guarded though it is updated or renamed", async () => {
    const server = guardMcpTools(new Server(INFO), optionsWith());
    const outputSchema = z.object({ size: z.number() });
    const tool = server.registerTool("read", { inputSchema: PATH, outputSchema }, ran);
    const client = await connect(() => server);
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

    const replaced = new Server(INFO);
    replaced.registerTool("read", { inputSchema: PATH }, ran);
    replaced.server.setRequestHandler(method, ran);
    expect(() => guardMcpTools(replaced, optionsWith())).toThrow(/before you register any/);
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
  guardMcpTools(server, optionsWith());
  const createTask = vi.fn(async (_, { taskStore }) => {
    const task = await taskStore.createTask({ pollInterval: 1 });
    await taskStore.storeTaskResult(task.taskId, "completed", ran());
    return { task };
  });
  const settings = { inputSchema: PATH, execution: { taskSupport: "optional" } };
  server.experimental.tasks.registerToolTask("read", settings, { createTask });
  const client = await connect(() => server);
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
