// Calls without a request id. A retry after a dropped connection looks just like a second call, so
// an identical call is given the earlier action until somebody has collected its outcome.

import { RequestError } from "../../host/gate/request-error.ts";
import { describeTime } from "../../host/kernel/display-text.ts";
import type { EarlierRun } from "../../host/shell-client/action.ts";
import { classificationOf, listedOperation } from "../admission/target.ts";
import { type ClosingDeps, closeIfLapsed } from "../approval/close-pending.ts";
import {
  hasSettled,
  isOutcomeUnknown,
  quorumOf,
  type SettledAction,
  type StoredAction,
} from "./states.ts";

export interface JoinDeps extends ClosingDeps {
  /** For each action that calls without a request id are waiting on, the last of them to arrive. */
  readonly lastJoiners: Map<string, object>;
}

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

/**
 * The action that decides an identical call's answer. Those that cannot are made unjoinable.
 *
 * @param approvals An action that needed fewer than this is passed over.
 */
export function findJoinable(
  deps: JoinDeps,
  principal: string,
  callHash: string,
  approvals = 0,
): StoredAction | undefined {
  for (const stored of deps.actions.joinable(principal, callHash)) {
    const action = closeIfLapsed(deps, stored);
    if (!action.is_joinable || quorumOf(action) < approvals) continue;
    if (!hasSettled(action) || stillMatters(deps, action)) return action;
    deps.actions.updateJoining(action, { is_joinable: false });
  }
  return undefined;
}

function stillMatters(deps: JoinDeps, action: SettledAction): boolean {
  const { collected_at } = action;
  if (collected_at !== undefined) return deps.clock.now() < collected_at + RETRY_WINDOW;
  // Whoever was denied on submission had that answer at once.
  if (action.status === "denied" && action.proposal === null) return false;
  return mayHaveRun(action) || !isStale(deps, action);
}

/** An outcome that was given already, or is old, must not pass for this call's own. */
export function refuseRepeat(deps: JoinDeps, action: StoredAction): void {
  if (!hasSettled(action)) return;
  const { id: action_id, status, result, collected_at } = action;
  if (collected_at === undefined && !isStale(deps, action)) return;
  const finished_at = deps.actions.finishedAt(action);
  const result_omitted = "result_omitted" in action ? action.result_omitted : undefined;
  const earlier = { action_id, status, finished_at, result, result_omitted };
  if (collected_at !== undefined) {
    const free = describeTime(collected_at + RETRY_WINDOW);
    const advice = `To run it a second time, give it a request id, or repeat it after ${free}`;
    throw new AlreadyExecuted(earlier, advice);
  }
  deps.actions.updateJoining(action, { is_joinable: false });
  throw new AlreadyExecuted(earlier, "To run it a second time, repeat it");
}

/**
 * An outcome is given once, to the last call that joined: the earlier ones may have hung up. A read
 * changes nothing, so its outcome is as true for each of them.
 */
export function collect(deps: JoinDeps, id: string, joiner: object): StoredAction {
  const action = deps.actions.get(id);
  if (!hasSettled(action)) return action;
  const isOvertaken = action.attempts > 0 && deps.lastJoiners.get(id) !== joiner;
  const kind = () =>
    classificationOf(deps.settings.configuration, deps.actions.callOf(action)).kind;
  if (isOvertaken && kind() !== "read") {
    const message = `identical calls without request ids ran once, as ${id}, and the last was given the outcome. To run them side by side, give each a request id`;
    throw new RequestError(409, "outcome_collected", message);
  }
  markCollected(deps, action);
  return action;
}

/** An agent that polls for an outcome has it, and its next identical call is no wait for that one. */
export function collectByReading(deps: JoinDeps, action: StoredAction): void {
  if (action.is_joinable && hasSettled(action) && action.collected_at === undefined)
    markCollected(deps, action);
}

function markCollected(deps: JoinDeps, action: SettledAction): void {
  const { actions, settings, clock } = deps;
  const { catalog } = settings.configuration;
  const isCostly =
    action.effective_risk !== "low" || listedOperation(catalog, actions.toolOf(action))?.amount;
  if (mayHaveRun(action) && isCostly) actions.updateJoining(action, { collected_at: clock.now() });
  else actions.updateJoining(action, { is_joinable: false });
}

function isStale({ actions, clock }: JoinDeps, action: SettledAction): boolean {
  return clock.now() >= actions.finishedAt(action) + OUTCOME_LIFETIME;
}

function mayHaveRun(action: SettledAction): boolean {
  return action.status === "executed" || isOutcomeUnknown(action);
}
