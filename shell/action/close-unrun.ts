// Ending an action of which nothing has run.

import type { Receipt } from "#core";
import type { CheckFailed } from "../admission/checks.ts";
import { redactCall, redactEvidence, redactReason } from "../redaction/redact.ts";
import type { ActionStore } from "../store/actions.ts";
import type { EncryptedCalls } from "../store/encrypted-calls.ts";
import type { Ledger } from "../store/ledger.ts";
import type { Configuration, Settings } from "../store/settings.ts";
import type { ActionCall } from "./call.ts";
import { type ApprovalState, type ReceiptDeps, receiptFor } from "./receipts.ts";
import { type AnyAction, IDLE, type PendingApprovalAction, type QueuedAction } from "./states.ts";

export interface CloseDeps extends ReceiptDeps {
  readonly settings: Settings;
  readonly ledger: Ledger;
  readonly encryptedCalls: EncryptedCalls;
  readonly actions: ActionStore;
}

/** Why a call will not run: what its action then says, and what its receipt does. */
export interface Ending {
  readonly changes: Pick<AnyAction, "checks" | "evidence" | "blocking_reasons">;
  readonly outcome: {
    readonly decision: {
      readonly verdict: "deny";
      readonly reason: string;
      readonly guard: string;
    };
    readonly approval: ApprovalState;
  };
}

export function endingByFailure(
  configuration: Configuration,
  action: AnyAction,
  call: ActionCall,
  failure: CheckFailed,
): Ending {
  const reason = redactReason(configuration, call, failure);
  const earlier = action.checks.filter(({ name }) => name !== failure.check);
  const passed = earlier.length > 0 ? earlier : failure.passedBefore;
  const checks = [...passed, { name: failure.check, passed: false, detail: reason }];
  const evidence = failure.evidence
    ? redactEvidence(configuration, call, failure.evidence)
    : action.evidence;
  return {
    changes: { checks, evidence, blocking_reasons: [reason] },
    outcome: { decision: { verdict: "deny", reason, guard: failure.guard }, approval: "denied" },
  };
}

export function endingWithoutApproval(
  { checks, evidence }: PendingApprovalAction,
  approval: "rejected" | "expired",
): Ending {
  const reason = `approval ${approval}`;
  return {
    changes: { checks, evidence, blocking_reasons: [reason] },
    outcome: { decision: { verdict: "deny", reason, guard: "kernel" }, approval },
  };
}

/**
 * Gives back all that the action holds, forgets its secrets and signs its last receipt. It belongs
 * in the transaction that stores the action with the `closed` members.
 */
export function closeUnrun(
  deps: CloseDeps,
  action: PendingApprovalAction | QueuedAction,
  { changes, outcome }: Ending,
): { closed: Ending["changes"] & typeof IDLE; receipt: Receipt } {
  deps.ledger.release(action.hold);
  deps.encryptedCalls.remove(action.id);
  // The trace's copy was redacted by the policy of its day, whose patterns may have gone since.
  const call = redactCall(deps.settings.configuration, deps.actions.recordedCallOf(action));
  const receipt = receiptFor(deps, { ...action, ...changes }, call, outcome);
  return { closed: { ...changes, ...IDLE }, receipt };
}
