// An action as the API shows it.

import {
  type Action,
  type ActionDetail,
  isSettled,
  type ShellCall,
} from "../../host/shell-client/action.ts";
import { statedAmount } from "../admission/amount.ts";
import { listedOperation } from "../admission/context.ts";
import { asDenied } from "../admission/denied.ts";
import { isEligible } from "../approval/park.ts";
import { liveApprovals } from "../approval/tokens.ts";
import { redactCall } from "../redaction.ts";
import { type FrozenCall, isOutcomeUnknown, type StoredAction } from "../store/actions.ts";
import { type KeyOf, principalOf } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";

/** Member by member, so that nothing internal is shown by being added to the stored form. */
export function viewOf(tenant: Tenant, action: StoredAction): Action {
  const { actions } = tenant;
  const { status, eligible = [] } = action;
  const approvals =
    status === "pending_approval" ? liveApprovals(tenant, action) : action.approvals;
  return {
    id: action.id,
    request_id: action.request_id,
    status,
    decision: action.decision,
    checks: action.checks,
    blocking_reasons: action.blocking_reasons,
    effective_risk: action.effective_risk,
    approval_required_at: action.approval_required_at,
    review_route: action.review_route,
    authenticated_principal: action.authenticated_principal,
    policy_hash: action.policy_hash,
    catalog_hash: action.catalog_hash,
    audit_ref: action.audit_ref,
    created_at: action.created_at,
    proposal: action.proposal,
    approvers: eligible.map(({ identifier: name }) => principalOf({ role: "approver", name })),
    approved_by: approvals.map(({ approver }) => approver),
    rejection: actions.rejectionOf(action),
    receipt: actions.receiptOf(action),
    result: action.result,
    actuator_type: action.actuator_type,
    result_omitted: action.result_omitted,
    outcome_unknown: isOutcomeUnknown(action) || undefined,
    polling_url: status === "execution_pending" ? `/v1/actions/${action.id}` : undefined,
  };
}

/** An agent reads only its own actions. */
type Reader = KeyOf<"agent" | "approver">;

export function detailOf(tenant: Tenant, action: StoredAction, reader: Reader): ActionDetail {
  const view = viewOf(tenant, action);
  const { actuator, operation, parameters, actor, risk, governed_intent } = callFor(
    tenant,
    action,
    view,
    reader,
  );
  return {
    ...view,
    actuator,
    operation,
    parameters,
    actor,
    risk,
    governed_intent,
    amount: amountOf(tenant, action, { actuator, operation, parameters }),
  };
}

/** A trace that an earlier release wrote has its secrets, so what is shown is redacted here too. */
function callFor(
  tenant: Tenant,
  action: StoredAction,
  { receipt }: Action,
  reader: Reader,
): FrozenCall {
  const { actions } = tenant;
  const hasEnded = isSettled(action.status);
  const wasSent = action.attempts > 0;
  const isParty = reader.role === "agent" || isEligible(action, reader);
  if (isParty && (wasSent || !hasEnded)) return actions.callOf(action);
  const recorded = actions.recordedCallOf(action);
  // What a tool was sent is in the receipt for all to read.
  if (hasEnded && wasSent) return { ...recorded, parameters: receipt?.action.parameters };
  return redactCall(tenant, recorded);
}

/** A later catalog may read the same parameters in another currency, so it is not asked. */
function amountOf(tenant: Tenant, action: StoredAction, call: ShellCall): ActionDetail["amount"] {
  const { catalog_hash } = tenant.settings.configuration;
  const operation = listedOperation(tenant, call);
  if (!operation?.amount || action.catalog_hash !== catalog_hash) return null;
  try {
    const amount = statedAmount(call.parameters, operation, undefined);
    return amount?.currency ? { units: amount.units, currency: amount.currency } : null;
  } catch (error) {
    asDenied(error);
    return null;
  }
}
