// The OpenAI Agents SDK. Its runner asks an agent for its tools on every turn, those of MCP servers
// among them, so the guard stands there.

import { expected, InputError, isPlainObject, quoteName } from "#core";
import { NOT_GIVEN, notApproved } from "../../host/gate/mcp/elicitation.ts";
import { NOT_RUN } from "../../host/gate/mcp/not-run.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import { refuseOtherFrameworks } from "./frameworks.ts";
import { type Approval, Guard, NotRunError } from "./guard.ts";
import {
  copyOf,
  type Details,
  type FunctionTool,
  InputReader,
  symbolsOf,
  watching,
} from "./openai-input.ts";
import type { GuardOptions } from "./options.ts";

/** The run's `RunContext`. */
export interface OpenAiContext {
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever the application gave to `run`.
  readonly context: any;
}

interface RunContext {
  isToolApproved?(call: { toolName: string; callId: string; agent: object }): boolean | undefined;
}

interface Agent {
  readonly name: string;
  readonly tools: readonly FunctionTool[];
  getAllTools(context: RunContext, ...rest: unknown[]): Promise<FunctionTool[]>;
  getEnabledHandoffs(context: RunContext): Promise<{ toolName: string; agent: Agent }[]>;
  asTool(options: object): FunctionTool;
  clone(config: object): Agent;
}

/** What the `execute` of a tool search gets. */
interface Search {
  readonly availableTools: readonly FunctionTool[];
  readonly runContext: RunContext;
}

/** By each tool that is offered, the one that it guards. */
const ORIGINALS = new WeakMap<FunctionTool, FunctionTool>();
const GUARDED = new WeakSet<Agent>();
/** By `invoke`, the tools that run a guarded agent. */
const AGENT_TOOLS = new WeakSet<object>();
/** By the `asTool` of each copy of the SDK. */
const READERS = new WeakMap<object, Promise<InputReader | undefined>>();

const REPARSED = `${NOT_RUN}the tool parsed other arguments than those that were checked.`;
const STANDING = notApproved("and alwaysApprove is no approval of this very call");

/**
 * Guards the agent itself, and gives it back. Each of its tools then runs only after the authority's yes.
 *
 * @throws {TypeError} on a bad option, or a tool that cannot be guarded.
 * @throws {InputError} on a token that covers no call, such as an expired one.
 */
export function guardAgent<
  Given extends { getAllTools(context: never): unknown },
  Context = OpenAiContext,
>(agent: Given, options: GuardOptions<Context, OpenAiContext>): Given {
  refuseOtherFrameworks("guardAgent", agent);
  const own = agent as unknown as Agent;
  readingOptions("guardAgent", () => {
    if (typeof own?.getAllTools !== "function")
      expected("an Agent of the OpenAI Agents SDK", own, undefined);
    // Its session can take an approved tool from `tools`, without asking the agent.
    if ("voice" in own) throw new InputError("a RealtimeAgent cannot be guarded");
    if (GUARDED.has(own))
      throw new InputError("the agent is guarded already; for a token per run, give a function");
  });
  const guard = new Guard("guardAgent", options);
  for (const tool of own.tools) needsGuard(guard, tool);
  install(guard, own);
  return agent;
}

function install(guard: Guard, agent: Agent): Agent {
  const { getAllTools, getEnabledHandoffs, asTool, clone } = agent;
  const methods: Partial<Agent> = {
    async getAllTools(context, ...rest) {
      const tools = await getAllTools.call(agent, context, ...rest);
      return offer(guard, agent, await readerOf(agent, asTool), tools, context);
    },
    async getEnabledHandoffs(context) {
      const handoffs = await getEnabledHandoffs.call(agent, context);
      for (const { toolName, agent: target } of handoffs)
        if (!GUARDED.has(target) && !guard.isUnguarded(toolName))
          throw guard.cannotGuard(toolName, `give ${quoteName(target.name)} to guardAgent too`);
      return handoffs;
    },
    asTool(options) {
      const tool = asTool.call(agent, options);
      AGENT_TOOLS.add(tool.invoke);
      return tool;
    },
    clone: (config) => install(guard, clone.call(agent, config)),
  };
  for (const [name, value] of Object.entries(methods))
    Object.defineProperty(agent, name, { value, configurable: true, writable: true });
  GUARDED.add(agent);
  return agent;
}

