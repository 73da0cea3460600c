// The ways in which an action moves on. Each changes the action and the ledger together, inside its
// caller's transaction; the caller then saves the action with an event.

import type { Receipt } from "#core";
import type { Status } from "../host/shell-client/action.ts";
import type { Cleared } from "./admission/admit.ts";
import { takeLease } from "./admission/budget.ts";
import type { Denied } from "./admission/denied.ts";
import { registrationHash } from "./admission/standing.ts";
import { type ParkState, receiptFor } from "./receipts.ts";
import { redactEvidence, redactReason } from "./redaction.ts";
import { discardSealedCall } from "./sealed-calls.ts";
import type { FrozenCall, NewEvent, StoredAction } from "./store/actions.ts";
import type { Tenant } from "./tenant.ts";

/** The one place where a call is authorized to run. */
export function enqueue(tenant: Tenant, action: StoredAction, cleared: Cleared): void {
  const parent = cleared.lineage[1]?.examined.token;
  if (parent)
    action.hold = { ...action.hold, lease: takeLease(tenant.ledger, cleared.token, parent) };
  action.evidence = cleared.evidence;
  action.registration_hash = registrationHash(cleared.agent);
  action.has_reservation = cleared.isReserved;
  action.status = "execution_pending";
  action.due_at = tenant.options.clock();
}

/** Ends an action of which nothing has run, and gives back all that it held. */
export function closeUnrun(
  tenant: Tenant,
  action: StoredAction,
  call: FrozenCall,
  ending: { status: Status; park: ParkState; reason: string; guard?: string },
): Receipt {
  const { status, park, reason, guard = "kernel" } = ending;
  tenant.ledger.release(action.hold);
  Object.assign(action, { status, blocking_reasons: [reason], hold: {}, due_at: null });
  // The trace's copy was redacted by the policy of its day, whose patterns may have gone since.
  const kept = discardSealedCall(tenant.database, action.id) ? tenant.actions.callOf(action) : call;
  return receiptFor(tenant, action, kept, { decision: { verdict: "deny", reason, guard }, park });
}

export function deny(
  tenant: Tenant,
  action: StoredAction,
  call: FrozenCall,
  denial: Denied,
  status: Status = "denied",
): Receipt {
  const { guard, evidence } = denial;
  const reason = redactReason(tenant, call, denial);
  const checks = denial.checks.map((check) =>
    check.passed ? check : { ...check, detail: reason },
  );
  const earlier = action.checks.filter(({ name }) => name !== denial.check);
  action.checks = earlier.length === 0 ? checks : [...earlier, ...checks.slice(-1)];
  if (evidence) action.evidence = redactEvidence(tenant, call, evidence);
  if (status === "denied") action.decision = "deny";
  return closeUnrun(tenant, action, call, { status, park: "denied", reason, guard });
}

/** What an event says of the decision. */
export function verdictOf(action: StoredAction): NewEvent["data"] {
  const { status, decision, checks, blocking_reasons, effective_risk, review_route } = action;
  const { approval_required_at, policy_hash, catalog_hash } = action;
  const configuration = { approval_required_at, policy_hash, catalog_hash };
  return {
    status,
    decision,
    checks,
    blocking_reasons,
    effective_risk,
    review_route,
    ...configuration,
  };
}
