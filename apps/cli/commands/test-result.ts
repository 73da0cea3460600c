// Whether one test holds. Almost any slip in a call gets it denied, so a deny is not taken on trust.

import { isPlainObject, quoteName, type Scope, type ToolGrant, toolsOf } from "#core";
import { isSlipFor } from "../../../host/issuing/index.ts";
import type { Call, WireVerdict } from "../../../host/public.ts";
import type { CallLine } from "../calls-file.ts";
import { type Expectation, isExpected, type Outcome, outcomeOf } from "../outcome.ts";

export interface TestResult {
  readonly holds: boolean;
  readonly expect: Expectation;
  readonly outcome: Outcome;
  /** The deny's reason, or the entry that covers the call. */
  readonly why: string;
  /** What suggests that an expected deny has another cause than the one that its author meant. */
  readonly doubt?: string | undefined;
}

/** @param isJoined Whether entries were joined in the token, so that a grant is no one entry. */
export function judge(
  { call, expect = "pending_approval" }: CallLine,
  verdict: WireVerdict,
  { grants = [] }: Scope,
  isJoined: boolean,
): TestResult {
  const outcome = outcomeOf(verdict);
  const why =
    verdict.verdict === "deny"
      ? verdict.reason
      : coveredBy(call, isJoined ? undefined : verdict.matched_grant_index, grants, outcome);
  const result = { holds: isExpected(outcome, expect), expect, outcome, why };
  if (!result.holds || outcome !== "deny") return result;
  const flaw = verdict.code === "out_of_scope" ? flawIn(call, grants) : why;
  return { ...result, holds: flaw === undefined, doubt: flaw ?? doubtAbout(call, grants) };
}

function coveredBy(
  { server_id: server }: Call,
  index: number | undefined,
  grants: readonly ToolGrant[],
  outcome: Outcome,
): string {
  const first = grants.findIndex(({ server_id }) => server_id === server);
  const entry = index === undefined ? "an entry" : `entry ${index - first + 1}`;
  return `${entry} of ${quoteName(server)} covers the call, and ${outcome === "ask" ? "has" : "has no"} ask`;
}

/** What no test can have meant. */
function flawIn(
  { server_id, arguments: args }: Call,
  grants: readonly ToolGrant[],
): string | undefined {
  if (!isPlainObject(args)) return "arguments must be an object, with a value for each name";
  const meant = meantFor(
    server_id,
    grants.map((grant) => grant.server_id),
  );
  // `db2` beside `db1` is another server, and no slip.
  const withoutDigits = (name: string): string => name.replace(/\d/g, "0");
  return meant !== undefined && withoutDigits(meant) !== withoutDigits(server_id)
    ? `the policy has no server ${quoteName(server_id)}; write ${quoteName(meant)}`
    : undefined;
}

/** What a test may have meant, as when `set_user` is tried on a policy that grants `get_user`. */
function doubtAbout(call: Call, grants: readonly ToolGrant[]): string | undefined {
  const onServer = grants.filter(({ server_id }) => server_id === call.server_id);
  if (onServer.length === 0)
    return `only because the policy has no server ${quoteName(call.server_id)}`;
  const tool = meantFor(call.tool_name, onServer.flatMap(toolsOf));
  if (tool !== undefined)
    return `the policy names ${quoteName(tool)}, and not ${quoteName(call.tool_name)}`;
  const listed = onServer
    .filter((grant) => toolsOf(grant).includes(call.tool_name))
    .flatMap((grant) => Object.keys(grant.arguments ?? {}));
  for (const given of Object.keys(call.arguments as object)) {
    const argument = meantFor(given, listed);
    if (argument !== undefined)
      return `the policy names the argument ${quoteName(argument)}, and not ${quoteName(given)}`;
  }
  return undefined;
}

function meantFor(name: string, known: readonly string[]): string | undefined {
  return known.includes(name) ? undefined : known.find((each) => isSlipFor(name, each));
}
