// Which grants a call is judged under: one of each token in its chain.

import { CAPGATE_SCHEMA, type ExaminedToken, isCumulative } from "#core";
import { type Amount, amountOf } from "./amount.ts";
import { hasCostCap } from "./budget.ts";
import { GrantFailed } from "./checks.ts";
import { checkConstraints, type Facts, type Requirements } from "./constraints.ts";
import { checkIntentCovers } from "./intent.ts";
import type { MatchedGrant } from "./scope.ts";

/** For each token of a chain, root first, the grants that may serve the call, best first. */
export type Candidates = readonly (readonly MatchedGrant[])[];

/** A grant that the call meets in full, the shell's own constraints included. */
export interface MetGrant extends MatchedGrant {
  /** Unset when the call has none, or no rule asks for it. */
  readonly amount: Amount | undefined;
  readonly requirements: Requirements;
}

export type Circumstances = Omit<Facts, "amount">;

export function isOwnSchema({ token }: ExaminedToken): boolean {
  return token.schema === CAPGATE_SCHEMA;
}

/**
 * What admission may try, in turn. Chio goes on to the next grant when a guard or a budget refuses
 * one. Our schema has a single try, so that using up one grant never opens another.
 */
export function triesFor(presented: ExaminedToken, candidates: Candidates): Candidates[] {
  return isOwnSchema(presented) ? [candidates] : candidates.flat().map((each) => [[each]]);
}

/**
 * Of each token, the best grant whose constraints hold. One with `ask` ranks after all that have
 * none, so passing over a grant can lead to `ask`, and never away from it.
 *
 * @throws {CheckFailed}
 */
export function bestGrants(candidates: Candidates, circumstances: Circumstances): MetGrant[] {
  return candidates.map((ofToken) => firstThatPasses(ofToken, (each) => meet(each, circumstances)));
}

/** @throws {GrantFailed} the first failure, if all fail. */
export function firstThatPasses<T, Result>(
  items: readonly T[],
  check: (item: T) => Result,
): Result {
  let failure: GrantFailed | undefined;
  for (const item of items) {
    try {
      return check(item);
    } catch (error) {
      if (!(error instanceof GrantFailed)) throw error;
      failure ??= error;
    }
  }
  throw failure;
}

/** Each grant works out its own amount, so that no child's cap changes what its parent counts. */
function meet(matched: MatchedGrant, circumstances: Circumstances): MetGrant {
  const { call, operation, readings } = circumstances;
  const { grant } = matched;
  if (call.governed_intent) checkIntentCovers(call.governed_intent, grant);
  const readAmount = () => amountOf(readings.statedAmount(), grant);
  const isMonetary = operation.amount || hasCostCap(grant) || grant.constraints?.some(isCumulative);
  let amount = isMonetary ? readAmount() : undefined;
  const facts = { ...circumstances, amount: () => (amount ??= readAmount()) };
  const requirements = checkConstraints(grant, facts);
  return { ...matched, amount, requirements };
}

/** All that any of the grants asks for. */
export function requirementsOf(grants: readonly MetGrant[]): Requirements {
  const all = grants.map(({ requirements }) => requirements);
  return {
    approval: all.flatMap(({ approval }) => approval),
    leastQuorum: Math.max(...all.map(({ leastQuorum }) => leastQuorum)),
    reviewsContent: all.some(({ reviewsContent }) => reviewsContent),
  };
}