async function readerOf(agent: Agent, asTool: Agent["asTool"]): Promise<InputReader> {
  if (!READERS.has(asTool)) {
    const makeTool = (inputBuilder: () => never) =>
      asTool.call(agent, { toolName: "capgate_sample", inputBuilder });
    READERS.set(asTool, InputReader.of(makeTool));
  }
  const reader = await READERS.get(asTool);
  if (reader) return reader;
  throw new TypeError("guardAgent: this version of the SDK does not show a tool's parsed input");
}

/** @throws {TypeError} for a tool that would act unchecked. */
function needsGuard(guard: Guard, tool: FunctionTool): boolean {
  const name = nameOf(tool);
  if (guard.isUnguarded(name) || AGENT_TOOLS.has(tool.invoke)) return false;
  if (tool.type !== "function")
    throw guard.cannotGuard(name, `its type is ${tool.type}, and not function`);
  if ("on" in tool) throw guard.cannotGuard(name, "give its agent to guardAgent before asTool");
  return true;
}

function namespaceOf(tool: FunctionTool): string | undefined {
  const [key] = symbolsOf(tool, "functionToolNamespace");
  return key && Reflect.get(tool, key);
}

/** Two namespaces may each have a tool of one name. */
function nameOf(tool: FunctionTool): string {
  const namespace = namespaceOf(tool);
  return namespace ? `${namespace}.${tool.name}` : tool.name;
}

/** The name under which a run keeps this tool's approvals. */
function approvalKeyOf(tool: FunctionTool): string {
  const namespace = namespaceOf(tool);
  if (namespace) return JSON.stringify(["namespaced", namespace, tool.name]);
  return tool.deferLoading ? JSON.stringify(["deferred_top_level", tool.name]) : tool.name;
}

async function offer(
  guard: Guard,
  agent: Agent,
  reader: InputReader,
  tools: readonly FunctionTool[],
  context: RunContext,
): Promise<FunctionTool[]> {
  const checked = new Set(tools.filter((tool) => needsGuard(guard, tool)));
  // Without a token that verifies, every tool stays, so that its call is told why it cannot run.
  const token = guard.fixed ?? (await guard.identify(context)).verified;
  const listed = [...checked].map((tool) => {
    const { description, parameters: inputSchema } = tool;
    return { name: nameOf(tool), description, inputSchema, tool };
  });
  const offered = new Map(guard.offer(listed, token).map((each) => [each.tool, each]));
  const offerMore: Offer = (more, itsContext) => offer(guard, agent, reader, more, itsContext);
  return tools.flatMap((tool) => {
    const { name, description } = offered.get(tool) ?? {};
    if (name === undefined) return checked.has(tool) ? [] : guardingFinds(tool, offerMore);
    const calls = new GuardedCalls(guard, agent, reader, tool, name);
    const isStatic = !guard.mayAsk(name, token) && reader.isStock(tool, "needsApproval");
    const copy = copyOf(tool, {
      description: description as string,
      invoke: calls.invoke.bind(calls),
      needsApproval: isStatic ? tool.needsApproval : calls.needsApproval.bind(calls),
    });
    ORIGINALS.set(copy, tool);
    return copy;
  });
}

type Offer = (tools: readonly FunctionTool[], context: RunContext) => Promise<FunctionTool[]>;

/** The tools that a tool search's `execute` gives go to the runner, and not through the agent. */
function guardingFinds(tool: FunctionTool, offerMore: Offer): FunctionTool {
  const [key] = symbolsOf(tool, "clientToolSearchExecutor");
  if (key === undefined) return tool;
  const execute = Reflect.get(tool, key);
  return copyOf(tool, {
    async [key](search: Search) {
      // The runner refuses a second copy of a tool that it has.
      const known = new Map<FunctionTool, FunctionTool>();
      for (const each of search.availableTools)
        known.set(each, each).set(ORIGINALS.get(each) ?? each, each);
      const found: FunctionTool[] = [(await execute(search)) ?? []].flat();
      const unknown = found.filter((each) => !known.has(each));
      const added = await offerMore(unknown, search.runContext);
      return [...found.flatMap((each) => known.get(each) ?? []), ...added];
    },
  });
}

