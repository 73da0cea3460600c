// A new action: admitted and queued, held for approval, or denied. Each is one transaction.

import { InputError } from "#core";
import { randomHex } from "../host/crypto/bytes.ts";
import { RISKS, type Submission } from "../host/shell-client/action.ts";
import { admit, type Cleared } from "./admission/admit.ts";
import { takeBudget, takeCumulative } from "./admission/budget.ts";
import { listedOperation } from "./admission/context.ts";
import { asDenied, type Denied, SCOPE_PASSED } from "./admission/denied.ts";
import { ReleaseFirst } from "./admission/hook.ts";
import { readCapability } from "./admission/lineage.ts";
import { checkLoad, checkRunning } from "./admission/standing.ts";
import { CUMULATIVE, park } from "./approval/park.ts";
import { CREDENTIALS } from "./guards/secrets.ts";
import { deny, enqueue, verdictOf } from "./outcomes.ts";
import { redactCall, redactText } from "./redaction.ts";
import { sealCall } from "./sealed-calls.ts";
import type { FrozenCall, NewEvent, StoredAction } from "./store/actions.ts";
import { type KeyOf, principalOf } from "./store/keys.ts";
import { digestOf } from "./store/tokens.ts";
import type { Tenant } from "./tenant.ts";

/** @param refused Set for a call that has been judged already, and is only to be recorded. */
export async function propose(
  tenant: Tenant,
  key: KeyOf<"agent">,
  submission: Submission,
  callHash: string,
  refused?: Denied,
): Promise<StoredAction> {
  const { actuator, operation, parameters, governed_intent, actor, risk, gate } = submission;
  const call: FrozenCall = { actuator, operation, parameters, governed_intent, actor, risk };
  checkRequestId(submission.request_id);
  const claimed = { ...call, gate };
  const recorded = redactCall(tenant, claimed);
  const proposed = proposedAction(tenant, key, submission, callHash);
  const record = (action: StoredAction, verdict: NewEvent["data"]): StoredAction => {
    const { id, request_id, authenticated_principal, capability } = action;
    const received = {
      action_id: id,
      request_id,
      authenticated_principal,
      capability,
      ...recorded,
    };
    tenant.actions.save(
      action,
      tenant.now(),
      { type: "proposal_received", data: received },
      { type: "verdict", data: { ...verdictOf(action), ...verdict } },
    );
    return action;
  };

  try {
    checkRunning(tenant);
    checkLoad(tenant);
    const capability = readCapability(submission.capability ?? key.capability);
    const { examined } = capability;
    proposed.capability = { id: examined.token.id, digest: digestOf(examined) };
    if (refused) throw refused;
    const ancestors = [submission.parent, submission.root, key.parent].filter(Boolean);
    const application = { action: proposed, call, capability, ancestors };
    return await admit(tenant, { ...application, proof: submission.dpop_proof }, (cleared) => {
      // A copy, since this transaction may yet be rolled back.
      const action = structuredClone(proposed);
      if (recorded !== claimed) sealCall(tenant.database, action.id, call);
      return record(action, takeBudgetOrPark(tenant, action, cleared));
    });
  } catch (error) {
    const denial = asDenied(error);
    // The id of a token that did not verify is any text of the caller's.
    if (proposed.capability && denial.check === "capability")
      proposed.capability = {
        ...proposed.capability,
        id: redactText(tenant, proposed.capability.id),
      };
    return tenant.database.transaction(() =>
      record(proposed, { receipt: deny(tenant, proposed, claimed, denial) }),
    );
  }
}

/** An action is found by this id, so it is stored as it is. */
function checkRequestId(id = ""): void {
  const found = CREDENTIALS.find(([, credential]) => credential.test(id));
  if (found) throw new InputError(`request_id holds ${found[0]}`);
}

/** The budget step, which is the only one that may hold a call. */
function takeBudgetOrPark(
  tenant: Tenant,
  action: StoredAction,
  cleared: Cleared,
): NewEvent["data"] {
  const { token, matched, amount, cumulative, demands } = cleared;
  const triggers = new Set(demands.approval);
  action.grant_index = matched.index;
  action.evidence = cleared.evidence;
  action.hold = {
    budget: takeBudget(tenant.ledger, token, matched, amount),
    account: cumulative && { id: cumulative.id, units: cumulative.units },
  };
  if (cumulative && takeCumulative(tenant.ledger, cumulative)) triggers.add(CUMULATIVE);

  const needed = (name: string) => ({ name, passed: true, detail: "approval required" });
  action.checks = [
    ...SCOPE_PASSED,
    ...(triggers.has("risk") ? [] : [{ name: "risk", passed: true }]),
    ...[...triggers].map(needed),
  ];
  if (triggers.size === 0) {
    enqueue(tenant, action, cleared);
    return {};
  }
  if (cleared.isReserved) throw new ReleaseFirst([...triggers]);
  return park(tenant, action, cleared, triggers);
}

function proposedAction(
  tenant: Tenant,
  key: KeyOf<"agent">,
  submission: Submission,
  call_hash: string,
): StoredAction {
  const { policy, policy_hash, catalog_hash } = tenant.settings.configuration;
  const listed = listedOperation(tenant, submission);
  // Ids in order of time keep the newest rows of each index together.
  const id = `act_${Date.now().toString(16).padStart(12, "0")}${randomHex(10)}`;
  return {
    id,
    request_id: submission.request_id ?? id,
    status: "execution_pending",
    decision: "allow",
    checks: [],
    blocking_reasons: [],
    effective_risk:
      RISKS.findLast((each) => [listed?.risk, submission.risk].includes(each)) ?? "low",
    approval_required_at: policy.approval_required_at,
    review_route: null,
    authenticated_principal: principalOf(key),
    policy_hash,
    catalog_hash,
    audit_ref: "",
    created_at: tenant.now(),
    proposal: null,
    result: null,
    key_id: key.id,
    call_hash,
    is_joinable: submission.request_id === undefined,
    evidence: [],
    hold: {},
    approvals: [],
    attempts: 0,
    due_at: null,
    event_hashes: [],
  };
}
