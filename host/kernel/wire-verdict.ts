// The one projection of the core's answer onto what adapters say. No other code builds a verdict.

import {
  type AllowEvaluation,
  type Denial,
  type DenyCode,
  type DenyEvaluation,
  denyAt,
  type Evaluation,
  type Relative,
  type ToolGrant,
  Verdict,
} from "#core";
import { type ChainEntry, chainOf } from "./chain.ts";

/** Limits that a grant can set and that only an authority with state can enforce. */
export const GRANT_LIMITS = [
  "max_invocations",
  "max_cost_per_invocation",
  "max_total_cost",
  "dpop_required",
] as const;
export type GrantLimit = (typeof GRANT_LIMITS)[number];

/** A call that lists one of these runs only under an authority that says that it checks it. */
export const MUST_BE_ENFORCED = [...GRANT_LIMITS, "approval", "possession_required"] as const;
export type MustBeEnforced = (typeof MUST_BE_ENFORCED)[number];

export type Unenforced = "revocation" | "possession" | "sibling_shares" | MustBeEnforced;

/**
 * The token covers the call. That authorizes nothing: an authority has still to say yes. If holders
 * delegated the token, the members up to `evaluated_at` describe its root, and `chain` has the rest.
 */
export interface PendingVerdict {
  readonly verdict: "pending_approval";
  /** For diagnosis only. Never gate on it. */
  readonly capability_verdict: "allow";
  readonly reason: string;
  readonly authorized: false;
  readonly authorization_basis: "capability_only";
  readonly guards_evaluated: false;
  /** -1 where a gate asks its authority about an MCP message that calls no tool. */
  readonly matched_grant_index: number;
  readonly subject_hex: string;
  readonly issuer_hex: string;
  readonly capability_id: string;
  readonly evaluated_at: number;
  readonly code: "capability_only";
  /** What the authority has still to check. */
  readonly unenforced: readonly Unenforced[];
  /** The token's lineage: its root first, and itself last. Revocation goes by all of these. */
  readonly chain: readonly ChainEntry[];
}

/** The token's members are `null` until it has verified. */
export interface DenyVerdict {
  readonly verdict: "deny";
  readonly capability_verdict: "deny";
  readonly reason: string;
  readonly authorized: false;
  readonly authorization_basis: "denied";
  readonly guards_evaluated: false;
  readonly matched_grant_index: number | null;
  readonly subject_hex: string | null;
  readonly issuer_hex: string | null;
  readonly capability_id: string | null;
  readonly evaluated_at: number | null;
  readonly code: DenyCode;
  readonly unenforced: readonly [];
  /** Empty until the token has verified. */
  readonly chain: readonly ChainEntry[];
}

/** There is no member for `verdict: "allow"` or `authorized: true`, so neither can be written. */
export type WireVerdict = PendingVerdict | DenyVerdict;

export function toWireVerdict(evaluation: Evaluation): WireVerdict {
  return evaluation.verdict === Verdict.Allow ? pending(evaluation) : refused(evaluation);
}

/** For a call that was stopped before its token was verified. */
export function denyVerdict(denial: Denial): DenyVerdict {
  return refused(denyAt("verify", denial));
}

function pending(allowed: AllowEvaluation): PendingVerdict {
  const { verified, matched_grant_index } = allowed;
  const grant = verified.scope.grants?.[matched_grant_index];
  return {
    verdict: "pending_approval",
    capability_verdict: "allow",
    reason:
      "capability-only browser evaluation requires a mediated prevent receipt before execution",
    authorized: false,
    authorization_basis: "capability_only",
    guards_evaluated: false,
    matched_grant_index,
    subject_hex: verified.subject_hex,
    issuer_hex: verified.issuer_hex,
    capability_id: verified.id,
    evaluated_at: verified.evaluated_at,
    code: "capability_only",
    unenforced: unenforcedFor(grant, allowed),
    chain: chainOf(allowed, verified, matched_grant_index, grant),
  };
}

function refused(denied: DenyEvaluation): DenyVerdict {
  const { code, reason, verified, matched_grant_index } = denied;
  const grant = verified?.scope.grants?.[matched_grant_index ?? -1];
  return {
    verdict: "deny",
    capability_verdict: "deny",
    reason,
    authorized: false,
    authorization_basis: "denied",
    guards_evaluated: false,
    matched_grant_index: matched_grant_index ?? null,
    subject_hex: verified?.subject_hex ?? null,
    issuer_hex: verified?.issuer_hex ?? null,
    capability_id: verified?.id ?? null,
    evaluated_at: verified?.evaluated_at ?? null,
    code,
    unenforced: [],
    chain: verified ? chainOf(denied, verified, matched_grant_index, grant) : [],
  };
}

function unenforcedFor(
  own: ToolGrant | undefined,
  { delegated, delegable, descendants }: AllowEvaluation,
): Unenforced[] {
  const grant = descendants.length === 0 ? own : termsOfAll(own, descendants);
  const unenforced: Unenforced[] = ["revocation", "possession"];
  // `GRANT_LIMITS`, written out: a lookup by a computed name slows every pass.
  if (grant?.max_invocations !== undefined) unenforced.push("max_invocations");
  if (grant?.max_cost_per_invocation !== undefined) unenforced.push("max_cost_per_invocation");
  if (grant?.max_total_cost !== undefined) unenforced.push("max_total_cost");
  if (grant?.dpop_required === true) unenforced.push("dpop_required");
  if (delegated) unenforced.push("sibling_shares");
  if (grant?.ask === true) unenforced.push("approval");
  if (delegable) unenforced.push("possession_required");
  return unenforced;
}

/** Has each term that the best grant of any token in the chain sets. */
function termsOfAll(
  root: ToolGrant | undefined,
  descendants: readonly Relative[],
): Partial<ToolGrant> {
  const grants = [root, ...descendants.map(({ grant }) => grant?.terms)];
  // A child's `dpop_required: false` must not hide its parent's `true`.
  const dpop_required = grants.some((grant) => grant?.dpop_required === true);
  return Object.assign({}, ...grants, { dpop_required });
}
