import { InputError, type ToolCall } from "#core";
import type { TokenInput } from "./token-text.ts";

/** A tool call, with the tokens that are presented beside its own. */
export interface Call extends ToolCall {
  /** For a delegated token: the token that it was delegated from. */
  readonly parent?: TokenInput | undefined;
  /** For a chain of several links under a negotiated budget feature: the token at its start. */
  readonly root?: TokenInput | undefined;
}

type Members = Readonly<Record<string, unknown>>;

/** Reads each member once, so that the call cannot change under the check. @throws {InputError} */
export function readCall(call: unknown): Call {
  if (typeof call !== "object" || call === null) {
    throw new InputError("expected an object with server_id, tool_name and arguments");
  }
  const members = call as Members;
  const { server_id, tool_name, arguments: args, request_id, agent_id, parent, root } = members;
  if (typeof server_id !== "string") throw new InputError("server_id must be a string");
  if (typeof tool_name !== "string") throw new InputError("tool_name must be a string");
  // A default would let `args` or `params`, written by mistake, go unchecked.
  if (args === undefined) throw new InputError("arguments is missing; give {} when there are none");
  // And this mistake would quietly skip the subject check.
  if (members.agentId !== undefined) throw new InputError("agentId is spelt agent_id");
  return {
    server_id,
    tool_name,
    arguments: args,
    request_id: optionalText(request_id, "request_id"),
    agent_id: optionalText(agent_id, "agent_id"),
    parent: parent as TokenInput | undefined,
    root: root as TokenInput | undefined,
  };
}

function optionalText(value: unknown, name: string): string | undefined {
  if (value === undefined || (typeof value === "string" && value.isWellFormed())) return value;
  throw new InputError(`${name} must be a string`);
}

/**
 * The first of Chio's five approval extensions that a request carries. Only an authority can
 * authenticate one, and ignoring it would let the sender believe that it had counted.
 */
export function approvalExtensionIn(request: object): string | undefined {
  // Written out: a lookup by a computed name slows every check.
  const {
    governed_intent,
    approval_token,
    approval_tokens,
    threshold_approval_proposal,
    supplemental_authorization,
  } = request as Members;
  if (isSet(governed_intent)) return "governed_intent";
  if (isSet(approval_token)) return "approval_token";
  if (isSet(threshold_approval_proposal)) return "threshold_approval_proposal";
  if (isSet(supplemental_authorization)) return "supplemental_authorization";
  const isEmpty =
    approval_tokens === undefined ||
    (Array.isArray(approval_tokens) && approval_tokens.length === 0);
  return isEmpty ? undefined : "approval_tokens";
}

export function isSet(value: unknown): boolean {
  return value !== undefined && value !== null;
}
