// The subject, and the grants that cover the call as far as the core can tell.

import {
  type Constraint,
  deny,
  denyThrown,
  type ExaminedToken,
  type GrantRejection,
  type MatchOptions,
  matchesFromRoot,
  outOfScope,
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
  /** The token of the chain that has the grant. */
  readonly examined: ExaminedToken;
  readonly index: number;
  readonly grant: ToolGrant;
}

export function checkSubject({ token }: ExaminedToken, agent: string): void {
  if (agent === token.subject) return;
  const detail = `${agent} does not match capability subject ${token.subject}`;
  throw new CheckFailed("subject", deny("subject_mismatch", detail).reason);
}

/** For each token that the presented one carries, and then for itself: at least one, best first. */
export function matchingGrants(
  [{ examined: presented }, ...ancestors]: Lineage,
  call: ToolCall,
  options: MatchOptions,
): MatchedGrant[][] {
  const matches = enforceableMatches(presented, call, options);
  // An ancestor's grant that the child left behind may have stopped this very call.
  for (const ancestor of ancestors) enforceableMatches(ancestor.examined, call, options);
  return matches.map(({ examined, grants, match }) => {
    if (match.matches.length === 0) throw notInScope(grants, match, call);
    return match.matches.map((index) => ({ examined, index, grant: grants[index] as ToolGrant }));
  });
}

/** Root first. */
function enforceableMatches(presented: ExaminedToken, call: ToolCall, options: MatchOptions) {
  let whole: ScopeMatch;
  try {
    whole = presented.matcher.matchDecidable(call, options);
  } catch (error) {
    throw new CheckFailed("parameter_constraints", denyThrown(error, "call").reason);
  }
  return matchesFromRoot(whole).map((match, depth) => {
    const examined = presented.lineage[depth] as ExaminedToken;
    const grants = examined.token.scope.grants ?? [];
    refuseUnenforceable(grants, match);
    return { examined, grants, match };
  });
}

/** As in the core, a constraint counts once it is reached, even if a later one fails the grant. */
function refuseUnenforceable(grants: readonly ToolGrant[], match: ScopeMatch): void {
  const constraintsOf = (index: number) => grants[index]?.constraints ?? [];
  for (const { type, value } of [
    ...match.matches.flatMap(constraintsOf),
    ...match.rejections.flatMap((each) => reached(constraintsOf(each.grantIndex), each)),
  ]) {
    if (UNENFORCEABLE.has(type)) throw cannotEnforce(type);
    if (type === "custom" && RESERVED_KEYS.has(value[0])) throw cannotEnforce(value[0]);
  }
}

/** A grant's argument rules come before its constraints, and the added rules after them. */
function reached(
  all: readonly Constraint[],
  { constraint, isAddedRule }: GrantRejection,
): readonly Constraint[] {
  if (isAddedRule) return all;
  return constraint ? all.slice(0, all.indexOf(constraint) + 1) : [];
}

/** What the rules add may name a member that the caller chose, so it is redacted as a quotation. */
function notInScope(grants: readonly ToolGrant[], match: ScopeMatch, call: ToolCall): CheckFailed {
  const ownWords = outOfScope(call, { ...match, rejections: [] }).reason;
  const quotation = outOfScope(call, match).reason.slice(ownWords.length);
  return new CheckFailed(failedCheck(grants, match, call), ownWords, { quotation });
}

function failedCheck(grants: readonly ToolGrant[], match: ScopeMatch, call: ToolCall): CheckName {
  // Only a grant that applies to the tool is ever rejected.
  if (match.rejections.length > 0) return "parameter_constraints";
  const isOnServer = ({ server_id, operations }: ToolGrant): boolean =>
    operations.includes("invoke") && [call.server_id, "*"].includes(server_id);
  return grants.some(isOnServer) ? "operation_allowlist" : "allowlist";
}
