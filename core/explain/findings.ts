import { canonicalize } from "../json/canonical.ts";
import type { RuleMiss } from "../rules/miss.ts";
import { describeMiss, placeOf } from "../rules/miss.ts";
import type { Cause } from "../scope/miss.ts";
import { isCumulative } from "../token/cumulative.ts";
import type { ExaminedToken } from "../token/examined.ts";
import { type Constraint, delegates, type ToolGrant } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import { describeArgument } from "./describe-argument.ts";
import type { ExplainedRejection } from "./rejections.ts";

type Rule = Cause | "no_invoke" | "no_delegate";

export interface GrantFinding {
  /** For a token that its holder delegated: which token of the chain the grant is in. */
  readonly capability_id?: string;
  readonly index: number;
  readonly server_id: string;
  /** For a grant on a list of tools, the call's own. */
  readonly tool_name: string;
  readonly status: "passed" | "failed" | "not_reached";
  // The rest are set on a grant that failed, where they apply.
  readonly rule?: Rule;
  /** For an `argument_rule`: the one that failed, or `arguments` for the grant's map itself. */
  readonly keyword?: RuleMiss["keyword"];
  /** Whether Chio would have passed the grant. */
  readonly stricter_than_chio?: boolean;
  readonly constraint?: { readonly type: Constraint["type"]; readonly value?: unknown };
  /** A JSON pointer into the arguments, with `…` for a key that may hold a secret. */
  readonly pointer?: string;
  /** The path or the host that was read there. Left out when the string may be something else. */
  readonly read?: string;
  readonly detail?: string;
}

const DETAILS: Readonly<Record<Exclude<Rule, "argument_rule">, string>> = {
  no_invoke: "the grant lacks the invoke operation",
  no_delegate: "the grant lacks the delegate operation, so it does not count for a child",
  zero_invocations: "max_invocations is 0",
  undecidable: "only an authority can decide this constraint",
  no_path: "the call has no path",
  path_outside_prefix: "is read as a path outside the prefix",
  control_character: "has a control character",
  network_path: "does not start with the separators that the prefix allows",
  foreign_separator: "uses another separator than the prefix",
  parent_segment: "has a .. segment",
  path_anchored_elsewhere: "does not start where the prefix does",
  no_host: "the call has no host",
  host_not_allowed: "is read as a host that is not allowed",
  host_unreadable: "should be an address, but has no plain host",
  ambiguous_host: "could be read as another host",
  second_url: "goes on to a second URL",
  glob_too_wide: "a star in a pattern's last two labels matches nothing",
  glob_spans_labels: "fits only if a star spans dots",
  string_too_long: "is too long",
  arguments_too_large: "the arguments are too large",
  member_missing: "lacks the required key and value",
  member_differs: "has another value than the required one",
  member_nested: "the required key and value are not at the top level",
  not_a_list_of_names: "is not a name or a list of names",
  name_not_allowed: "is not on the list",
  no_name: "the call names nobody and nothing on the list",
};

/** One token's part in a match. */
export interface TokenOutcome {
  readonly examined: ExaminedToken;
  /** Whether it is carried by the presented token. */
  readonly isAncestor: boolean;
  readonly matches: readonly number[];
  readonly rejections: readonly ExplainedRejection[];
}

export function findingsOf(
  { examined: { token, matcher }, isAncestor, matches, rejections }: TokenOutcome,
  { server_id: server, tool_name: tool }: ToolCall,
): GrantFinding[] {
  const passed = new Set(matches);
  const rejected = new Map(rejections.map((rejection) => [rejection.grantIndex, rejection]));
  return matcher.applying(server, tool).map((index): GrantFinding => {
    const grant = token.scope.grants?.[index] as ToolGrant;
    const which = {
      ...((isAncestor || token.parent) && { capability_id: token.id }),
      index,
      server_id: grant.server_id,
      tool_name: typeof grant.tool_name === "string" ? grant.tool_name : tool,
    };
    const rejection = rejected.get(index);
    if (rejection !== undefined) return { ...which, status: "failed", ...failureOf(rejection) };
    const rule = lackedOperation(grant, isAncestor);
    if (rule !== undefined) return { ...which, status: "failed", rule, detail: DETAILS[rule] };
    return { ...which, status: passed.has(index) ? "passed" : "not_reached" };
  });
}

export function lackedOperation(
  grant: ToolGrant,
  isAncestor: boolean,
): "no_invoke" | "no_delegate" | undefined {
  if (!grant.operations.includes("invoke")) return "no_invoke";
  return isAncestor && !delegates(grant) ? "no_delegate" : undefined;
}

function failureOf({
  constraint,
  isAddedRule,
  miss: { cause, rules },
  argument,
}: ExplainedRejection): Partial<GrantFinding> {
  if (cause === "argument_rule") {
    const first = rules?.[0] as RuleMiss;
    const { pointer } = describeArgument({ place: placeOf(first) }, undefined);
    return { rule: cause, keyword: first.keyword, pointer, detail: describeMiss(first) };
  }
  const subject = argument?.pointer || (argument || cause === "member_missing" ? "the call" : "");
  return {
    rule: cause,
    stricter_than_chio: isAddedRule,
    ...(constraint && { constraint: withoutSignature(constraint) }),
    ...(argument && { pointer: argument.pointer }),
    ...(argument?.read !== undefined && { read: argument.read }),
    detail: `${subject} ${DETAILS[cause]}`.trim(),
  };
}

function withoutSignature(constraint: Constraint): GrantFinding["constraint"] {
  const value = isCumulative(constraint)
    ? { ...constraint.value, cumulative_approval_root_binding: undefined }
    : constraint.value;
  return JSON.parse(canonicalize({ type: constraint.type, value }));
}
