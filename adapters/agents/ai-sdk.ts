// Vercel's AI SDK. It gives `execute` the parsed input, and gives the model what `execute` throws.

import { expected, isPlainObject } from "#core";
import { NOT_GIVEN } from "../../host/gate/mcp/elicitation.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import { refuseOtherFrameworks } from "./frameworks.ts";
import { type Approval, Guard, type NotRunError } from "./guard.ts";
import { jsonSchemaOf } from "./json-schema.ts";
import type { GuardOptions } from "./options.ts";

/** The options that the SDK gives a tool. */
export interface AiSdkContext {
  readonly toolCallId: string;
  readonly messages: readonly { readonly role: string; readonly content: unknown }[];
  readonly abortSignal?: AbortSignal;
  readonly experimental_context?: unknown;
}

type Execute = (input: unknown, context: AiSdkContext) => unknown;

interface Tool {
  readonly description?: string | undefined;
  readonly inputSchema?: unknown;
  readonly execute?: Execute;
  readonly needsApproval?: boolean | Execute;
}

/**
 * The tools that the token could call, each of which runs only after the authority's yes.
 *
 * @throws {TypeError} on a bad option, or a tool that cannot be guarded.
 * @throws {InputError} on a token that covers no call, such as an expired one.
 */
export function guardTools<Tools extends Readonly<Record<string, object>>, Context = AiSdkContext>(
  tools: Tools,
  options: GuardOptions<Context, AiSdkContext>,
): Tools {
  refuseOtherFrameworks("guardTools", tools);
  if (!isPlainObject(tools))
    readingOptions("guardTools", () => expected("the AI SDK's tools, by name", tools, undefined));
  const guard = new Guard("guardTools", options);
  const listed = Object.entries<Tool>(tools).map(([name, tool]) => {
    if (typeof tool?.execute !== "function" && !guard.isUnguarded(name))
      throw guard.cannotGuard(name, "it has no execute, so a provider or a client runs it");
    const inputSchema = guard.fixed && jsonSchemaOf(tool.inputSchema);
    return { name, description: tool.description, inputSchema, tool };
  });
  const offered = guard.offer(listed).map(({ name, description, tool }) => {
    if (guard.isUnguarded(name)) return [name, tool];
    const execute = guardedExecute(guard, name, tool);
    const needsApproval = guard.mayAsk(name) ? asking(guard, name, tool) : tool.needsApproval;
    return [name, { ...tool, description, execute, needsApproval }];
  });
  return Object.fromEntries(offered);
}

function guardedExecute(guard: Guard, name: string, tool: Tool): Execute {
  const execute = tool.execute as Execute;
  const isGenerator = Reflect.get(execute, Symbol.toStringTag) === "AsyncGeneratorFunction";
  const refuse = (notRun: NotRunError): never => {
    throw notRun;
  };

  function run(input: unknown, context: AiSdkContext, finish = (output: unknown) => output) {
    const approval = (): Approval => {
      const approved = approvalIn(context, name);
      const isForThis = approved !== undefined && guard.isSame(approved.input, input);
      return isForThis ? { id: guard.nameOf(name, approved.id) } : NOT_GIVEN;
    };
    return guard.run(
      { name, input, context, signal: context?.abortSignal, approval },
      () => finish(execute.call(tool, input, context)),
      refuse,
    );
  }

  async function* stream(input: unknown, context: AiSdkContext): AsyncGenerator<unknown> {
    yield* (await run(input, context)) as AsyncIterable<unknown>;
  }

  // The SDK has to be given a stream or a promise at once, before the tool may be called to show which.
  return isGenerator ? stream : (input, context) => run(input, context, finalOutput);
}

/** As in the SDK, what a promise gives is no stream, though it be iterable, like a page of results. */
async function finalOutput(returned: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (const output of returned as AsyncIterable<unknown>) last = output;
  return last;
}

function asking(guard: Guard, name: string, tool: Tool): Execute {
  const own = tool.needsApproval;
  return async (input, context) =>
    Boolean(typeof own === "function" ? await own.call(tool, input, context) : own) ||
    // The SDK asks again after a yes, and a no here would hide why the call can no longer run.
    approvalIn(context, name) !== undefined ||
    (await guard.question({ name, input, context })) !== undefined;
}

type Part = Readonly<Record<string, unknown>>;

/** As in the SDK, only the last message can answer, and only the first answer counts. */
function approvalIn(
  context: AiSdkContext | undefined,
  name: string,
): { readonly id: unknown; readonly input: unknown } | undefined {
  const { messages = [], toolCallId } = context ?? {};
  const partsOf = (some: typeof messages, role: string, type: string): Part[] =>
    some
      .flatMap((each) => (each.role === role && Array.isArray(each.content) ? each.content : []))
      .filter((part) => part.type === type);
  const answers = partsOf(messages.slice(-1), "tool", "tool-approval-response");
  if (answers.length === 0) return undefined;
  const ofCall = (type: string): Part[] =>
    partsOf(messages, "assistant", type).filter((part) => part.toolCallId === toolCallId);
  const asked = ofCall("tool-approval-request").at(-1);
  const answer = asked && answers.find(({ approvalId }) => approvalId === asked.approvalId);
  const call = ofCall("tool-call").at(-1);
  const isYes = answer?.approved === true && call?.toolName === name;
  return isYes ? { id: answer.approvalId, input: call.input } : undefined;
}
