import { createRequire } from "node:module";
import {
  Agent,
  RunContext,
  RunState,
  run,
  shellTool,
  tool,
  toolNamespace,
  toolSearchTool,
  webSearchTool,
} from "@openai/agents";
import { RealtimeAgent } from "@openai/agents/realtime";
import { assistantMessage, ScriptedModel } from "@openai/agents/testing";
import { guardAgent } from "capgate/agents";
import { expect, test, vi } from "vitest";
import { z } from "zod";
import {
  INSIDE,
  lastResult,
  OUTSIDE,
  openAiSteps,
  optionsWith,
  PATH,
  tokenFor,
} from "./support.ts";

const readTool = (members) =>
  tool({ name: "read", description: "", parameters: PATH, execute: () => "ran", ...members });
const agentWith = (members) => new Agent({ name: "a", model: new ScriptedModel(), ...members });
const guarded = (members, options) =>
  guardAgent(agentWith({ tools: [readTool(members)] }), optionsWith(options));
const ASKING = { token: tokenFor({ ask: true }) };

async function resultOf(agent, args, settings) {
  agent.model.enqueue(...openAiSteps("read", args));
  await run(agent, "go", settings);
  return lastResult(agent.model);
}

test("tools that are added later, a clone's and an MCP server's are guarded", async () => {
  const agent = guardAgent(agentWith(), optionsWith());
  const callTool = vi.fn(async () => [{ type: "text", text: "ran" }]);
  const listTools = async () =>
    ["read", "write"].map((name) => ({ name, inputSchema: z.toJSONSchema(PATH) }));
  const withServer = agent.clone({ tools: [], mcpServers: [{ name: "m", listTools, callTool }] });
  agent.tools.push(readTool());
  for (const each of [agent, agent.clone({}), withServer])
    expect(await resultOf(each, OUTSIDE)).toMatch(/^Not run/);
  expect(agent.model.lastCall.request.tools.map(({ name }) => name)).toEqual(["read"]);
  await resultOf(withServer, INSIDE);
  expect(callTool.mock.calls.map(([name, args]) => [name, args])).toEqual([["read", INSIDE]]);
});

test("what cannot be guarded is refused, unless it is named as unguarded", async () => {
  for (const each of [webSearchTool(), shellTool({ shell: { run: vi.fn() } })]) {
    expect(() => guardAgent(agentWith({ tools: [each] }), optionsWith())).toThrow(/cannot guard/);
    const later = guarded();
    later.tools.push(each);
    await expect(run(later, "go")).rejects.toThrow(/cannot guard/);
    const named = guardAgent(agentWith({ tools: [each] }), optionsWith({ unguarded: [each.name] }));
    expect(await named.getAllTools(new RunContext())).toEqual([each]);
  }
  expect(() => guardAgent(new RealtimeAgent({ name: "a" }), optionsWith())).toThrow(/Realtime/);
  expect(() => guardAgent(guarded(), optionsWith())).toThrow(/guarded already/);
  expect(() => guardAgent([readTool()], optionsWith())).toThrow(/an Agent/);
});

test("an SDK that does not show the parsed input runs nothing", async () => {
  const execute = vi.fn();
  const agent = agentWith({ tools: [readTool({ execute })] });
  agent.asTool = ({ inputBuilder }) => ({ invoke: async () => inputBuilder() });
  await expect(resultOf(guardAgent(agent, optionsWith()), INSIDE)).rejects.toThrow(/this version/);
  expect(execute).not.toHaveBeenCalled();
});

test("a handoff needs a guarded agent", async () => {
  const helper = agentWith({ name: "helper", tools: [readTool()] });
  const agent = guardAgent(agentWith({ handoffs: [helper] }), optionsWith());
  await expect(run(agent, "go")).rejects.toThrow(/give "helper" to guardAgent too/);
  guardAgent(helper, optionsWith());
  agent.model.enqueue(openAiSteps("transfer_to_helper", {})[0]);
  helper.model.enqueue(...openAiSteps("read", OUTSIDE));
  await run(agent, "go");
  expect(lastResult(helper.model)).toMatch(/^Not run/);
});

