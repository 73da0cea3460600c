// What each kind of event in an action's trace records.

import type { Receipt } from "#core";
import { toApiCall } from "../../host/shell-client/action.ts";
import type { ApprovalToken } from "../../host/shell-client/approval.ts";
import type { TraceEntry } from "../store/actions.ts";
import type { RecordedCall } from "./call.ts";
import type { ExecutedAction, FailedAction, StoredAction } from "./states.ts";

export function receivedEntry(action: StoredAction, call: RecordedCall): TraceEntry {
  const { id: action_id, request_id, authenticated_principal, capability, chain } = action;
  const caller = { authenticated_principal, capability, chain };
  const data = { action_id, request_id, ...caller, ...toApiCall(call) };
  return { type: "proposal_received", data };
}

export function verdictEntry(action: StoredAction, details?: TraceEntry["data"]): TraceEntry {
  const { status, decision, checks, blocking_reasons, effective_risk, review_route } = action;
  const { approval_required_at, policy_hash, catalog_hash } = action;
  const verdict = { status, decision, checks, blocking_reasons, effective_risk, review_route };
  const configuration = { approval_required_at, policy_hash, catalog_hash };
  return { type: "verdict", data: { ...verdict, ...configuration, ...details } };
}

/** An approver's answer. The shell's own, `expired` or `denied`, names nobody. */
export interface RecordedAnswer {
  readonly decision: "approved" | "rejected" | "expired" | "denied";
  readonly approver: string | null;
  readonly note: string | null;
  readonly token: ApprovalToken | null;
}

export function approvalEntry(
  { status, blocking_reasons }: StoredAction,
  answer: RecordedAnswer,
  receipt?: Receipt,
): TraceEntry {
  return { type: "approval", data: { ...answer, receipt, status, blocking_reasons } };
}

export function executionEntry(
  { status, blocking_reasons, attempts, result_omitted }: ExecutedAction | FailedAction,
  receipt: Receipt,
): TraceEntry {
  const data = { status, blocking_reasons, attempts, result_omitted, receipt };
  return { type: "execution", data };
}
