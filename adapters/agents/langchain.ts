// LangChain. A tool's `call` parses the input and gives it to `_call`, so the guard stands between them.

import { expected } from "#core";
import { readingOptions } from "../../host/kernel/options.ts";
import { refuseOtherFrameworks } from "./frameworks.ts";
import { Guard, type NotRunError } from "./guard.ts";
import { jsonSchemaOf } from "./json-schema.ts";
import { askByInterrupt, type Config, isInterrupt, lateAnswer } from "./langchain-approval.ts";
import { type SharedCall, sharedCall } from "./langchain-rerun.ts";
import type { GuardOptions } from "./options.ts";

/** The config that LangChain gives a tool. */
export interface LangChainContext {
  // biome-ignore lint/suspicious/noExplicitAny: it is whatever the application gave to `invoke`.
  readonly context?: any;
  // biome-ignore lint/suspicious/noExplicitAny: likewise.
  readonly configurable?: Readonly<Record<string, any>>;
  readonly signal?: AbortSignal;
}

interface Tool {
  readonly name: string;
  readonly description: string;
  readonly schema: unknown;
  readonly responseFormat?: string;
  readonly invoke: unknown;
  call(input: unknown, ...rest: unknown[]): Promise<unknown>;
  _call(input: unknown, runManager: unknown, config?: Config): unknown;
}

/** What `call` gives for a model's call. */
interface ToolMessage {
  status?: string;
  content?: unknown;
}

type Amend = (change: (message: ToolMessage) => void) => void;

/**
 * The tools that the token could call, each of which runs only after the authority's yes.
 *
 * @throws {TypeError} on a bad option, or a tool that cannot be guarded.
 * @throws {InputError} on a token that covers no call, such as an expired one.
 */
export function guardLangChainTools<Tools extends readonly object[], Context = LangChainContext>(
  tools: Tools,
  options: GuardOptions<Context, LangChainContext>,
): Tools[number][] {
  refuseOtherFrameworks("guardLangChainTools", tools);
  if (!Array.isArray(tools))
    readingOptions("guardLangChainTools", () => expected("an array of tools", tools, undefined));
  const guard = new Guard("guardLangChainTools", options);
  const listed = (tools as readonly object[] as readonly Tool[]).map((tool) => {
    // A provider's own tool may have only a type.
    const name = `${tool.name ?? Reflect.get(tool, "type")}`;
    if (!runsByCall(tool) && !guard.isUnguarded(name))
      throw guard.cannotGuard(name, "it does not run through _call, as what tool() makes does");
    const inputSchema = guard.fixed && jsonSchemaOf(tool.schema);
    return { name, description: tool.description, inputSchema, tool };
  });
  return guard
    .offer(listed)
    .map(({ name, description, tool }) =>
      guard.isUnguarded(name) ? tool : guarded(guard, tool, description),
    );
}

/** An `invoke` or a `call` of the user's own could act before it reaches `_call`, or never reach it. */
function runsByCall(tool: Tool): boolean {
  const owners: object[] = [];
  for (let owner = tool; owner !== null; owner = Object.getPrototypeOf(owner))
    if (Object.hasOwn(owner, "call")) owners.push(owner);
  const structuredTool = owners.pop() as Tool | undefined;
  // LangChain's own are `Tool`, which takes a string, and the two classes of `tool()`.
  const isLangChains = (owner: object): boolean =>
    owner !== tool &&
    (Object.hasOwn(owner.constructor, "lc_name")
      ? /^Dynamic(Structured)?Tool$/.test(Reflect.get(owner.constructor, "lc_name")())
      : Object.getPrototypeOf(owner) === structuredTool && !Object.hasOwn(owner, "_call"));
  return (
    typeof tool._call === "function" &&
    tool.invoke === structuredTool?.invoke &&
    owners.every(isLangChains)
  );
}

function guarded(guard: Guard, tool: Tool, description: string): Tool {
  async function run(
    given: Parameters<Tool["_call"]>,
    unparsed: unknown,
    amend?: Amend,
  ): Promise<unknown> {
    const shared = sharedCall(guard, tool.name, unparsed, given[2]);
    try {
      return await decide(given, shared, amend);
    } catch (error) {
      if (isInterrupt(error)) shared?.pause();
      throw error;
    } finally {
      shared?.end();
    }
  }

  async function decide(
    [parsed, runManager, context]: Parameters<Tool["_call"]>,
    shared: SharedCall | undefined,
    amend: Amend | undefined,
  ): Promise<unknown> {
    const invocation = { name: tool.name, input: parsed, context, signal: context?.signal };
    const question = await guard.question(invocation);
    const { approval, edited } = question
      ? askByInterrupt(guard, question, context)
      : lateAnswer(guard, tool.name, context);
    const input = edited ? await parse(tool, edited) : parsed;
    // Only now, since the call has had to take its answer from LangGraph's queue.
    const earlier = await shared?.earlier;

    async function execute(): Promise<unknown> {
      if (edited) amend?.((message) => noteEdit(message, edited));
      try {
        return await (earlier?.output ?? tool._call(input, runManager, context));
      } catch (error) {
        // The tool has paused with a question of its own, and LangGraph will start it again.
        if (isInterrupt(error) && approval && "id" in approval) guard.memory.set(approval.id, null);
        throw error;
      }
    }
    // If this threw, LangChain would tell the model to fix its mistake, or end the run.
    function refuse({ message: text }: NotRunError): unknown {
      amend?.((message) => Object.assign(message, { status: "error" }));
      return tool.responseFormat === "content_and_artifact" ? [text, undefined] : text;
    }
    if (earlier) return execute();
    const recorded = () => shared?.record(execute()) ?? execute();
    return guard.run<unknown>({ ...invocation, input, approval }, recorded, refuse);
  }

  const _call: Tool["_call"] = (...given) => run(given, given[0]);
  return derived(tool, {
    description,
    _call,
    ...("func" in tool && { func: _call }),
    async call(this: Tool, ...given) {
      let amend: ((message: ToolMessage) => void) | undefined;
      const once = derived(this, {
        _call: (...args) => run(args, given[0], (change) => (amend = change)),
      });
      const output = await tool.call.apply(once, given);
      if ("tool_call_id" in Object(output)) amend?.(output as ToolMessage);
      return output;
    },
  });
}

/** By LangChain's own code, which knows every kind of schema. It throws as for a model's bad input. */
async function parse(tool: Tool, args: object): Promise<unknown> {
  let parsed: unknown;
  const _call = (input: unknown): unknown => {
    parsed = input;
    return ["", undefined];
  };
  await derived(tool, { _call }).call(args, { callbacks: [] });
  return parsed;
}

/** The model would otherwise take the result for that of its own arguments. */
function noteEdit(message: ToolMessage, args: object): void {
  const text = `A person changed the arguments to ${JSON.stringify(args)}.`;
  const { content } = message;
  message.content = Array.isArray(content)
    ? [{ type: "text", text }, ...content]
    : `${text}\n\n${content}`;
}

/** It inherits from the tool, so that it is of the same class and has the same members. */
function derived(tool: Tool, members: Partial<Tool>): Tool {
  return Object.create(tool, Object.getOwnPropertyDescriptors(members));
}
