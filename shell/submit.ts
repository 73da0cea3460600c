// A submission is an action that the shell already has, or else a new one.

import { hashJson } from "capgate/core";
import { backend } from "#platform";
import { Refusal } from "../adapters/common/http/refusal.ts";
import type { Submission } from "../adapters/common/shell/action.ts";
import { asDenied } from "./admission/denied.ts";
import { readCapability } from "./admission/lineage.ts";
import { checkStanding } from "./admission/standing.ts";
import { propose } from "./propose.ts";
import type { StoredAction } from "./store/actions.ts";
import { type KeyOf, principalOf } from "./store/keys.ts";
import type { Tenant } from "./tenant.ts";

/** Gives the action when it has run, is held or denied, or has been waited for long enough. */
export async function submit(
  tenant: Tenant,
  key: KeyOf<"agent">,
  submission: Submission,
): Promise<StoredAction> {
  const { actuator, operation, parameters, governed_intent, request_id } = submission;
  const principal = principalOf(key);
  const callHash = hashJson(backend, { actuator, operation, parameters, governed_intent });
  const { action, settled } = await tenant.turns.take(
    `${principal} ${request_id ?? callHash}`,
    async () => {
      const earlier = earlierAction(tenant, principal, request_id, callHash);
      const action = earlier ?? (await propose(tenant, key, submission, callHash));
      if (request_id === undefined) tenant.collectors.set(action.id, submission);
      return { action, settled: tenant.scheduler.follow(action) };
    },
  );
  try {
    const latest = (await settled) ?? action;
    return request_id === undefined ? collected(tenant, latest.id, submission) : latest;
  } finally {
    if (tenant.collectors.get(action.id) === submission) tenant.collectors.delete(action.id);
  }
}

function earlierAction(
  tenant: Tenant,
  principal: string,
  requestId: string | undefined,
  callHash: string,
): StoredAction | undefined {
  // A retry after a dropped connection looks just like a second call, so both are joined.
  if (requestId === undefined)
    return tenant.actions.joinable(principal, callHash).find((each) => !isStranded(tenant, each));
  const earlier = tenant.actions.withRequestId(principal, requestId);
  if (earlier === undefined || earlier.call_hash === callHash) return earlier;
  throw new Refusal(409, "request_id_conflict", "this request_id was used for a different call");
}

/** Whether it is held, and approving it would only deny it. */
function isStranded(tenant: Tenant, action: StoredAction): boolean {
  if (action.status !== "pending_approval") return false;
  try {
    const stored = tenant.tokens.withDigest(action.capability?.digest ?? "");
    checkStanding(tenant, action, readCapability(stored).examined.token);
    return false;
  } catch (error) {
    return asDenied(error).check !== "emergency_stop";
  }
}

/**
 * An outcome is given once, to the last call that joined: the earlier ones may have hung up. The
 * next identical call is a new action.
 */
function collected(tenant: Tenant, id: string, caller: Submission): StoredAction {
  const action = tenant.actions.withId(id) as StoredAction;
  if (action.due_at === null && action.attempts > 0 && tenant.collectors.get(id) !== caller) {
    const message = `identical calls without request ids ran once, as ${id}, and the last was given the outcome`;
    throw new Refusal(409, "outcome_collected", message);
  }
  if (action.is_joinable && action.due_at === null)
    tenant.actions.save({ ...action, is_joinable: false }, tenant.now());
  return action;
}
