// Ending an action that awaits approval: it is rejected, its deadline passes, or it cannot run.

import { isSameJson } from "#core";
import {
  type CloseDeps,
  closeUnrun,
  endingByFailure,
  endingWithoutApproval,
} from "../action/close-unrun.ts";
import type {
  DeniedAction,
  PendingApprovalAction,
  RejectedAction,
  StoredAction,
} from "../action/states.ts";
import { approvalEntry, type RecordedAnswer } from "../action/trace.ts";
import { asCheckFailed, CheckFailed, GOVERNED } from "../admission/checks.ts";
import { capabilityOf } from "../admission/lineage.ts";
import { agentOf, checkConfiguration, checkRevocation } from "../admission/recheck.ts";
import { checkSubject } from "../admission/scope.ts";
import type { Transactions } from "../store/database.ts";
import type { TokenStore } from "../store/tokens.ts";
import { eligibleApprovers, type ProposalDeps } from "./proposal.ts";

export interface ClosingDeps extends CloseDeps, ProposalDeps {
  readonly database: Transactions;
  readonly tokens: TokenStore;
}

const NOBODY = { approver: null, note: null, token: null };

/** The action as it stands. Whatever shows, joins or decides an action goes through this. */
export function closeIfLapsed(deps: ClosingDeps, action: StoredAction): StoredAction {
  if (action.status !== "pending_approval") return action;
  if (deps.clock.now() >= action.due_at)
    return closeRejected(deps, action, { ...NOBODY, decision: "expired" });
  try {
    checkApprovable(deps, action);
    return action;
  } catch (error) {
    // The call itself was not refused, so an identical one is judged afresh.
    const unjoinable = { ...action, is_joinable: false };
    return closeDenied(deps, unjoinable, { ...NOBODY, decision: "denied" }, asCheckFailed(error));
  }
}

/** After an admin's change, so that what it stranded gives back its budget at once. */
export function closeAllLapsed(deps: ClosingDeps): void {
  for (const id of deps.actions.pendingApproval()) closeIfLapsed(deps, deps.actions.get(id));
}

/** A stop is not among these: it is lifted, and the action waits for that. */
function checkApprovable(deps: ClosingDeps, action: PendingApprovalAction): void {
  const { examined } = capabilityOf(deps.tokens, action);
  checkRevocation(deps.tokens, examined.token);
  const agent = agentOf(deps.keys, action);
  checkSubject(examined, agent.subject);
  checkConfiguration(deps.settings, action);
  if (isSameJson(eligibleApprovers(deps, action.review_route, agent, examined), action.eligible))
    return;
  const detail = "the proposal no longer matches its route's approvers";
  throw new CheckFailed("approval", GOVERNED + detail);
}

export function closeRejected(
  deps: ClosingDeps,
  action: PendingApprovalAction,
  answer: RecordedAnswer & { readonly decision: "rejected" | "expired" },
): RejectedAction {
  const event = answer.decision === "rejected" ? "reject" : "expire";
  const ending = endingWithoutApproval(action, answer.decision);
  return deps.database.transaction(() => {
    const { closed, receipt } = closeUnrun(deps, action, ending);
    const next: RejectedAction = { ...action, ...closed, status: "rejected" };
    return deps.actions.transition(action, event, next, approvalEntry(next, answer, receipt));
  });
}

export function closeDenied(
  deps: ClosingDeps,
  action: PendingApprovalAction,
  answer: RecordedAnswer,
  failure: CheckFailed,
): DeniedAction {
  const call = deps.actions.callOf(action);
  const ending = endingByFailure(deps.settings.configuration, action, call, failure);
  return deps.database.transaction(() => {
    const { closed, receipt } = closeUnrun(deps, action, ending);
    const next: DeniedAction = { ...action, ...closed, status: "denied", decision: "deny" };
    return deps.actions.transition(action, "deny", next, approvalEntry(next, answer, receipt));
  });
}
