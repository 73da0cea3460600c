// Admission, from first step to last. To audit a decision, start here.

import { RISKS } from "../../host/shell-client/action.ts";
import type { ActionCall } from "../action/call.ts";
import type { PendingApprovalAction, ProposedAction } from "../action/states.ts";
import { contentReview } from "../guards/content-review.ts";
import type { Evidence } from "../guards/evidence.ts";
import { enforce } from "../guards/guard.ts";
import { GuardPipeline } from "../guards/pipeline.ts";
import { redactEvidence } from "../redaction/redact.ts";
import type { Transactions } from "../store/database.ts";
import { type CumulativeClaim, cumulativeClaim } from "./budget.ts";
import { type CheckedToken, checkToken, type Offer, type TokenCheckDeps } from "./check-token.ts";
import { CheckFailed, type CheckName, DURABLE, GrantFailed } from "./checks.ts";
import type { Requirements } from "./constraints.ts";
import { type Candidates, isOwnSchema, type MetGrant, requirementsOf, triesFor } from "./grants.ts";
import { type GuardContextDeps, type GuardedCall, guardContext } from "./guard-context.ts";
import { ReleaseFirst, type Reservations } from "./hook.ts";
import { checkIntent } from "./intent.ts";
import { type Lineage, storeForAction } from "./lineage.ts";
import { agentOf, groundsOf, type RecheckDeps, recheck } from "./recheck.ts";

export interface AdmissionDeps extends TokenCheckDeps, GuardContextDeps, RecheckDeps {
  readonly database: Transactions;
  readonly reservations: Reservations;
}

/** A call that its token covers and the catalog lists. */
interface CoveredCall extends GuardedCall {
  readonly action: ProposedAction | PendingApprovalAction;
  readonly lineage: Lineage;
}

export interface ChosenGrant extends MetGrant {
  readonly cumulative: CumulativeClaim | undefined;
}

/** A call that has passed everything but the budget. */
export interface PassedCall extends CoveredCall {
  /** One of each token in the chain, root first. A token of Chio's is a chain of one. */
  readonly grants: readonly [ChosenGrant, ...ChosenGrant[]];
  readonly requirements: Requirements;
  readonly evidence: readonly Evidence[];
  /** Whether the admission hook has reserved something for this call. */
  readonly isReserved: boolean;
}

/** When every grant fails, the failure that got furthest is the one reported. */
const FURTHEST: readonly CheckName[] = ["budget", "admission_hook", "guards"];

/**
 * Calls `commit` for the first try that passes, in a transaction that has just rechecked all that
 * can change while guards run. `commit` takes the budget; if it fails the grant, the next is tried.
 * An action that has been approved stays on the grants that it has.
 *
 * @throws {CheckFailed}
 */
export async function admit<T>(
  deps: AdmissionDeps,
  action: ProposedAction | PendingApprovalAction,
  call: ActionCall,
  offer: Offer,
  commit: (passed: PassedCall) => T,
): Promise<T> {
  const findAgent = () => agentOf(deps.keys, action);
  const { candidates, choose, ...checked } = checkToken(deps, call, offer, findAgent);
  try {
    if (call.governed_intent) checkIntent(call.governed_intent, call);
    return await tryGrants(deps, { ...checked, action, call }, { candidates, choose }, commit);
  } catch (error) {
    // Anything else is no verdict, and must leave nothing behind.
    if (error instanceof CheckFailed) storeAncestors(deps, checked);
    throw error;
  }
}

/** A later child may name one of Chio's tokens as its ancestor. Ours carry theirs. */
function storeAncestors(
  { tokens }: AdmissionDeps,
  { presented, lineage }: Pick<CoveredCall, "presented" | "lineage">,
): void {
  if (!isOwnSchema(presented)) for (const each of lineage) tokens.store(each);
}

async function tryGrants<T>(
  deps: AdmissionDeps,
  covered: CoveredCall,
  { candidates, choose }: Pick<CheckedToken, "candidates" | "choose">,
  commit: (passed: PassedCall) => T,
): Promise<T> {
  const failures: GrantFailed[] = [];
  for (const among of triesFor(covered.presented, openTo(covered.action, candidates))) {
    try {
      return await commitOrRelease(deps, await checkTry(deps, covered, choose(among)), commit);
    } catch (error) {
      if (!(error instanceof GrantFailed)) throw error;
      failures.push(error);
    }
  }
  const furthest = FURTHEST.flatMap((step) => failures.filter(({ check }) => check === step));
  throw furthest[0] ?? failures[0];
}

function openTo(action: CoveredCall["action"], candidates: Candidates): Candidates {
  if (action.status === "proposed") return candidates;
  const held = [action.grant_index, ...(action.descendant_grants ?? [])];
  return candidates.map((ofToken, depth) => ofToken.filter(({ index }) => index === held[depth]));
}

/** The steps that each try takes once it has its grants. */
async function checkTry(
  deps: AdmissionDeps,
  covered: CoveredCall,
  met: readonly MetGrant[],
): Promise<PassedCall> {
  const { policy, guard } = deps.settings.configuration;
  const { action, call, target } = covered;
  const requirements = requirementsOf(met);
  if (RISKS.indexOf(action.effective_risk) >= RISKS.indexOf(action.approval_required_at))
    requirements.approval.unshift("risk");

  const context = guardContext(deps, covered, (met[0] as MetGrant).index);
  const guards = requirements.reviewsContent
    ? new GuardPipeline([guard, contentReview(policy.content_review, "every tool")])
    : guard;
  const found = await enforce(guards, context);
  const evidence = redactEvidence(deps.settings.configuration, call, found);
  const grants = met.map((each) => ({
    ...each,
    cumulative: cumulativeClaim(each, target.actuator, policy),
  })) as [ChosenGrant, ...ChosenGrant[]];
  const isReserved = await deps.reservations.reserve(context);
  return { ...covered, grants, requirements, evidence, isReserved };
}

async function commitOrRelease<T>(
  deps: AdmissionDeps,
  passed: PassedCall,
  commit: (passed: PassedCall) => T,
): Promise<T> {
  const { action, presented, lineage, isReserved } = passed;
  try {
    return deps.database.transaction(() => {
      recheck(deps, action, presented.token, groundsOf(passed.agent, lineage));
      if (isOwnSchema(presented)) storeForAction(deps.tokens, lineage[0]);
      else storeAncestors(deps, passed);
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
