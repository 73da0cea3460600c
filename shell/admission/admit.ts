// Admission, from first step to last. To audit a decision, start here.

import { isCumulative } from "#core";
import { RISKS } from "../../host/shell-client/action.ts";
import type { ActionCall } from "../action/call.ts";
import type { PendingApprovalAction, ProposedAction } from "../action/states.ts";
import { contentReview } from "../guards/content-review.ts";
import type { Evidence } from "../guards/evidence.ts";
import { enforce } from "../guards/guard.ts";
import { GuardPipeline } from "../guards/pipeline.ts";
import { PatternSearch } from "../patterns.ts";
import { redactEvidence } from "../redaction/redact.ts";
import type { Transactions } from "../store/database.ts";
import { type Amount, amountOf } from "./amount.ts";
import { type CumulativeClaim, cumulativeClaim, hasCostCap } from "./budget.ts";
import { checkToken, type Offer, type TokenCheckDeps } from "./check-token.ts";
import { CheckFailed, type CheckName, DURABLE, GrantFailed } from "./checks.ts";
import { checkConstraints, type Requirements } from "./constraints.ts";
import { type GuardContextDeps, type GuardedCall, guardContext } from "./guard-context.ts";
import { ReleaseFirst, type Reservations } from "./hook.ts";
import { checkIntent, checkIntentCovers } from "./intent.ts";
import type { Lineage } from "./lineage.ts";
import { agentOf, type RecheckDeps, recheck, registrationHash } from "./recheck.ts";
import type { MatchedGrant } from "./scope.ts";

export interface AdmissionDeps extends TokenCheckDeps, GuardContextDeps, RecheckDeps {
  readonly database: Transactions;
  readonly reservations: Reservations;
}

/** A call that its token covers and the catalog lists. */
interface CoveredCall extends GuardedCall {
  readonly action: ProposedAction | PendingApprovalAction;
  readonly lineage: Lineage;
}

/** A grant that has passed everything but the budget. */
export interface PassedGrant extends CoveredCall {
  readonly matched: MatchedGrant;
  /** Unset when the call has none, or no rule asks for it. */
  readonly amount: Amount | undefined;
  readonly cumulative: CumulativeClaim | undefined;
  readonly requirements: Requirements;
  readonly evidence: readonly Evidence[];
  /** Whether the admission hook has reserved something for this call. */
  readonly isReserved: boolean;
}

/** When every grant fails, the failure that got furthest is the one reported. */
const FURTHEST: readonly CheckName[] = ["budget", "admission_hook", "guards"];

/**
 * Calls `commit` for the first grant that passes, in a transaction that has just rechecked all that
 * can change while guards run. `commit` takes the budget; if it fails the grant, the next is tried.
 * An action that has been approved stays on the grant that it has, and needs no new proof.
 *
 * @throws {CheckFailed}
 */
export async function admit<T>(
  deps: AdmissionDeps,
  action: ProposedAction | PendingApprovalAction,
  call: ActionCall,
  offer: Offer,
  commit: (passed: PassedGrant) => T,
): Promise<T> {
  const isNew = action.status === "proposed";
  const findAgent = () => agentOf(deps.keys, action);
  const { grants, ...checked } = checkToken(deps, call, offer, { findAgent, needsProof: isNew });
  for (const each of checked.lineage) deps.tokens.store(each);
  if (call.governed_intent) checkIntent(call.governed_intent, call);

  const covered = { ...checked, action, call };
  const search = new PatternSearch();
  const failures: GrantFailed[] = [];
  for (const matched of grants.filter(({ index }) => isNew || index === action.grant_index)) {
    try {
      return await commitOrRelease(deps, await checkGrant(deps, covered, matched, search), commit);
    } catch (error) {
      if (!(error instanceof GrantFailed)) throw error;
      failures.push(error);
    }
  }
  const furthest = FURTHEST.flatMap((step) => failures.filter(({ check }) => check === step));
  throw furthest[0] ?? failures[0];
}

/** The steps that each grant takes on its own. */
async function checkGrant(
  deps: AdmissionDeps,
  covered: CoveredCall,
  matched: MatchedGrant,
  search: PatternSearch,
): Promise<PassedGrant> {
  const { policy, guard } = deps.settings.configuration;
  const { action, call, agent, token, target } = covered;
  const { actuator, operation } = target;
  const { grant } = matched;

  if (call.governed_intent) checkIntentCovers(call.governed_intent, grant);
  const readAmount = () => amountOf(call, operation, grant);
  const isMonetary = operation.amount || hasCostCap(grant) || grant.constraints?.some(isCumulative);
  let amount = isMonetary ? readAmount() : undefined;
  const facts = { call, operation, agent, search, amount: () => (amount ??= readAmount()) };
  const requirements = checkConstraints(grant, facts);
  if (RISKS.indexOf(action.effective_risk) >= RISKS.indexOf(action.approval_required_at))
    requirements.approval.unshift("risk");

  const context = guardContext(deps, covered, matched.index);
  const guards = requirements.reviewsContent
    ? new GuardPipeline([guard, contentReview(policy.content_review, "every tool")])
    : guard;
  const found = await enforce(guards, context);
  const evidence = redactEvidence(deps.settings.configuration, call, found);
  const cumulative = cumulativeClaim(token, grant, amount, actuator, policy);
  const isReserved = await deps.reservations.reserve(context);
  return { ...covered, matched, amount, cumulative, requirements, evidence, isReserved };
}

async function commitOrRelease<T>(
  deps: AdmissionDeps,
  passed: PassedGrant,
  commit: (passed: PassedGrant) => T,
): Promise<T> {
  const { action, token, isReserved } = passed;
  try {
    return deps.database.transaction(() => {
      recheck(deps, action, token, registrationHash(passed.agent));
      return commit(passed);
    });
  } catch (error) {
    const isReleased = !isReserved || (await deps.reservations.release(action.id));
    if (!(error instanceof ReleaseFirst)) throw error;
    if (!isReleased)
      throw new CheckFailed(
        "budget",
        `${DURABLE}runtime admission reservation retained on pending approval`,
      );
    // Without its reservation the call may only wait for approval, whatever the budget says by now.
    const requirements = { ...passed.requirements, approval: error.triggers };
    return await commitOrRelease(deps, { ...passed, requirements, isReserved: false }, commit);
  }
}
