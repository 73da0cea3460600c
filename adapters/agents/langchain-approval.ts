// Asks by LangGraph's `interrupt`, in the form of LangChain's own approval of a single call.

import { isPlainObject, type ToolCall } from "#core";
import { NOT_GIVEN, notApproved, TOO_LONG } from "../../host/gate/mcp/elicitation.ts";
import { questionText } from "../../host/gate/mcp/question-text.ts";
import type { Approval, Guard } from "./guard.ts";

export interface Config {
  readonly signal?: AbortSignal;
  readonly toolCall?: { readonly id?: string; readonly name?: string; readonly args?: unknown };
  readonly interrupt?: (value: unknown) => unknown;
  readonly configurable?: {
    readonly thread_id?: unknown;
    readonly checkpoint_ns?: string;
    readonly __pregel_scratchpad?: {
      readonly currentTaskInput?: TaskInput;
      /** The answers that the graph was resumed with: by an interrupt's id, and by none. */
      readonly resume?: readonly unknown[];
      readonly nullResume?: unknown;
    };
  };
}

interface TaskInput {
  readonly lg_tool_call?: { readonly id?: string };
  readonly messages?: readonly { readonly tool_calls?: readonly { readonly id?: string }[] }[];
}

export interface Answer {
  /** Unset outside a graph, where nobody can be asked. */
  readonly approval?: Approval;
  /** The person's arguments, in place of the model's. The approval is for these. */
  readonly edited?: object;
}

const NO_CHECKPOINTER = notApproved("and the graph has no checkpointer, so it cannot pause to ask");
const UNNAMED = notApproved("and the answer has no tool_call_id, so it may be for another call");

export function isInterrupt(error: unknown): boolean {
  return Object(error).name === "GraphInterrupt";
}

/** @throws LangGraph's interrupt, until the graph is resumed with an answer. */
export function askByInterrupt(guard: Guard, call: ToolCall, config: Config | undefined): Answer {
  const { interrupt, toolCall } = config ?? {};
  if (interrupt === undefined) return {};
  const description = questionText(call);
  if (description === undefined) return { approval: TOO_LONG };
  const name = call.tool_name;
  // A checkpointer cannot keep a bigint.
  const args = JSON.parse(
    JSON.stringify(call.arguments, (_, value) => (typeof value === "bigint" ? `${value}` : value)),
  );
  // A call that the application makes has no id, or inherits that of the tool which makes it.
  const tool_call_id = (toolCall?.name === name && toolCall.id) || guard.nameOf(name, args);

  let answer: Readonly<Record<string, unknown>>;
  try {
    // LangGraph hands out a node's answers in order, whichever call they were meant for.
    do answer = Object(interrupt({ type: "tool_approval", tool_call_id, name, args, description }));
    while ((answer.tool_call_id ?? tool_call_id) !== tool_call_id);
  } catch (error) {
    if (Object(error).lc_error_code === "MISSING_CHECKPOINTER")
      return { approval: NO_CHECKPOINTER };
    throw error;
  }

  return readAnswer(guard, { name, tool_call_id }, answer, config);
}

/** A renewed token may no longer ask, but what the person has said of this call still holds. */
export function lateAnswer(guard: Guard, name: string, config: Config | undefined): Answer {
  const { resume = [], nullResume } = config?.configurable?.__pregel_scratchpad ?? {};
  const tool_call_id = config?.toolCall?.id;
  if (tool_call_id === undefined || config?.toolCall?.name !== name) return {};
  const answer = [...resume, nullResume]
    .map((each) => Object(each))
    .find((each) => each.tool_call_id === tool_call_id && /^(edit|reject)$/.test(each.type));
  return answer ? readAnswer(guard, { name, tool_call_id }, answer, config) : {};
}

function readAnswer(
  guard: Guard,
  { name, tool_call_id }: { readonly name: string; readonly tool_call_id: string },
  answer: Readonly<Record<string, unknown>>,
  { configurable }: Config = {},
): Answer {
  const { type, message, edited_action: action } = answer;
  const edited = type === "edit" && isPlainObject(action) && action.name === name && action.args;
  if (type !== "approve" && !isPlainObject(edited))
    return { approval: typeof message === "string" ? refusedWith(message) : NOT_GIVEN };
  const task = configurable?.__pregel_scratchpad?.currentTaskInput;
  if (answer.tool_call_id !== tool_call_id && !isOnlyCall(task, tool_call_id))
    return { approval: UNNAMED };
  // The namespace names this run of this node.
  const approval = { id: guard.nameOf(name, tool_call_id, configurable?.checkpoint_ns ?? null) };
  return edited ? { approval, edited } : { approval };
}

function refusedWith(message: string): Approval {
  return notApproved(`which was not given: ${JSON.stringify(message)}`);
}

/** `createAgent` gives each call a task of its own. A `ToolNode` may run several in one. */
export function isOnlyCall(task: TaskInput | undefined, id: string): boolean {
  const calls = task?.lg_tool_call ? [task.lg_tool_call] : task?.messages?.at(-1)?.tool_calls;
  return calls?.length === 1 && calls[0]?.id === id;
}
