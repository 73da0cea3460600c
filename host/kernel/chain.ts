// The verdict's `chain`. It is plain JSON, and shares no object with the cached token.

import type { Evaluation, Money, Relative, ToolGrant, U64, VerifiedCapability } from "#core";

interface Cost {
  readonly units: number;
  readonly currency: string;
}

/** A grant's place in its token, with the limits that it sets. */
export interface ChainGrant {
  readonly index: number;
  readonly max_invocations?: number;
  readonly max_cost_per_invocation?: Cost;
  readonly max_total_cost?: Cost;
  readonly dpop_required?: true;
}

/** One token of a lineage. What the presented tokens do not show is `null`. */
export interface ChainEntry {
  readonly capability_id: string;
  readonly subject_hex: string;
  readonly expires_at: number | null;
  /** Its best grant for the call. */
  readonly grant: ChainGrant | null;
}

type Limits = Omit<ToolGrant, "server_id" | "tool_name">;

export function chainOf(
  { ancestors, descendants }: Evaluation,
  token: VerifiedCapability,
  index: number | undefined,
  terms: Limits | undefined,
): ChainEntry[] {
  const own = {
    capability_id: token.id,
    subject_hex: token.subject_hex,
    expires_at: asNumber(token.expires_at),
    grant: index === undefined || terms === undefined ? null : grantOf(index, terms),
  };
  // Most tokens have none, and a spread is slow even then.
  if (ancestors.length + descendants.length === 0) return [own];
  return [...ancestors.map(entryOf), own, ...descendants.map(entryOf)];
}

function entryOf({ id, subject, expires_at, grant }: Relative): ChainEntry {
  return {
    capability_id: id,
    subject_hex: subject,
    expires_at: expires_at === undefined ? null : asNumber(expires_at),
    grant: grant === undefined ? null : grantOf(grant.index, grant.terms),
  };
}

function grantOf(index: number, terms: Limits): ChainGrant {
  const { max_invocations, max_cost_per_invocation: each, max_total_cost: total } = terms;
  const grant: { -readonly [Name in keyof ChainGrant]: ChainGrant[Name] } = { index };
  if (max_invocations !== undefined) grant.max_invocations = max_invocations;
  if (each !== undefined) grant.max_cost_per_invocation = costOf(each);
  if (total !== undefined) grant.max_total_cost = costOf(total);
  if (terms.dpop_required === true) grant.dpop_required = true;
  return grant;
}

function costOf({ units, currency }: Money): Cost {
  return { units: asNumber(units), currency };
}

/** `JSON.stringify` refuses a `bigint`, and rounding one could raise a limit. */
function asNumber(value: U64): number {
  return typeof value === "bigint" ? Number.MAX_SAFE_INTEGER : value;
}
