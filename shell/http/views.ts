// An action as the API shows it.

import type { ToolCall } from "#core";
import { type Action, type ActionDetail, toApiCall } from "../../host/shell-client/action.ts";
import type { RecordedCall } from "../action/call.ts";
import { hasSettled, isOutcomeUnknown, type StoredAction } from "../action/states.ts";
import { statedAmount } from "../admission/amount.ts";
import { asCheckFailed } from "../admission/checks.ts";
import { listedOperation } from "../admission/target.ts";
import { approversOf, isEligible } from "../approval/proposal.ts";
import { liveApprovals } from "../approval/tokens.ts";
import type { Clock } from "../clock.ts";
import { redactCall } from "../redaction/redact.ts";
import type { ActionStore } from "../store/actions.ts";
import { type KeyOf, principalOf } from "../store/keys.ts";
import type { Settings } from "../store/settings.ts";

interface ViewDeps {
  readonly actions: ActionStore;
  readonly settings: Settings;
  readonly clock: Clock;
}

/** Member by member, so that nothing internal is shown by being added to the stored form. */
export function viewOf({ actions, clock }: ViewDeps, action: StoredAction): Action {
  const { status } = action;
  const approvals = status === "pending_approval" ? liveApprovals(clock, action) : action.approvals;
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
    chain: action.chain,
    policy_hash: action.policy_hash,
    catalog_hash: action.catalog_hash,
    audit_ref: action.audit_ref,
    created_at: action.created_at,
    proposal: action.proposal,
    approvers: approversOf(action).map(({ identifier: name }) =>
      principalOf({ role: "approver", name }),
    ),
    approved_by: approvals.map(({ approver }) => approver),
    rejection: actions.rejectionOf(action),
    receipt: actions.receiptOf(action),
    result: action.result,
    actuator_type: "actuator_type" in action ? action.actuator_type : undefined,
    result_omitted: "result_omitted" in action ? action.result_omitted : undefined,
    outcome_unknown: isOutcomeUnknown(action) || undefined,
    polling_url: status === "execution_pending" ? `/v1/actions/${action.id}` : undefined,
  };
}

/** An agent reads only its own actions. */
type Reader = KeyOf<"agent" | "approver">;

export function detailOf(deps: ViewDeps, action: StoredAction, reader: Reader): ActionDetail {
  const view = viewOf(deps, action);
  const call = callFor(deps, action, view, reader);
  const { actuator, operation, parameters, actor, risk, governed_intent } = toApiCall(call);
  const amount = shownAmount(deps.settings, action, call);
  const claims = { actor, risk, governed_intent };
  return { ...view, actuator, operation, parameters, ...claims, amount, truncated: call.truncated };
}

/** A trace that an earlier release wrote has its secrets, so what is shown is redacted here too. */
function callFor(
  { actions, settings }: ViewDeps,
  action: StoredAction,
  { receipt }: Action,
  reader: Reader,
): RecordedCall {
  const hasEnded = hasSettled(action);
  const wasSent = action.attempts > 0;
  const isParty = reader.role === "agent" || isEligible(action, reader);
  if (isParty && (wasSent || !hasEnded)) return actions.callOf(action);
  const recorded = actions.recordedCallOf(action);
  // What a tool was sent is in the receipt for all to read.
  if (hasEnded && wasSent) return { ...recorded, arguments: receipt?.action.parameters };
  return redactCall(settings.configuration, recorded);
}

/** A later catalog may read the same arguments in another currency, so it is not asked. */
function shownAmount(
  settings: Settings,
  action: StoredAction,
  call: ToolCall,
): ActionDetail["amount"] {
  const { catalog, catalog_hash } = settings.configuration;
  const operation = listedOperation(catalog, call);
  if (!operation?.amount || action.catalog_hash !== catalog_hash) return null;
  try {
    const amount = statedAmount(call.arguments, operation, undefined);
    return amount?.currency ? { units: amount.units, currency: amount.currency } : null;
  } catch (error) {
    asCheckFailed(error);
    return null;
  }
}
