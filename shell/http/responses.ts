import { InputError, stringifyJson } from "capgate/core";
import { Refusal } from "../../adapters/common/http/refusal.ts";
import type { Action, ActionDetail } from "../../adapters/common/shell/action.ts";
import type { StoredAction } from "../store/actions.ts";
import type { Tenant } from "../tenant.ts";

export function json(body: unknown, status = 200): Response {
  return new Response(stringifyJson(body), {
    status,
    headers: {
      "content-type": "application/json",
      "cache-control": "no-store",
      "x-content-type-options": "nosniff",
      ...(status === 401 && { "www-authenticate": "Bearer" }),
    },
  });
}

export function errorResponse(error: unknown): Response {
  const { status, code, message } = refusalFor(error);
  return json({ error: { code, message: message.toWellFormed() } }, status);
}

function refusalFor(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof InputError) return new Refusal(400, "invalid_request", error.message);
  logFailure(error);
  const message =
    "the shell could not finish the request; repeating it with its request_id is safe";
  return new Refusal(503, "store_unavailable", message);
}

/** Without the message, which may quote a request. */
export function logFailure(error: unknown): void {
  const { name, stack = "" } = error instanceof Error ? error : new Error();
  console.error(
    JSON.stringify({ event: "shell_failure", name, at: stack.match(/(?<=^ +at ).*/gm) }),
  );
}

/** Member by member, so that nothing internal is shown by being added to the stored form. */
export function viewOf({ actions }: Tenant, action: StoredAction): Action {
  return {
    id: action.id,
    request_id: action.request_id,
    status: action.status,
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
    approved_by: action.approvals.map(({ approver }) => approver),
    receipt: actions.receiptOf(action),
    result: action.result,
    actuator_type: action.actuator_type,
    result_omitted: action.result_omitted,
    polling_url: action.status === "execution_pending" ? `/v1/actions/${action.id}` : undefined,
  };
}

export function detailOf(tenant: Tenant, action: StoredAction): ActionDetail {
  const { actuator, operation, parameters, actor, risk, governed_intent } =
    tenant.actions.callOf(action);
  return {
    ...viewOf(tenant, action),
    actuator,
    operation,
    parameters,
    actor,
    risk,
    governed_intent,
  };
}
