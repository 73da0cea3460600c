import { canonicalize } from "../json/canonical.ts";
import { namesTool } from "../scope/match.ts";
import type { Cause } from "../scope/miss.ts";
import { isCumulative } from "../token/cumulative.ts";
import type { Constraint, Scope } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import type { ExplainedRejection } from "./rejections.ts";

export interface GrantFinding {
  readonly index: number;
  readonly server_id: string;
  readonly tool_name: string;
  readonly status: "passed" | "failed" | "not_reached";
  // The rest are set on a grant that failed, where they apply.
  readonly rule?: Cause | "no_invoke";
  /** Whether Chio would have passed the grant. */
  readonly stricter_than_chio?: boolean;
  readonly constraint?: { readonly type: Constraint["type"]; readonly value?: unknown };
  /** A JSON pointer into the arguments, with `…` for a key that may hold a secret. */
  readonly pointer?: string;
  /** The path or the host that was read there. Left out when the string may be something else. */
  readonly read?: string;
  readonly detail?: string;
}

const DETAILS: Readonly<Record<Cause | "no_invoke", string>> = {
  no_invoke: "the grant lacks the invoke operation",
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

export function findingsOf(
  scope: Scope,
  call: ToolCall,
  matches: readonly number[],
  rejections: readonly ExplainedRejection[],
): GrantFinding[] {
  const passed = new Set(matches);
  const rejected = new Map(rejections.map((rejection) => [rejection.grantIndex, rejection]));
  return (scope.grants ?? []).flatMap((grant, index): GrantFinding[] => {
    if (!namesTool(grant, call.server_id, call.tool_name)) return [];
    const which = { index, server_id: grant.server_id, tool_name: grant.tool_name };
    const rejection = rejected.get(index);
    if (rejection !== undefined) return [{ ...which, status: "failed", ...failureOf(rejection) }];
    if (!grant.operations.includes("invoke"))
      return [{ ...which, status: "failed", rule: "no_invoke", detail: DETAILS.no_invoke }];
    return [{ ...which, status: passed.has(index) ? "passed" : "not_reached" }];
  });
}

function failureOf({
  constraint,
  isAddedRule,
  miss: { cause },
  argument,
}: ExplainedRejection): Partial<GrantFinding> {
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
