// The budget step. It is the last, and the only one that may ask for approval, so nobody is asked
// about a call that another step would deny.

import type { ActionCheck } from "../../host/shell-client/action.ts";
import type { Hold, Ledger } from "../store/ledger.ts";
import type { PassedGrant } from "./admit.ts";
import { takeBudget, takeCumulative } from "./budget.ts";
import { SCOPE_PASSED } from "./checks.ts";
import { ReleaseFirst } from "./hook.ts";

export interface AdmissionDecision {
  readonly decision: "allow" | "needs_approval";
  readonly checks: readonly ActionCheck[];
  readonly hold: Hold;
  /** Whether the call has brought its cumulative account to the threshold. */
  readonly isOverThreshold: boolean;
}

/** It belongs in admission's transaction. @throws {CheckFailed} */
export function takeBudgetAndDecide(ledger: Ledger, passed: PassedGrant): AdmissionDecision {
  const { token, matched, amount, cumulative, requirements } = passed;
  const hold = {
    budget: takeBudget(ledger, token, matched, amount),
    account: cumulative && { id: cumulative.id, units: cumulative.units },
  };
  const triggers = new Set(requirements.approval);
  if (cumulative && takeCumulative(ledger, cumulative))
    triggers.add("require_cumulative_approval_above");
  if (triggers.size > 0 && passed.isReserved) throw new ReleaseFirst([...triggers]);

  const checks = [
    ...SCOPE_PASSED,
    ...(triggers.has("risk") ? [] : [{ name: "risk", passed: true }]),
    ...[...triggers].map((name) => ({ name, passed: true, detail: "approval required" })),
  ];
  const isOverThreshold = triggers.has("require_cumulative_approval_above");
  return {
    decision: triggers.size > 0 ? "needs_approval" : "allow",
    checks,
    hold,
    isOverThreshold,
  };
}