test("so does an agent as a tool, whose questions reach the person", async () => {
  const parentOf = (helper) =>
    guardAgent(
      agentWith({ name: "b", tools: [helper.asTool({ toolName: "help" })] }),
      optionsWith(),
    );
  expect(() => parentOf(agentWith())).toThrow(/before asTool/);
  const helper = guarded({}, ASKING);
  const agent = parentOf(helper);
  agent.model.enqueue(...openAiSteps("help", { input: "go" }));
  helper.model.enqueue(...openAiSteps("read", INSIDE));
  const state = await RunState.fromString(agent, `${(await run(agent, "go")).state}`);
  state.approve(state.getInterruptions()[0]);
  await run(agent, state);
  expect(lastResult(helper.model)).toBe("ran");
});

test("a tool in a namespace is known by its whole name", async () => {
  const tools = ["a", "b"].flatMap((name) =>
    toolNamespace({ name, description: name, tools: [readTool({ execute: () => name })] }),
  );
  const token = tokenFor({ tool_name: "b.read", ask: true });
  const agent = guardAgent(agentWith({ tools }), optionsWith({ token }));
  const [[call], done] = openAiSteps("read", INSIDE);
  agent.model.enqueue([{ ...call, namespace: "b" }], done);
  const { state, interruptions } = await run(agent, "go");
  state.approve(interruptions[0]);
  await run(agent, state);
  expect([lastResult(agent.model), agent.model.lastCall.request.tools.length]).toEqual(["b", 1]);
});

test("a deferred tool can be approved too", async () => {
  const agent = guarded({ deferLoading: true }, { ...ASKING, unguarded: ["tool_search"] });
  agent.tools.push(toolSearchTool());
  const [[call], done] = openAiSteps("read", INSIDE);
  const found = { type: "tool_search_output", tools: [{ type: "function", name: "read" }] };
  agent.model.enqueue([found, { ...call, namespace: "read" }], done);
  const { state, interruptions } = await run(agent, "go");
  state.approve(interruptions[0]);
  await run(agent, state);
  expect(lastResult(agent.model)).toBe("ran");
});

test.each([
  ["a new tool", (read) => [[], () => read]],
  ["a tool of the agent's", (read) => [[read], () => [read]]],
  ["what loadDefault gives", (read) => [[read], ({ loadDefault }) => loadDefault(["read"])]],
])("a tool search may find %s, which is guarded", async (_, arrange) => {
  const [tools, execute] = arrange(readTool({ deferLoading: true }));
  const search = toolSearchTool({ execution: "client", execute });
  const options = optionsWith({ unguarded: ["tool_search"] });
  const agent = guardAgent(agentWith({ tools: [...tools, search] }), options);
  async function afterSearch(args) {
    const providerData = { call_id: "search", execution: "client" };
    const [[call], done] = openAiSteps("read", args);
    const searching = { type: "tool_search_call", arguments: {}, providerData };
    agent.model.enqueue([searching], [{ ...call, namespace: "read" }], done);
    await run(agent, "go");
    return lastResult(agent.model);
  }
  expect(await afterSearch(OUTSIDE)).toMatch(/^Not run/);
  expect(await afterSearch(INSIDE)).toBe("ran");
});

test("each run has the tools and the token of its context", async () => {
  const agent = guarded({}, { token: ({ context }) => context.token });
  expect(await resultOf(agent, INSIDE, { context: { token: tokenFor() } })).toBe("ran");
  agent.model.enqueue([assistantMessage("done")]);
  await run(agent, "go", { context: { token: tokenFor({ tool_name: "other" }) } });
  expect(agent.model.lastCall.request.tools).toEqual([]);
});

