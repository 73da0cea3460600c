// A task belongs to the subject that started it, on a server that cannot tell subjects apart.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { TasksClientExtension } from "@modelcontextprotocol/client/ext/tasks";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { InMemoryTaskStore, TasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { createGate } from "capgate/worker";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { canonical, issuer, mint, stranger } from "../support/tokens.ts";
import { GATE_HOSTS, recordingUpstream } from "../support/worker.ts";

const [mine, theirs] = [mint(), mint({ subject: stranger.hex })].map(canonical);
const options = {
  trustedIssuers: [issuer.hex],
  mcp: { path: "/mcp", server_id: "s" },
  authorize: ({ verdict }) => verdict.capability_id !== "revoked",
};
const RELATED = "io.modelcontextprotocol/related-task";

test("with the official SDK, a task is followed on any instance, by its subject alone", async ({
  onTestFinished,
}) => {
  const store = new InMemoryTaskStore();
  onTestFinished(() => store.close());
  let upstreamId;
  const upstream = createMcpHandler(() => {
    const tasks = new TasksExtension(store, { defaultPollIntervalMs: 10 });
    const server = new McpServer({ name: "slow", version: "1.0.0" }, { extensions: [tasks] });
    server.registerTool("t", {}, async (context) => {
      const task = await tasks.create(context);
      upstreamId = task.taskId;
      return task;
    });
    return server;
  });
  async function connect(token) {
    const tasks = new TasksClientExtension();
    const client = new Client(
      { name: "agent", version: "1.0.0" },
      { versionNegotiation: { mode: { pin: "2026-07-28" } }, extensions: [tasks] },
    );
    onTestFinished(() => client.close());
    await client.connect(
      new StreamableHTTPClientTransport(new URL("http://localhost/mcp"), {
        // Each request meets an instance that has seen no other.
        fetch: (...request) =>
          createGate({ ...options, upstream, log: false }).fetch(new Request(...request)),
        requestInit: { headers: { "x-chio-capability": token } },
      }),
    );
    return tasks;
  }
  const [owner, other] = [await connect(mine), await connect(theirs)];
  const { taskId } = (await owner.callTool({ name: "t", arguments: {} })).task;
  for (const id of [taskId, upstreamId]) {
    await expect(other.get(id)).rejects.toThrow("no such task");
    await expect(other.cancel(id)).rejects.toThrow("no such task");
  }
  expect(await owner.get(taskId)).toMatchObject({ taskId, status: "working" });
  await store.handle(upstreamId).complete({ content: [{ type: "text", text: "done" }] });
  expect((await owner.waitFor(taskId)).result.content[0].text).toBe("done");
});

describe.each(GATE_HOSTS)("in revision 2025-11-25 on %s", (_, start) => {
  const upstream = recordingUpstream();
  const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
  let gate;
  let own;
  let foreign;

  /** Gives the messages that the client gets when the upstream sends `answers`. */
  async function send(token, method, params, ...answers) {
    upstream.reset().answer = () =>
      new Response(answers.map(event).join(""), {
        headers: { "content-type": "text/event-stream" },
      });
    const response = await gate.fetch("/mcp", {
      method: "POST",
      headers: { "x-chio-capability": token, "content-type": "application/json" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params }),
    });
    return ((await response.text()).match(/\{.*/g) ?? []).map((json) => JSON.parse(json));
  }

  async function startTask(token, taskId) {
    const created = { id: 1, result: { task: { taskId, status: "working" } } };
    return (await send(token, "tools/call", { name: "t", task: {} }, created))[0].result.task
      .taskId;
  }

  beforeAll(async () => {
    gate = await start({ ...options, upstream });
    [own, foreign] = [await startTask(mine, "1"), await startTask(theirs, "2")];
  });
  afterAll(() => gate.stop());

  test.each(["tasks/get", "tasks/result", "tasks/cancel"])("%s is the owner's", async (method) => {
    const result = { taskId: "1", _meta: { [RELATED]: { taskId: "1" } } };
    const renewed = canonical(mint({ id: "renewed" }));
    expect(await send(renewed, method, { taskId: own }, { id: 1, result })).toMatchObject([
      { result: { taskId: own, _meta: { [RELATED]: { taskId: own } } } },
    ]);
    expect(JSON.parse(upstream.seen[0].body).params).toEqual({ taskId: "1" });
    for (const params of [
      { taskId: foreign },
      { taskId: "2" },
      { taskId: "3" },
      { TaskId: "2" },
      {},
    ]) {
      expect(await send(mine, method, params)).toMatchObject([{ error: {} }]);
      expect(upstream.seen).toEqual([]);
    }
  });

  test.each([
    ["tools/call", (taskId) => ({ name: "t", _meta: { [RELATED]: { taskId } } })],
    ["subscriptions/listen", (taskId) => ({ notifications: { taskIds: [taskId] } })],
  ])("%s may name only one's own task", async (method, naming) => {
    expect(await send(mine, method, naming(foreign))).toMatchObject([{ error: { code: -32602 } }]);
    await send(mine, method, naming(own));
    expect(JSON.parse(upstream.seen[0].body).params).toEqual(naming("1"));
  });

  test.each(["tasks/get", "tasks/result", "tasks/update", "tasks/cancel"])(
    "%s is refused once the authority says no",
    async (method) => {
      const [answer] = await send(canonical(mint({ id: "revoked" })), method, { taskId: own });
      expect([answer.error, upstream.seen]).toEqual(["chio_access_denied", []]);
    },
  );

  test("an id that could be guessed opens only under a secret, which no client has", async ({
    onTestFinished,
  }) => {
    const first = gate;
    gate = await start({ ...options, upstream });
    onTestFinished(async () => {
      await gate.stop();
      gate = first;
    });
    // This instance has only the copy that is sealed under the token, which its holder could make.
    expect(await send(mine, "tasks/get", { taskId: own })).toMatchObject([
      { error: { code: -32602 } },
    ]);
  });

  test("a call for a task that is denied gets an error, since a result would be read as a task", async () => {
    const [{ error }] = await send(mine, "tools/call", { name: "other", task: {} });
    expect(error.message).toMatch(/^Not run: requested tool other/);
    expect(error.data["capgate/verdict"].code).toBe("out_of_scope");
  });

  test("a list and the notifications show only one's own tasks", async () => {
    const tasks = ["1", "2", "3"].map((taskId) => ({ taskId }));
    const notices = tasks.map((params) => ({ method: "notifications/tasks/status", params }));
    expect(
      await send(mine, "tasks/list", {}, ...notices, { id: 1, result: { tasks } }),
    ).toMatchObject([{ params: { taskId: own } }, { result: { tasks: [{ taskId: own }] } }]);
  });
});