class GuardedCalls {
  readonly #guard: Guard;
  readonly #agent: Agent;
  readonly #reader: InputReader;
  readonly #tool: FunctionTool;
  readonly #name: string;

  constructor(guard: Guard, agent: Agent, reader: InputReader, tool: FunctionTool, name: string) {
    this.#guard = guard;
    this.#agent = agent;
    this.#reader = reader;
    this.#tool = tool;
    this.#name = name;
  }

  /** The runner does not know our `invoke`, so it gives this the model's JSON, unparsed by the schema. */
  async needsApproval(context: unknown, sent: unknown, callId?: string): Promise<boolean> {
    const parsed = await this.#reader.parse(this.#tool, context, JSON.stringify(sent));
    if ("output" in parsed) return false;
    const { input } = parsed;
    const isAsked =
      (await this.#tool.needsApproval(context, input, callId)) ||
      (await this.#guard.question({ name: this.#name, input, context })) !== undefined;
    // Some models number their calls afresh in each run, so an id that was used may be asked about anew.
    if (isAsked) this.#guard.memory.set(this.#approvalId(callId, sent), "asked");
    return isAsked;
  }

  async invoke(context: RunContext, text: string, details?: Details): Promise<unknown> {
    const tool = this.#tool;
    const parsed = await this.#reader.parse(tool, context, text, details);
    if ("output" in parsed) return parsed.output;
    const { input } = parsed;
    const approval = () => this.#approval(context, text, details);
    // Only a tool's own function can put an error into the shape of its output schema.
    const refuse = (notRun: NotRunError): unknown =>
      tool.outputSchema && tool.errorFunction
        ? tool.errorFunction(context, notRun, details)
        : notRun.message;
    const execute = async (): Promise<unknown> => {
      let notRun: NotRunError | undefined;
      const watched = watching(details, (again) => {
        if (this.#makeSame(again, input)) return;
        notRun = new NotRunError(REPARSED, "arguments_changed");
        throw notRun;
      });
      const running = tool.invoke(context, text, watched);
      // The SDK would give the model an error of its own, with no cause.
      await Promise.allSettled([running]);
      return notRun ? refuse(notRun) : running;
    };
    const invocation = { name: this.#name, input, context, signal: details?.signal, approval };
    return this.#guard.run(invocation, execute, refuse);
  }

  /** The SDK parses again as it runs the tool, and a default such as the time may then differ. */
  #makeSame(again: unknown, checked: unknown): boolean {
    if (this.#guard.isSame(again, checked)) return true;
    if (!this.#reader.isStock(this.#tool, "invoke") || !isPlainObject(again)) return false;
    for (const name of Object.keys(again)) Reflect.deleteProperty(again, name);
    Object.defineProperties(again, Object.getOwnPropertyDescriptors(checked));
    return this.#guard.isSame(again, checked);
  }

  #approval(context: RunContext, text: string, details: Details | undefined): Approval {
    const { callId, arguments: approved } = details?.toolCall ?? {};
    const toolName = approvalKeyOf(this.#tool);
    const isApproved = (id: string): boolean =>
      context?.isToolApproved?.({ toolName, callId: id, agent: this.#agent }) === true;
    if (callId === undefined || approved !== text || !isApproved(callId)) return NOT_GIVEN;
    const id = this.#approvalId(callId, JSON.parse(text));
    // After `alwaysApprove` every id is approved, and the runner asks no more.
    const isStanding = isApproved(id) && this.#guard.memory.get(id) === undefined;
    return isStanding ? STANDING : { id };
  }

  #approvalId(callId: string | undefined, sent: unknown): string {
    return this.#guard.nameOf(this.#name, callId ?? null, JSON.stringify(sent));
  }
}
