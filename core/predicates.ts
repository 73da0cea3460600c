// Pure decisions for an authority that holds the state. Evaluation consults none of them.

import { type GuardStep, guardStepAllows } from "./guard.ts";
import { type U64, u64 } from "./json/shape.ts";
import { MAX_U64 } from "./json/value.ts";

/** Throws on a negative number, a fraction or NaN, any of which could turn a comparison around. */
function exact(value: U64): bigint {
  return BigInt(u64(value));
}

export function revocationSnapshotDenies(
  isTokenRevoked: boolean,
  isAncestorRevoked: boolean,
): boolean {
  return isTokenRevoked || isAncestorRevoked;
}

export function dpopAdmits(dpop: {
  readonly isRequired: boolean;
  readonly isPresent: boolean;
  readonly isValid: boolean;
  readonly isNonceFresh: boolean;
}): boolean {
  return dpop.isRequired === false || (dpop.isPresent && dpop.isValid && dpop.isNonceFresh);
}

/** All in seconds. Exact sums decide as saturating ones do, since no operand passes 2^64 - 1. */
export function dpopFreshnessValid(time: {
  readonly now: U64;
  readonly issuedAt: U64;
  readonly ttl: U64;
  readonly skew: U64;
}): boolean {
  const now = exact(time.now);
  const issuedAt = exact(time.issuedAt);
  return issuedAt <= now + exact(time.skew) && now <= issuedAt + exact(time.ttl);
}

export function nonceAdmits(isAlreadyLive: boolean): boolean {
  return isAlreadyLive === false;
}

export interface BudgetAmount {
  readonly invocations: U64;
  readonly units: U64;
}

export function budgetPrecheck(remaining: BudgetAmount, cost: BudgetAmount): boolean {
  return (
    exact(cost.invocations) <= exact(remaining.invocations) &&
    exact(cost.units) <= exact(remaining.units)
  );
}

export function budgetCommit(
  remaining: BudgetAmount,
  cost: BudgetAmount,
): { readonly accepted: boolean; readonly remaining: BudgetAmount } {
  if (!budgetPrecheck(remaining, cost)) return { accepted: false, remaining };
  const invocations = u64(exact(remaining.invocations) - exact(cost.invocations));
  const units = u64(exact(remaining.units) - exact(cost.units));
  return { accepted: true, remaining: { invocations, units } };
}

export function budgetIncrementAdmits(count: U64, maxInvocations: U64 | undefined): boolean {
  return maxInvocations === undefined || exact(count) < exact(maxInvocations);
}

/** @throws {RangeError} when there is a total cap and the new total is past 64 bits. */
export function budgetChargeAdmits(charge: {
  readonly count: U64;
  readonly committed: U64;
  readonly cost: U64;
  readonly maxInvocations?: U64 | undefined;
  readonly maxCostPerInvocation?: U64 | undefined;
  readonly maxTotalCost?: U64 | undefined;
}): boolean {
  const { maxCostPerInvocation, maxTotalCost } = charge;
  const cost = exact(charge.cost);
  const total = exact(charge.committed) + cost;
  if (maxTotalCost !== undefined && total > MAX_U64) throw new RangeError("total cost overflow");
  return (
    budgetIncrementAdmits(charge.count, charge.maxInvocations) &&
    (maxCostPerInvocation === undefined || cost <= exact(maxCostPerInvocation)) &&
    (maxTotalCost === undefined || total <= exact(maxTotalCost))
  );
}

export function guardPipelineAllows(isCoreAllowed: boolean, steps: readonly GuardStep[]): boolean {
  return isCoreAllowed && steps.every(guardStepAllows);
}

/** Whether a receipt speaks of this decision: each member says that its field matches. */
export function receiptFieldsCoupled(matches: {
  readonly capability: boolean;
  readonly request: boolean;
  readonly verdict: boolean;
  readonly policyHash: boolean;
  readonly evidenceClass: boolean;
}): boolean {
  return (
    matches.capability &&
    matches.request &&
    matches.verdict &&
    matches.policyHash &&
    matches.evidenceClass
  );
}
