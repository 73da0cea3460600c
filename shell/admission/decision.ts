// The budget step. It is the last, and the only one that may ask for approval, so nobody is asked
// about a call that another step would deny.

import { quoteName } from "#core";
import type { ActionCheck } from "../../host/shell-client/action.ts";
import type { Hold, Ledger } from "../store/ledger.ts";
import type { ChosenGrant, PassedCall } from "./admit.ts";
import { takeBudget, takeCumulative } from "./budget.ts";
import { SCOPE_PASSED } from "./checks.ts";
import type { ApprovalTrigger } from "./constraints.ts";
import { ReleaseFirst } from "./hook.ts";

export interface AdmissionDecision {
  readonly decision: "allow" | "needs_approval";
  readonly checks: readonly ActionCheck[];
  readonly hold: Hold;
  /** Whether the call has brought its cumulative account to the threshold. */
  readonly isOverThreshold: boolean;
}

/** It belongs in admission's transaction, so all of a chain's tokens are charged or none. @throws {CheckFailed} */
export function takeBudgetAndDecide(ledger: Ledger, passed: PassedCall): AdmissionDecision {
  const { grants, requirements } = passed;
  const triggers = new Set(requirements.approval);
  const [own, ...below] = grants.map((chosen): Hold => {
    const { cumulative } = chosen;
    const budget = takeBudget(ledger, chosen);
    if (cumulative && takeCumulative(ledger, cumulative))
      triggers.add("require_cumulative_approval_above");
    return { budget, account: cumulative && { id: cumulative.id, units: cumulative.units } };
  });
  const hold = { ...own, descendants: below.length > 0 ? below : undefined };
  if (triggers.size > 0 && passed.isReserved) throw new ReleaseFirst([...triggers]);

  const checks = [
    ...SCOPE_PASSED,
    ...(triggers.has("risk") ? [] : [{ name: "risk", passed: true }]),
    ...[...triggers].map((name) => ({ name, passed: true, detail: describe(name, grants) })),
  ];
  const isOverThreshold = triggers.has("require_cumulative_approval_above");
  return {
    decision: triggers.size > 0 ? "needs_approval" : "allow",
    checks,
    hold,
    isOverThreshold,
  };
}

function describe(trigger: ApprovalTrigger, grants: readonly ChosenGrant[]): string {
  const asking = trigger === "ask" ? grants.find(({ grant }) => grant.ask) : undefined;
  if (asking === undefined) return "approval required";
  const token = quoteName(asking.examined.token.id);
  return `approval required: the token ${token} allows this call only if a person agrees`;
}
