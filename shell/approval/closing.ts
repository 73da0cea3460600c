// Ending a held action without running it: it is rejected, its deadline passes, or it cannot run.

import { isSameJson } from "#core";
import { asDenied, Denied, GOVERNED } from "../admission/denied.ts";
import { capabilityOf } from "../admission/lineage.ts";
import { checkSubject } from "../admission/scope.ts";
import { agentOf, checkConfiguration, checkRevocation } from "../admission/standing.ts";
import { closeUnrun, deny } from "../outcomes.ts";
import type { NewEvent, StoredAction } from "../store/actions.ts";
import type { Tenant } from "../tenant.ts";
import { eligibleApprovers } from "./park.ts";

const NOBODY = { approver: null, note: null, token: null };

/** The action as it stands. Whatever shows, joins or decides a held action goes through this. */
export function closeIfLapsed(tenant: Tenant, action: StoredAction): StoredAction {
  if (action.status !== "pending_approval") return action;
  if (tenant.now() >= (action.due_at as number))
    return closeRejected(tenant, action, { ...NOBODY, decision: "expired" });
  try {
    checkApprovable(tenant, action);
    return action;
  } catch (error) {
    const denial = asDenied(error);
    // The call itself was not refused, so an identical one is judged afresh.
    action.is_joinable = false;
    return closeDenied(tenant, action, { ...NOBODY, decision: "denied" }, denial);
  }
}

/** After an admin's change, so that what it stranded gives back its budget at once. */
export function closeAllLapsed(tenant: Tenant): void {
  for (const id of tenant.actions.held())
    closeIfLapsed(tenant, tenant.actions.withId(id) as StoredAction);
}

/** A stop is not among these: it is lifted, and the action waits for that. */
function checkApprovable(tenant: Tenant, action: StoredAction): void {
  const { examined } = capabilityOf(tenant, action);
  checkRevocation(tenant, examined.token);
  const agent = agentOf(tenant, action);
  checkSubject(examined, agent.subject);
  checkConfiguration(tenant, action);
  if (!isSameJson(eligibleApprovers(tenant, action.review_route as string, agent), action.eligible))
    throw new Denied("approval", `${GOVERNED}the proposal no longer matches its route's approvers`);
}

export function closeRejected(
  tenant: Tenant,
  action: StoredAction,
  answer: NewEvent["data"] & { decision: "rejected" | "expired" },
): StoredAction {
  const { decision } = answer;
  return tenant.database.transaction(() => {
    const ending = { status: "rejected", park: decision, reason: `approval ${decision}` } as const;
    const receipt = closeUnrun(tenant, action, tenant.actions.callOf(action), ending);
    return recordAnswer(tenant, action, { ...answer, receipt });
  });
}

export function closeDenied(
  tenant: Tenant,
  action: StoredAction,
  answer: NewEvent["data"],
  denial: Denied,
): StoredAction {
  return tenant.database.transaction(() => {
    const receipt = deny(tenant, action, tenant.actions.callOf(action), denial);
    return recordAnswer(tenant, action, { ...answer, receipt });
  });
}

export function recordAnswer(
  tenant: Tenant,
  action: StoredAction,
  answer: NewEvent["data"],
): StoredAction {
  const { status, blocking_reasons } = action;
  const data = { ...answer, status, blocking_reasons };
  tenant.actions.save(action, tenant.now(), { type: "approval", data });
  return action;
}
