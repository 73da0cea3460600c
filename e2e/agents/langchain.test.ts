import { RunnableLambda } from "@langchain/core/runnables";
import { StructuredTool } from "@langchain/core/tools";
import {
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  StateGraph,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { guardLangChainTools } from "capgate/agents";
import { createAuthority, memoryStore } from "capgate/authority";
import { AIMessage, humanInTheLoopMiddleware, isToolApprovalInterrupt, tool } from "langchain";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import {
  GO,
  INSIDE,
  langChainAgent,
  OUTSIDE,
  optionsWith,
  PATH,
  THREAD,
  tokenFor,
} from "./support.ts";

const guarded = (run, members, options) =>
  guardLangChainTools(
    [tool(run, { name: "read", schema: PATH, ...members })],
    optionsWith(options),
  );
const ASKING = { token: tokenFor({ ask: true }) };
const callWith = (args, id = "a") => ({ type: "tool_call", id, name: "read", args });
const resume = (graph, answer) => graph.invoke(new Command({ resume: answer }), THREAD);

test("a denial is a message with the status error, whatever the tool gives otherwise", async () => {
  const [read] = guarded(() => ["ran", 7], { responseFormat: "content_and_artifact" });
  expect(await read.invoke(callWith(INSIDE))).toMatchObject({ status: "success", artifact: 7 });
  expect(await read.invoke(callWith(OUTSIDE))).toMatchObject({
    status: "error",
    tool_call_id: "a",
  });
  expect(await read.invoke(OUTSIDE)).toMatch(/^Not run/);
  expect((await read.func(OUTSIDE))[0]).toMatch(/^Not run/);
});

test("a class with private fields, a generator and a tool that takes a string all work", async () => {
  class Read extends StructuredTool {
    name = "read";
    description = "";
    schema = PATH;
    #output = "ran";
    async *_call() {
      yield "half";
      return this.#output;
    }
  }
  const [read] = guardLangChainTools([new Read()], optionsWith());
  expect([read instanceof Read, await read.invoke(INSIDE)]).toEqual([true, "ran"]);
  const token = tokenFor({ arguments: { input: { under: "/workspace" } } });
  const [plain] = guarded((path) => path, { schema: z.string() }, { token });
  expect(await plain.invoke(INSIDE.path)).toBe(INSIDE.path);
  expect(await plain.invoke(OUTSIDE.path)).toMatch(/^Not run/);
});

test("a tool that could run without _call is refused", () => {
  class OwnCall extends StructuredTool {
    name = "read";
    _call() {}
    call() {}
  }
  for (const each of [
    { type: "web_search" },
    RunnableLambda.from(() => "ran").asTool({ name: "read", schema: PATH }),
    Object.assign(
      tool(() => "", { name: "read" }),
      { invoke: () => "ran" },
    ),
    new OwnCall(),
  ])
    expect(() => guardLangChainTools([each], optionsWith())).toThrow(/cannot guard/);
});

test("the token can come from the run's context", async () => {
  const tools = guarded(() => "ran", {}, { token: ({ context }) => context.token });
  const agent = langChainAgent(tools, [callWith(INSIDE)]);
  const { messages } = await agent.invoke(GO, { ...THREAD, context: { token: tokenFor() } });
  expect(messages.at(-2).content).toBe("ran");
});

test("a person's edit is parsed and checked, and the model is told of it", async () => {
  const schema = z.object({ path: z.string().transform((name) => `/workspace/${name}`) });
  const tools = guarded(({ path }) => `ran ${path}`, { schema }, ASKING);
  async function editedTo(path) {
    const agent = langChainAgent(tools, [callWith({ path: "a" })]);
    const [asked] = (await agent.invoke(GO, THREAD)).__interrupt__;
    expect([isToolApprovalInterrupt(asked), asked.value.args]).toEqual([true, INSIDE]);
    const answer = { type: "edit", edited_action: { name: "read", args: { path } } };
    return (await resume(agent, answer)).messages.at(-2).content;
  }
  expect(await editedTo("b")).toMatch(/^A person changed the arguments.*ran \/workspace\/b$/s);
  expect(await editedTo("../etc")).toMatch(/^Not run/);
  expect(await editedTo(1)).toMatch(/did not match expected schema/);
});

test("an edit through LangChain's own middleware is checked too", async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { read: true } })];
  const agent = langChainAgent(
    guarded(() => "ran"),
    [callWith(INSIDE)],
    { middleware },
  );
  await agent.invoke(GO, THREAD);
  const decisions = [{ type: "edit", editedAction: { name: "read", args: OUTSIDE } }];
  expect((await resume(agent, { decisions })).messages.at(-2).content).toContain("Not run");
});

