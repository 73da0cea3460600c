// Calls without a request id. A retry after a dropped connection looks just like a second call, so
// an identical call is given the earlier action until somebody has collected its outcome.

import { RequestError } from "../host/gate/request-error.ts";
import { describeTime } from "../host/kernel/readable.ts";
import { type EarlierRun, isSettled, type ShellCall } from "../host/shell-client/action.ts";
import { classificationOf, listedOperation } from "./admission/context.ts";
import { closeIfLapsed } from "./approval/closing.ts";
import { isOutcomeUnknown, type StoredAction } from "./store/actions.ts";
import type { Tenant } from "./tenant.ts";

/** Seconds after an action has finished for which its outcome answers an identical call. */
const OUTCOME_LIFETIME = 3600;

/** Seconds after a collection for which its answer may have been lost on the way. */
const RETRY_WINDOW = 300;

export class AlreadyExecuted extends RequestError {
  readonly earlier: EarlierRun;

  constructor(earlier: EarlierRun, advice: string) {
    const { action_id, status, finished_at } = earlier;
    const ran = status === "executed" ? "ran" : "may have run";
    const fact = `an identical call ${ran} as ${action_id} at ${describeTime(finished_at)}`;
    super(409, "already_executed", `${fact}, so this one was not run. ${advice}`);
    this.earlier = earlier;
  }
}

/** The action that has a bearing on an identical call. Those that have none any more are let go. */
export function findJoinable(
  tenant: Tenant,
  principal: string,
  callHash: string,
): StoredAction | undefined {
  for (const stored of tenant.actions.joinable(principal, callHash)) {
    const action = closeIfLapsed(tenant, stored);
    if (!action.is_joinable) continue;
    if (hasBearing(tenant, action)) return action;
    letGo(tenant, action);
  }
  return undefined;
}

function hasBearing(tenant: Tenant, action: StoredAction): boolean {
  if (action.collected_at !== undefined) return tenant.now() < action.collected_at + RETRY_WINDOW;
  // Whoever was denied on submission had that answer at once.
  if (action.status === "denied" && action.proposal === null) return false;
  return mayHaveRun(action) || !isStale(tenant, action);
}

/** An outcome that was given already, or is old, must not pass for this call's own. */
export function refuseRepeat(tenant: Tenant, action: StoredAction): void {
  const isCollected = action.collected_at !== undefined;
  if (!isCollected && !isStale(tenant, action)) return;
  const { id: action_id, status, result, result_omitted } = action;
  const finished_at = tenant.actions.finishedAt(action);
  const earlier = { action_id, status, finished_at, result, result_omitted };
  if (action.collected_at !== undefined) {
    const free = describeTime(action.collected_at + RETRY_WINDOW);
    const advice = `To run it a second time, give it a request id, or repeat it after ${free}`;
    throw new AlreadyExecuted(earlier, advice);
  }
  letGo(tenant, action);
  throw new AlreadyExecuted(earlier, "To run it a second time, repeat it");
}

/**
 * An outcome is given once, to the last call that joined: the earlier ones may have hung up. A read
 * changes nothing, so its outcome is as true for each of them.
 */
export function collect(tenant: Tenant, id: string, caller: ShellCall): StoredAction {
  const action = tenant.actions.withId(id) as StoredAction;
  if (!isSettled(action.status)) return action;
  const isOvertaken = action.attempts > 0 && tenant.collectors.get(id) !== caller;
  if (isOvertaken && classificationOf(tenant, caller).kind !== "read") {
    const message = `identical calls without request ids ran once, as ${id}, and the last was given the outcome. To run them side by side, give each a request id`;
    throw new RequestError(409, "outcome_collected", message);
  }
  markCollected(tenant, action, caller);
  return action;
}

/** An agent that polls for an outcome has it, and its next identical call is no wait for that one. */
export function collectByReading(tenant: Tenant, action: StoredAction): void {
  if (action.is_joinable && isSettled(action.status) && action.collected_at === undefined)
    markCollected(tenant, action, tenant.actions.recordedCallOf(action));
}

function markCollected(tenant: Tenant, action: StoredAction, call: ShellCall): void {
  if (mayHaveRun(action) && isCostlyToRepeat(tenant, action, call))
    tenant.actions.save({ ...action, collected_at: tenant.now() }, tenant.now());
  else letGo(tenant, action);
}

function letGo(tenant: Tenant, action: StoredAction): void {
  tenant.actions.save({ ...action, is_joinable: false }, tenant.now());
}

function isStale(tenant: Tenant, action: StoredAction): boolean {
  if (!isSettled(action.status)) return false;
  return tenant.now() >= tenant.actions.finishedAt(action) + OUTCOME_LIFETIME;
}

function mayHaveRun(action: StoredAction): boolean {
  return action.status === "executed" || isOutcomeUnknown(action);
}

function isCostlyToRepeat(tenant: Tenant, action: StoredAction, call: ShellCall): boolean {
  return action.effective_risk !== "low" || Boolean(listedOperation(tenant, call)?.amount);
}
