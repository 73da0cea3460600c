// Admission, from first step to last. To audit a decision, start here.

import { isCumulative } from "#core";
import type { TokenEntry } from "../../host/kernel/token-cache.ts";
import { RISKS } from "../../host/shell-client/action.ts";
import { contentReview } from "../guards/content-review.ts";
import { type Evidence, enforce } from "../guards/guard.ts";
import { GuardPipeline } from "../guards/pipeline.ts";
import { PatternSearch } from "../patterns.ts";
import { redactEvidence } from "../redaction.ts";
import type { FrozenCall, StoredAction } from "../store/actions.ts";
import type { Tenant } from "../tenant.ts";
import { type Amount, amountUnder, statedAmount } from "./amount.ts";
import { type CumulativeClaim, cumulativeClaim, hasCostCap } from "./budget.ts";
import { checkConstraints, type Demands } from "./constraints.ts";
import { type Covered, guardContext, targetOf, toolCallOf } from "./context.ts";
import { type CheckName, Denied, DURABLE, GrantFailed } from "./denied.ts";
import { ReleaseFirst, release, reserve } from "./hook.ts";
import { checkIntent, checkIntentCovers } from "./intent.ts";
import { type Lineage, verifyLineage } from "./lineage.ts";
import { checkPossession } from "./possession.ts";
import { checkSubject, type MatchedGrant, matchingGrants } from "./scope.ts";
import { agentOf, checkStanding, registrationHash } from "./standing.ts";

export interface Application {
  readonly action: StoredAction;
  readonly call: FrozenCall;
  readonly capability: TokenEntry;
  readonly ancestors: readonly unknown[];
  readonly proof?: unknown;
}

/** A grant that has passed everything but the budget. */
export interface Cleared extends Covered {
  readonly lineage: Lineage;
  readonly matched: MatchedGrant;
  /** Unset when the call has none, or no rule asks for it. */
  readonly amount: Amount | undefined;
  readonly cumulative: CumulativeClaim | undefined;
  readonly demands: Demands;
  readonly evidence: readonly Evidence[];
  /** Whether the admission hook holds something for this call. */
  readonly isReserved: boolean;
}

/** When every grant fails, the failure that got furthest is the one reported. */
const FURTHEST: readonly CheckName[] = ["budget", "admission_hook", "guards"];

/**
 * Calls `commit` for the first grant that clears, in a transaction that has just rechecked all that
 * can change while guards run. `commit` takes the budget; if it fails the grant, the next is tried.
 * An action that already has a grant is being resumed: it stays on that one, and needs no new proof.
 *
 * @throws {Denied}
 */
export async function admit<T>(
  tenant: Tenant,
  { action, call, capability, ancestors, proof }: Application,
  commit: (cleared: Cleared) => T,
): Promise<T> {
  const { token } = capability.examined;
  const toolCall = toolCallOf(call);
  const lineage = verifyLineage(tenant, capability, ancestors);
  const agent = agentOf(tenant, action);
  checkSubject(capability.examined, agent.subject);
  const grants = matchingGrants(lineage, toolCall, tenant.settings.configuration.policy.kernel);
  const resumed = action.grant_index;
  if (resumed === undefined && grants.some(({ grant }) => grant.dpop_required))
    checkPossession(tenant, token, toolCall, proof);
  const covered = { action, call, agent, token, target: targetOf(tenant, call) };
  for (const each of lineage) tenant.tokens.store(each);
  if (call.governed_intent) checkIntent(call.governed_intent, call);

  const search = new PatternSearch();
  const failures: GrantFailed[] = [];
  for (const matched of grants.filter(({ index }) => index === (resumed ?? index))) {
    try {
      const cleared = await clear(tenant, covered, matched, search);
      return await commitOrRelease(tenant, { ...cleared, lineage }, commit);
    } catch (error) {
      if (!(error instanceof GrantFailed)) throw error;
      failures.push(error);
    }
  }
  const furthest = FURTHEST.flatMap((step) => failures.filter(({ check }) => check === step));
  throw furthest[0] ?? failures[0];
}

async function clear(
  tenant: Tenant,
  covered: Covered,
  matched: MatchedGrant,
  search: PatternSearch,
): Promise<Omit<Cleared, "lineage">> {
  const { policy, guard } = tenant.settings.configuration;
  const { action, call, agent, token, target } = covered;
  const { actuator, operation } = target;
  const { grant } = matched;
  const intent = call.governed_intent;

  if (intent) checkIntentCovers(intent, grant);
  const readAmount = () => amountUnder(grant, statedAmount(call.parameters, operation, intent));
  const isMonetary = operation.amount || hasCostCap(grant) || grant.constraints?.some(isCumulative);
  let amount = isMonetary ? readAmount() : undefined;
  const facts = { call, operation, agent, search, amount: () => (amount ??= readAmount()) };
  const demands = checkConstraints(grant, facts);
  if (RISKS.indexOf(action.effective_risk) >= RISKS.indexOf(action.approval_required_at))
    demands.approval.unshift("risk");

  const context = guardContext(tenant, covered, matched.index);
  const guards = demands.reviewsContent
    ? new GuardPipeline([guard, contentReview(policy.content_review, "every tool")])
    : guard;
  const evidence = redactEvidence(tenant, call, await enforce(guards, context));
  const cumulative = cumulativeClaim(token, grant, amount, actuator, policy);
  const isReserved = await reserve(tenant, context);
  return { ...covered, matched, amount, cumulative, demands, evidence, isReserved };
}

async function commitOrRelease<T>(
  tenant: Tenant,
  cleared: Cleared,
  commit: (cleared: Cleared) => T,
): Promise<T> {
  const { action, token, isReserved } = cleared;
  try {
    return tenant.database.transaction(() => {
      checkStanding(tenant, action, token, registrationHash(cleared.agent));
      return commit(cleared);
    });
  } catch (error) {
    const isReleased = !isReserved || (await release(tenant, action.id));
    if (!(error instanceof ReleaseFirst)) throw error;
    if (!isReleased)
      throw new Denied(
        "budget",
        `${DURABLE}runtime admission reservation retained on pending approval`,
      );
    // Without its reservation the call may only be held, whatever the budget says by now.
    const demands = { ...cleared.demands, approval: error.triggers };
    return await commitOrRelease(tenant, { ...cleared, demands, isReserved: false }, commit);
  }
}
