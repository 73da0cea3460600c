// The subject, and the grants that cover the call as far as the core can tell.

import {
  type Constraint,
  deny,
  denyThrown,
  type ExaminedToken,
  type MatchOptions,
  namesTool,
  type ScopeMatch,
  type ToolCall,
  type ToolGrant,
} from "#core";
import { CheckFailed, type CheckName, cannotEnforce } from "./checks.ts";
import type { Lineage } from "./lineage.ts";

/** These take an attestation verifier or a SQL parser, and the shell has neither. */
const UNENFORCEABLE: ReadonlySet<string> = new Set([
  "minimum_runtime_assurance",
  "minimum_autonomy_tier",
  "table_allowlist",
  "column_denylist",
  "operation_class",
  "max_rows_returned",
]);

/** Chio gives these `custom` keys a meaning of their own, which a matching argument does not meet. */
const RESERVED_KEYS: ReadonlySet<string> = new Set([
  "output_digest_sha256",
  "require_finding_purchase",
]);

export interface MatchedGrant {
  readonly index: number;
  readonly grant: ToolGrant;
}

export function checkSubject({ token }: ExaminedToken, agent: string): void {
  if (agent === token.subject) return;
  const detail = `${agent} does not match capability subject ${token.subject}`;
  throw new CheckFailed("subject", deny("subject_mismatch", detail).reason);
}

/** Best first, and at least one. */
export function matchingGrants(
  [{ examined }, ...ancestors]: Lineage,
  call: ToolCall,
  options: MatchOptions,
): MatchedGrant[] {
  const grants = examined.token.scope.grants ?? [];
  const { matches } = enforceableMatch(examined, call, options);
  // An ancestor's grant that the child left behind may have stopped this very call.
  for (const ancestor of ancestors) enforceableMatch(ancestor.examined, call, options);
  if (matches.length > 0)
    return matches.map((index) => ({ index, grant: grants[index] as ToolGrant }));
  const detail = `${call.tool_name} on server ${call.server_id} is not in capability scope`;
  throw new CheckFailed(failedCheck(grants, call), deny("out_of_scope", detail).reason);
}

function enforceableMatch(
  examined: ExaminedToken,
  call: ToolCall,
  options: MatchOptions,
): ScopeMatch {
  let match: ScopeMatch;
  try {
    match = examined.matcher.matchDecidable(call, options);
  } catch (error) {
    throw new CheckFailed("parameter_constraints", denyThrown(error, "call").reason);
  }
  // As in the core, a constraint counts once it is reached, even if a later one fails the grant.
  const reached = (index: number, failed?: Constraint): readonly Constraint[] => {
    const all = examined.token.scope.grants?.[index]?.constraints ?? [];
    return failed ? all.slice(0, all.indexOf(failed) + 1) : all;
  };
  for (const { type, value } of [
    ...match.matches.flatMap((index) => reached(index)),
    ...match.rejections.flatMap(({ grantIndex, constraint, isAddedRule }) =>
      reached(grantIndex, isAddedRule ? undefined : constraint),
    ),
  ]) {
    if (UNENFORCEABLE.has(type)) throw cannotEnforce(type);
    if (type === "custom" && RESERVED_KEYS.has(value[0])) throw cannotEnforce(value[0]);
  }
  return match;
}

function failedCheck(grants: readonly ToolGrant[], { server_id, tool_name }: ToolCall): CheckName {
  const invocable = grants.filter(({ operations }) => operations.includes("invoke"));
  if (!invocable.some((grant) => [server_id, "*"].includes(grant.server_id))) return "allowlist";
  return invocable.some((grant) => namesTool(grant, server_id, tool_name))
    ? "parameter_constraints"
    : "operation_allowlist";
}