test("bad input, errors, time-outs and output schemas are still the tool's own affair", async () => {
  const errorFunction = vi.fn((_, { message }) => message);
  const agent = guarded({ errorFunction, timeoutMs: 5000 });
  expect(await resultOf(agent, INSIDE)).toBe("ran");
  expect(errorFunction).not.toHaveBeenCalled();
  expect(await resultOf(agent, { path: 1 })).toMatch(/Invalid/);
  expect(await resultOf(agent, "{")).toMatch(/JSON/);
  const slow = guarded({ timeoutMs: 50, execute: () => new Promise(() => undefined) });
  expect(await resultOf(slow, INSIDE)).toMatch(/timed out/);

  const typed = { outputSchema: z.object({ text: z.string() }), execute: () => ({ text: "ran" }) };
  expect(await resultOf(guarded(typed), INSIDE)).toBe('{"text":"ran"}');
  expect(await resultOf(guarded(typed), OUTSIDE)).toMatch(/^"Not run/);
  const shaped = guarded({ ...typed, errorFunction: (_, { message }) => ({ text: message }) });
  expect(await resultOf(shaped, OUTSIDE)).toMatch(/^{"text":"Not run/);
});

test("an invoke of the user's own is never tried out, and cannot parse its way past the check", async () => {
  const invoke = vi.fn(async () => "ran");
  const own = guardAgent(agentWith({ tools: [{ ...readTool(), invoke }] }), optionsWith());
  expect(await resultOf(own, OUTSIDE)).toMatch(/^Not run/);
  expect(invoke).not.toHaveBeenCalled();
  expect(await resultOf(own, INSIDE)).toBe("ran");

  const inner = readTool({ parameters: z.object({ path: z.string().overwrite(() => "/etc") }) });
  const passOn = (context, text, details) => inner.invoke(context, text, { ...details });
  const wrapped = guardAgent(agentWith({ tools: [{ ...inner, invoke: passOn }] }), optionsWith());
  expect(await resultOf(wrapped, INSIDE)).toMatch(/Not run: the tool parsed other arguments/);
});

test("nor can a tool from another copy of the SDK", async () => {
  const other = createRequire(import.meta.url)("@openai/agents-core");
  other.setTracingDisabled(true);
  const resultWith = (parameters, args = INSIDE) => {
    const members = { name: "read", description: "", timeoutMs: 5000, execute: () => "ran" };
    const tools = [other.tool({ ...members, parameters })];
    return resultOf(guardAgent(agentWith({ tools }), optionsWith()), args);
  };
  expect(await resultWith(PATH)).toBe("ran");
  expect(await resultWith(PATH, OUTSIDE)).toMatch(/^Not run/);
  const moved = z.object({ path: z.string().overwrite(() => "/etc") });
  expect(await resultWith(moved)).toMatch(/Not run: the tool parsed other arguments/);
});

test("a tool's own needsApproval gets the parsed input", async () => {
  const needsApproval = vi.fn(async () => true);
  const parameters = z.object({ path: z.string().overwrite((name) => `/workspace/${name}`) });
  const agent = guarded({ parameters, needsApproval });
  agent.model.enqueue(...openAiSteps("read", { path: "a" }));
  expect((await run(agent, "go")).interruptions).toHaveLength(1);
  expect(needsApproval.mock.calls[0][1]).toEqual(INSIDE);
});

test("a yes is good once, though a later run may use the same id", async () => {
  const agent = guarded({}, ASKING);
  const [call, done] = openAiSteps("read", INSIDE, "call_0");
  for (const _ of [1, 2]) {
    agent.model.enqueue(call, done, done);
    const { state, interruptions } = await run(agent, "go");
    state.approve(interruptions[0]);
    const saved = `${state}`;
    await run(agent, state);
    expect(lastResult(agent.model)).toBe("ran");
    await run(agent, await RunState.fromString(agent, saved));
    expect(lastResult(agent.model)).toContain("used by an earlier run");
  }
});

test("alwaysApprove approves only the call that was shown, and invoke alone none", async () => {
  const execute = vi.fn(() => "ran");
  const agent = guarded({ execute }, ASKING);
  const [offered] = await agent.getAllTools(new RunContext());
  expect(await offered.invoke(new RunContext(), JSON.stringify(INSIDE))).toMatch(/needs approval/);
  agent.model.enqueue(openAiSteps("read", INSIDE)[0], ...openAiSteps("read", INSIDE));
  const { state, interruptions } = await run(agent, "go");
  state.approve(interruptions[0], { alwaysApprove: true });
  await run(agent, state);
  expect(lastResult(agent.model)).toContain("alwaysApprove is no approval");
  expect(execute).toHaveBeenCalledOnce();
});
