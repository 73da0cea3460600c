// What the model is told of a deny, and the person of a question. Neither has ever seen a token.

import {
  CAPGATE_SCHEMA,
  type Miss,
  matchScope,
  quoteName,
  type Scope,
  ScopeMatcher,
  shorten,
  type ToolGrant,
  wordsOfCommand,
} from "#core";
import type { LocalCaller } from "../../../host/gate/caller.ts";
import { NOT_RUN, notRunText } from "../../../host/gate/mcp/not-run.ts";
import type { Stopped } from "../../../host/gate/outcome.ts";
import type { Call } from "../../../host/kernel/call.ts";
import { visible } from "../../../host/kernel/display-text.ts";
import type { Members } from "./event.ts";
import { grantsOn } from "./names.ts";

type RuleMiss = NonNullable<Miss["rules"]>[number];

const LONGEST_DEMAND = 160;

export function whyStopped(stopped: Stopped, caller: LocalCaller, call: Call, policy: Scope) {
  const lack = stopped.verdict.code === "out_of_scope" ? lackIn(policy, call) : undefined;
  if (lack)
    return `${NOT_RUN}this call is not in capability scope. ${visible(lack)}. Tell the user, rather than trying another way.`;
  const why = notRunText(stopped, caller, call, "the policy");
  // The hook has no log in which the person could find the cause.
  return stopped.refusal?.detail ? `${why} (${ofThePolicy(stopped.refusal.detail)})` : why;
}

/** For a message of the store or the signer, to which the policy is a token. */
export function ofThePolicy(message: string): string {
  return message.replace(/\b(?:the|this|a) token\b/g, "the policy");
}

/** `undefined` if some entry is for the call's tool. */
function lackIn(policy: Scope, call: Call): string | undefined {
  const { server_id, tool_name } = call;
  const { grants = [] } = policy;
  if (new ScopeMatcher(policy, CAPGATE_SCHEMA).applying(server_id, tool_name).length > 0)
    return undefined;
  const [server, tool] = [quoteName(server_id), quoteName(tool_name)];
  if (!grants.some((grant) => grant.server_id === server_id))
    return `The policy does not list the server ${server}`;
  return grantsOn(call, grants).length > 0
    ? `The name ${tool} is too like one that the policy lists to fall to "*"`
    : `The policy does not list the tool ${tool} of the server ${server}`;
}

/** The nearest rule that the call missed, among the entries that do not ask. */
export function whyAsked(call: Call, grants: readonly ToolGrant[]): string {
  const [nearest] = matchScope({ grants }, call)
    .rejections.flatMap(({ miss: { asks, rules = [] } }) => (asks ? [] : rules))
    .sort((one, other) => other.progress - one.progress);
  return nearest ? missText(nearest, call) : "the policy's entry for this call has ask: true";
}

/** The agent wrote the arguments, so no value is repeated, and only a plain name. */
function missText({ keyword, path: [first], demand }: RuleMiss, call: Call): string {
  const name = /^[\w-]{1,40}$/.test(`${first}`) ? quoteName(`${first}`) : "an argument";
  if (keyword === "arguments") return `the policy has no rule for ${name} as it is written`;
  if (keyword === "flags") return "the command has a flag that the policy does not list for it";
  if (keyword !== "command")
    return `to pass, ${name} must be ${visible(shorten(demand(), LONGEST_DEMAND))}`;
  return wordsOfCommand((call.arguments as Members)[`${first}`])
    ? "the policy does not list this command"
    : "the command has a list, a pipe, a redirection, a variable, a glob or another of the shell's signs";
}
