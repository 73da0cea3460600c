// One attempt at an authorized call. The attempt is on disk before the call leaves, so an action
// that comes here with one recorded may have run.

import type { Decision } from "#core";
import type { ActionCall } from "../action/call.ts";
import { type CloseDeps, closeUnrun, endingByFailure } from "../action/close-unrun.ts";
import { receiptFor } from "../action/receipts.ts";
import {
  type ExecutedAction,
  type FailedAction,
  IDLE,
  type QueuedAction,
  type StoredAction,
} from "../action/states.ts";
import { executionEntry } from "../action/trace.ts";
import { asCheckFailed, CheckFailed } from "../admission/checks.ts";
import { type GuardContextDeps, guardContext } from "../admission/guard-context.ts";
import type { Reservations } from "../admission/hook.ts";
import { KeySetFailed, refreshIssuers } from "../admission/issuers.ts";
import { capabilityOf } from "../admission/lineage.ts";
import {
  agentOf,
  checkCall,
  checkConfiguration,
  issuersOf,
  recheck,
} from "../admission/recheck.ts";
import { targetOf } from "../admission/target.ts";
import type { Actuator } from "../config/catalog.ts";
import { revalidate } from "../guards/guard.ts";
import type { ShellVariables } from "../runtime.ts";
import type { Reply } from "./actuator.ts";
import { type DispatchDeps, type Dispatched, dispatch } from "./dispatch.ts";
import type { Rests } from "./rests.ts";

export interface ExecuteDeps extends DispatchDeps, CloseDeps, GuardContextDeps {
  readonly variables: ShellVariables;
  readonly reservations: Reservations;
  readonly rests: Rests;
}

/** Seconds before each further attempt, for an idempotent actuator. */
const RETRY_DELAYS = [0.25, 1, 4, 16];

// In seconds: how often a call looks again at a key set that is down, and for how long.
const KEY_SET_DELAY = 5;
const KEY_SET_PATIENCE = 3600;

const UNKNOWN = "outcome unknown";
const TOOL_ERROR = "tool server error: ";

export async function execute(deps: ExecuteDeps, id: string): Promise<StoredAction> {
  const { actions, settings } = deps;
  const queued = actions.get(id);
  if (queued.status !== "execution_pending") return queued;
  const call = actions.callOf(queued);

  let actuator: Actuator;
  let dispatched: Dispatched;
  try {
    const presented = capabilityOf(deps.tokens, queued).examined;
    const { token } = presented;
    checkConfiguration(settings, queued);
    checkCall(queued, call);
    const target = targetOf(settings.configuration.catalog, deps.variables, call);
    actuator = target.actuator;
    if (queued.attempts > 0 && retryDelay(actuator, queued) === undefined)
      return finish(deps, queued, call);
    const fetching = refreshIssuers(settings, () => issuersOf(token, queued));
    if (fetching) await fetching;
    const guarded = { action: queued, call, presented, target, agent: agentOf(deps.keys, queued) };
    await revalidate(settings.configuration.guard, guardContext(deps, guarded, queued.grant_index));
    // A handshake is not begun for a call that may not run. HTTP has none.
    if (actuator.type === "mcp") recheck(deps, queued, token, queued);
    dispatched = await dispatch(deps, queued, call, actuator, token);
  } catch (error) {
    const waiting = error instanceof KeySetFailed ? waitForKeySet(deps, queued) : undefined;
    return waiting ?? (await stop(deps, queued, call, asCheckFailed(error)));
  }

  const { action, reply } = dispatched;
  // An error of the tool's own is an answer: it says more of the call than of the tool.
  const isAnswered = reply !== undefined && !reply.isTransient;
  if (isAnswered) deps.rests.recordAnswer(actuator);
  else deps.rests.recordFailure(actuator);
  const delay = isAnswered ? undefined : retryDelay(actuator, action);
  if (delay !== undefined) {
    const postponed: QueuedAction = { ...action, due_at: deps.clock.exact() + delay };
    return actions.transition(action, "retry_later", postponed);
  }
  if (action.attempts > 0) return finish(deps, action, call, reply);
  return await stop(deps, action, call, new CheckFailed("availability", TOOL_ERROR + reply?.error));
}

/** Unset once the call has waited long enough. */
function waitForKeySet(
  { actions, clock }: ExecuteDeps,
  action: QueuedAction,
): QueuedAction | undefined {
  const now = clock.exact();
  const { waiting_since = now } = action;
  if (now - waiting_since >= KEY_SET_PATIENCE) return undefined;
  const postponed: QueuedAction = { ...action, waiting_since, due_at: now + KEY_SET_DELAY };
  return actions.transition(action, "retry_later", postponed);
}

/** After at least one try. Unset if there is to be no other. */
function retryDelay(
  { idempotent }: Actuator,
  { attempts, false_starts = 0 }: QueuedAction,
): number | undefined {
  return idempotent ? RETRY_DELAYS[attempts + false_starts - 1] : undefined;
}

/** The call will not be sent now. If an earlier attempt may have run, what it holds stays counted. */
async function stop(
  deps: ExecuteDeps,
  action: QueuedAction,
  call: ActionCall,
  failure: CheckFailed,
): Promise<StoredAction> {
  if (action.attempts > 0) return finish(deps, action, call, undefined, failure.message);
  const ending = endingByFailure(deps.settings.configuration, action, call, failure);
  const aborted = deps.database.transaction(() => {
    const { closed, receipt } = closeUnrun(deps, action, ending);
    const next: FailedAction = { ...action, ...closed, status: "execution_failed" };
    return deps.actions.transition(action, "abort", next, executionEntry(next, receipt));
  });
  if (action.has_reservation) await deps.reservations.release(action.id);
  return aborted;
}

function finish(
  deps: ExecuteDeps,
  action: QueuedAction,
  call: ActionCall,
  reply?: Reply,
  ...otherReasons: string[]
): ExecutedAction | FailedAction {
  const errors = reply?.error === undefined ? [] : [TOOL_ERROR + reply.error];
  // A failure, and its cost, say nothing of an earlier attempt that was never answered.
  const isUnknown = !reply || (errors.length > 0 && Boolean(action.unanswered));
  const reasons = [...(isUnknown ? [UNKNOWN] : []), ...errors, ...otherReasons];
  const [reason] = reasons;
  const isSuccess = reason === undefined;
  const decision: Decision = isSuccess ? { verdict: "allow" } : { verdict: "incomplete", reason };
  const result = reply?.result ?? null;
  const next: ExecutedAction | FailedAction = {
    ...action,
    ...IDLE,
    status: isSuccess ? "executed" : "execution_failed",
    blocking_reasons: reasons,
    result,
    result_omitted: reply?.omitted,
  };
  return deps.database.transaction(() => {
    const cost = deps.ledger.settle(action.hold, isUnknown ? undefined : reply.cost);
    const receipt = receiptFor(deps, next, call, { decision, approval: "approved", result, cost });
    const event = isSuccess ? "succeed" : "fail";
    return deps.actions.transition(action, event, next, executionEntry(next, receipt));
  });
}