test("where nobody can be asked, the call does not run", async () => {
  const tools = guarded(() => "ran", {}, ASKING);
  expect(await tools[0].invoke(INSIDE)).toMatch(/^Not run.*needs a person's approval/);
  const agent = langChainAgent(tools, [callWith(INSIDE)], { checkpointer: undefined });
  expect((await agent.invoke(GO)).messages.at(-2).content).toContain("no checkpointer");
});

test("a tool's own interrupt follows the approval", async () => {
  const agent = langChainAgent(
    guarded(() => interrupt("which?"), {}, ASKING),
    [callWith(INSIDE)],
  );
  await agent.invoke(GO, THREAD);
  expect((await resume(agent, { type: "approve" })).__interrupt__[0].value).toBe("which?");
  expect((await resume(agent, "this")).messages.at(-2).content).toBe("this");
});

const TWO = [callWith(INSIDE, "a"), callWith({ path: "/workspace/b" }, "b")];

test("an agent's parallel calls each get their own answer", async () => {
  const run = vi.fn(({ path }) => path);
  const agent = langChainAgent(guarded(run, {}, ASKING), TWO);
  const answers = (await agent.invoke(GO, THREAD)).__interrupt__.map(({ id, value }) => [
    id,
    { type: value.tool_call_id === "b" ? "approve" : "reject", message: "not that" },
  ]);
  const { messages } = await resume(agent, Object.fromEntries(answers));
  expect(messages.slice(2, 4).map(({ content }) => content)).toEqual([
    expect.stringContaining("not that"),
    "/workspace/b",
  ]);
  expect(run).toHaveBeenCalledOnce();
});

const toolNode = (tools) =>
  new StateGraph(MessagesAnnotation)
    .addNode("tools", new ToolNode(tools))
    .addEdge("__start__", "tools")
    .compile({ checkpointer: new MemorySaver() });

/** What the model is told, once a person has said yes to everything. */
async function approvingAll(tools, tool_calls) {
  const graph = toolNode(tools);
  let state = await graph.invoke({ messages: [new AIMessage({ tool_calls })] }, THREAD);
  while (state.__interrupt__) {
    const { tool_call_id } = state.__interrupt__[0].value;
    state = await resume(graph, { type: "approve", tool_call_id });
  }
  return state.messages.slice(1).map(({ content }) => content);
}

test.each([
  ["result", ({ path }) => path],
  ["late result", ({ path }) => new Promise((resolve) => setTimeout(resolve, 50, path))],
  ["error", ({ path }) => Promise.reject(new Error(path))],
  [
    "stream's result",
    async function* ({ path }) {
      yield "half";
      return path;
    },
  ],
])("when a ToolNode runs again, a call that has run gives its %s", async (_, body) => {
  const run = vi.fn(body);
  const calls = [...TWO, callWith({ path: "/workspace/c" }, "c")];
  expect(await approvingAll(guarded(run, {}, ASKING), calls)).toEqual(
    calls.map(({ args }) => expect.stringContaining(args.path)),
  );
  expect(run).toHaveBeenCalledTimes(3);
});

test("so does one that needed no approval, though its count is now spent", async () => {
  const run = vi.fn(() => "ran");
  const token = tokenFor({ tool_name: "once", max_invocations: 1 });
  const authorize = createAuthority({ revocations: false, store: memoryStore() });
  const tools = [
    ...guarded(run, { name: "once" }, { token, authorize }),
    ...guarded(run, {}, ASKING),
  ];
  expect(await approvingAll(tools, [{ ...TWO[0], name: "once" }, TWO[1]])).toEqual(["ran", "ran"]);
  expect(run).toHaveBeenCalledTimes(2);
});

test("a call that was still being decided when the node was resumed runs once", async () => {
  const run = vi.fn(() => "ran");
  const authorize = () => new Promise((resolve) => setTimeout(resolve, 300, true));
  const token = tokenFor({ tool_name: "slow" });
  const tools = [
    ...guarded(run, { name: "slow" }, { token, authorize }),
    ...guarded(() => "read", {}, ASKING),
  ];
  expect(await approvingAll(tools, [{ ...TWO[0], name: "slow" }, TWO[1]])).toEqual(["ran", "read"]);
  expect(run).toHaveBeenCalledOnce();
});

test("calls that inherit one id from the tool that makes them keep their own results", async () => {
  let runs = 0;
  const token = tokenFor({ tool_name: "page" });
  const [page] = guarded(({ path }) => `${path} ${++runs}`, { name: "page" }, { token });
  async function readAll(_, config) {
    const texts = [];
    for (const { args } of [...TWO, TWO[0]]) texts.push((await page.invoke(args, config)).content);
    return texts.join();
  }
  const late = () => new Promise((resolve) => setTimeout(resolve, 100, ASKING.token));
  const tools = [
    tool(readAll, { name: "page", schema: PATH }),
    ...guarded(() => "read", {}, { token: late }),
  ];
  const [told] = await approvingAll(tools, [{ ...TWO[0], name: "page" }, TWO[1]]);
  expect([told, runs]).toEqual(["/workspace/a 1,/workspace/b 2,/workspace/a 3", 3]);
});

test("a stream that pauses itself starts again, and its neighbour does not", async () => {
  const run = vi.fn(() => "ran");
  async function* pause() {
    yield "half";
    return interrupt({}).type;
  }
  const tools = [
    ...guarded(run),
    ...guarded(pause, { name: "pause" }, { token: tokenFor({ tool_name: "pause" }) }),
  ];
  const told = await approvingAll(tools, [TWO[0], { ...TWO[1], name: "pause" }]);
  expect([told, run.mock.calls.length]).toEqual([["ran", "approve"], 1]);
});

test("if another tool paused the node, a call that ran is still not said not to have", async () => {
  const run = vi.fn(() => "ran");
  const pause = () => new Promise((resolve) => setTimeout(resolve, 20)).then(() => interrupt({}));
  const tools = [...guarded(run, {}, ASKING), tool(pause, { name: "pause", schema: PATH })];
  const [told] = await approvingAll(tools, [TWO[0], { ...TWO[1], name: "pause" }]);
  expect([told, run.mock.calls.length]).toEqual([expect.stringMatching(/^Not repeated/), 1]);
});

test.each([
  ["alone needs no id", TWO.slice(0, 1), false, 1],
  ["among others needs its id", TWO, false, 0],
  ["among others runs once, though the node runs again", TWO, true, 2],
])("in a ToolNode, a call %s", async (_, tool_calls, isNamed, runs) => {
  const run = vi.fn(({ path }) => path);
  const graph = toolNode(guarded(run, {}, ASKING));
  let state = await graph.invoke({ messages: [new AIMessage({ tool_calls })] }, THREAD);
  for (const _ of tool_calls) {
    const { tool_call_id } = state.__interrupt__[0].value;
    state = await resume(graph, { type: "approve", ...(isNamed && { tool_call_id }) });
  }
  expect([state.__interrupt__, run.mock.calls.length]).toEqual([undefined, runs]);
});

test("a node that calls a tool itself is asked about each call", async () => {
  const run = vi.fn(({ path }) => path);
  const [read] = guarded(run, {}, ASKING);
  const graph = new StateGraph(MessagesAnnotation)
    .addNode("own", async (_, config) => {
      for (const { args } of TWO) await read.invoke(args, config);
      return {};
    })
    .addEdge("__start__", "own")
    .compile({ checkpointer: new MemorySaver() });
  let state = await graph.invoke(GO, THREAD);
  for (const { args } of TWO) {
    const { value } = state.__interrupt__[0];
    expect(value.args).toEqual(args);
    state = await resume(graph, { type: "approve", tool_call_id: value.tool_call_id });
  }
  expect(run.mock.calls.map(([args]) => args)).toEqual(TWO.map(({ args }) => args));
});
