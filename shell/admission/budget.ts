// What a call takes from its grant's budget, its cumulative account and its parent's share. The
// `take` functions write first and judge after; a denial rolls the transaction back.

import {
  BudgetRegistry,
  budgetChargeAdmits,
  CAPGATE_SCHEMA,
  cumulativeTerms,
  type ExaminedToken,
  hashJson,
  rootGrantHash,
  type Token,
  type ToolGrant,
  type U64,
  WHOLE_SHARE,
} from "#core";
import { backend } from "#platform";
import type { Actuator } from "../config/catalog.ts";
import type { Policy } from "../config/policy.ts";
import type { BudgetHold, Lease, Ledger } from "../store/ledger.ts";
import { type Amount, isIn, otherCurrency } from "./amount.ts";
import { CheckFailed, DURABLE, GOVERNED, GrantFailed } from "./checks.ts";
import type { MatchedGrant } from "./scope.ts";

export function hasCostCap(grant: ToolGrant): boolean {
  return (grant.max_cost_per_invocation ?? grant.max_total_cost) !== undefined;
}

type PricedGrant = MatchedGrant & { readonly amount: Amount | undefined };

/**
 * What keeps the counts of one of our tokens apart from those of any other with its id: the root's
 * issuer and, since a holder may give one id to two children, the subjects down to the child. A
 * token that is only renewed keeps its counts. Chio's go by their id alone.
 */
function ownerOf({ token, root, lineage }: ExaminedToken): string | undefined {
  if (token.schema !== CAPGATE_SCHEMA) return undefined;
  const subjects = token.parent && lineage.map((each) => each.token.subject);
  return JSON.stringify({ schema: token.schema, issuer: root.token.issuer, subjects });
}

export function takeBudget(
  ledger: Ledger,
  { examined, index, grant, amount }: PricedGrant,
): BudgetHold | undefined {
  const { token } = examined;
  const { max_invocations, max_cost_per_invocation: perCall, max_total_cost: total } = grant;
  const cap = total ?? perCall;
  if (cap === undefined && max_invocations === undefined) return undefined;
  const exhausted = `invocation budget exhausted for capability ${token.id}`;
  if (cap && !amount)
    throw new CheckFailed(
      "budget",
      `${exhausted}: max_total_cost needs an amount, and the call has none`,
    );
  if (cap && amount && !isIn(amount, cap))
    throw otherCurrency(grant, "budget", `${exhausted}: the amount is in another currency`);

  const units = cap && amount ? amount.units : 0;
  const hold = {
    capability_id: token.id,
    owner: ownerOf(examined),
    grant_index: index,
    units,
    currency: cap?.currency,
  };
  const before = ledger.charge(hold, 0, 0);
  const isAdmitted =
    Number.isSafeInteger(before.cost + units) &&
    budgetChargeAdmits({
      count: before.invocations,
      committed: before.cost,
      cost: units,
      maxInvocations: max_invocations,
      maxCostPerInvocation: perCall?.units,
      maxTotalCost: total?.units,
    });
  if (!isAdmitted) throw new GrantFailed("budget", exhausted);
  ledger.charge(hold, 1, units);
  return hold;
}

export interface CumulativeClaim {
  /** The account, which the token that sets the threshold shares with all below it. */
  readonly id: string;
  readonly units: number;
  readonly threshold: U64;
}

/** None of these denials asks for approval, or lets another grant be tried. */
export function cumulativeClaim(
  { examined, grant, amount }: PricedGrant,
  actuator: Actuator,
  { kernel: { peer } }: Policy,
): CumulativeClaim | undefined {
  const [terms, another] = cumulativeTerms(grant);
  if (terms === undefined) return undefined;
  if (hasCostCap(grant) && !(actuator.idempotent && actuator.rail_id)) {
    const detail = "durable monetary admission requires a qualified payment adapter";
    throw new CheckFailed("budget", DURABLE + detail);
  }
  const fail = (detail: string) => new CheckFailed("budget", GOVERNED + detail);
  if (another)
    throw fail("a matching grant must contain exactly one cumulative approval constraint");
  if (peer && peer.features?.cumulative_approval_budget !== true)
    throw fail("cumulative approval budgets were not negotiated");
  if (amount === undefined) throw fail("cumulative approval intent requires a maximum amount");
  if (!isIn(amount, terms.threshold))
    throw fail("cumulative approval intent currency does not match the capability");

  const root = terms.cumulative_approval_root_binding?.body;
  const id = hashJson(backend, [
    root?.root_issuer ?? ownerOf(examined) ?? examined.token.issuer,
    root?.root_capability_id ?? examined.token.id,
    root?.root_grant_hash ?? rootGrantHash(backend, grant),
    terms.approval_budget_id,
    terms.approval_budget_epoch,
    terms.threshold.currency,
  ]);
  return { id, units: amount.units, threshold: terms.threshold.units };
}

/** Reserves the amount, and says whether the account has now reached its threshold. */
export function takeCumulative(ledger: Ledger, { id, units, threshold }: CumulativeClaim): boolean {
  const { reserved, captured } = ledger.post(id, units, 0);
  if (!Number.isSafeInteger(reserved + captured))
    throw new CheckFailed("budget", `${GOVERNED}the cumulative approval account would overflow`);
  return reserved + captured >= threshold;
}

export function takeLease(ledger: Ledger, token: Token, parent: Token): Lease {
  const share = token.budget_share_bps ?? WHOLE_SHARE;
  const lease = { parent_id: parent.id, child_id: token.id, share };
  const { own, siblings } = ledger.shares(lease);
  // The core's registry decides. To it, all of the siblings together are one child.
  const registry = new BudgetRegistry();
  const fault =
    registry.registerParent(parent.id, parent.budget_share_bps ?? WHOLE_SHARE) ??
    registry.tryAdmitChild(parent.id, `${token.id}'s siblings`, siblings) ??
    (own === null ? undefined : registry.tryAdmitChild(parent.id, token.id, own)) ??
    registry.previewAdmission(parent.id, token.id, share);
  if (fault)
    throw new CheckFailed("sibling_share", `sibling-sum budget admission failed: ${fault.message}`);
  ledger.lease(lease, 1);
  return lease;
}
