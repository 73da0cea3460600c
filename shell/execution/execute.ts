// One attempt at an authorized call. The attempt is on disk before the call leaves, so an action
// that comes here with one recorded may have run.

import type { Decision, Receipt } from "#core";
import { guardContext, targetOf } from "../admission/context.ts";
import { asDenied, Denied } from "../admission/denied.ts";
import { release } from "../admission/hook.ts";
import { capabilityOf } from "../admission/lineage.ts";
import { agentOf, checkCall, checkConfiguration, checkStanding } from "../admission/standing.ts";
import type { Actuator } from "../config/catalog.ts";
import { revalidate } from "../guards/guard.ts";
import { deny } from "../outcomes.ts";
import { receiptFor } from "../receipts.ts";
import type { FrozenCall, StoredAction } from "../store/actions.ts";
import type { Tenant } from "../tenant.ts";
import type { Reply } from "./actuator.ts";
import { dispatch } from "./dispatch.ts";

/** Seconds before each further attempt, for an idempotent actuator. */
const RETRY_DELAYS = [0.25, 1, 4, 16];

const UNKNOWN = "outcome unknown";
const TOOL_ERROR = "tool server error: ";

export async function execute(tenant: Tenant, id: string): Promise<StoredAction> {
  const action = tenant.actions.withId(id) as StoredAction;
  if (action.status !== "execution_pending") return action;
  const call = tenant.actions.callOf(action);

  let actuator: Actuator;
  let reply: Reply | undefined;
  try {
    const { token } = capabilityOf(tenant, action).examined;
    checkConfiguration(tenant, action);
    checkCall(action, call);
    const target = targetOf(tenant, call);
    actuator = target.actuator;
    if (action.attempts > 0 && !mayRetry(actuator, action)) return finish(tenant, action, call);
    const covered = { action, call, token, target, agent: agentOf(tenant, action) };
    const context = guardContext(tenant, covered, action.grant_index as number);
    await revalidate(tenant.settings.configuration.guard, context);
    // A handshake is not begun for a call that may not run. HTTP has none.
    if (actuator.type === "mcp") checkStanding(tenant, action, token);
    reply = await dispatch({ tenant, action, call, actuator }, token);
  } catch (error) {
    return await stop(tenant, action, call, asDenied(error));
  }

  if ((reply && !reply.isTransient) || !mayRetry(actuator, action)) {
    if (action.attempts > 0) return finish(tenant, action, call, reply);
    return await stop(tenant, action, call, new Denied("availability", TOOL_ERROR + reply?.error));
  }
  action.due_at = tenant.options.clock() + (RETRY_DELAYS[triesOf(action) - 1] as number);
  tenant.actions.save(action, tenant.now());
  return action;
}

function triesOf({ attempts, false_starts = 0 }: StoredAction): number {
  return attempts + false_starts;
}

function mayRetry({ idempotent }: Actuator, action: StoredAction): boolean {
  return idempotent && triesOf(action) <= RETRY_DELAYS.length;
}

/** The call will not be sent now. If an earlier attempt may have run, what it holds stays counted. */
async function stop(
  tenant: Tenant,
  action: StoredAction,
  call: FrozenCall,
  denial: Denied,
): Promise<StoredAction> {
  if (action.attempts > 0) return finish(tenant, action, call, undefined, denial.message);
  tenant.database.transaction(() => {
    const receipt = deny(tenant, action, call, denial, "execution_failed");
    record(tenant, action, receipt);
  });
  if (action.has_reservation) await release(tenant, action.id);
  return action;
}

function finish(
  tenant: Tenant,
  action: StoredAction,
  call: FrozenCall,
  reply?: Reply,
  ...otherReasons: string[]
): StoredAction {
  const failure = reply?.error && TOOL_ERROR + reply.error;
  // A failure, and its cost, say nothing of an earlier attempt that was never answered.
  const isUnknown = !reply || Boolean(failure && action.unanswered);
  const reasons = [isUnknown && UNKNOWN, failure, ...otherReasons].filter(Boolean) as string[];
  const [reason] = reasons;
  const decision: Decision = reason ? { verdict: "incomplete", reason } : { verdict: "allow" };
  return tenant.database.transaction(() => {
    const cost = tenant.ledger.settle(action.hold, isUnknown ? undefined : reply.cost);
    action.hold = {};
    action.due_at = null;
    action.status = reason ? "execution_failed" : "executed";
    action.blocking_reasons = reasons;
    action.result = reply?.result ?? null;
    action.result_omitted = reply?.omitted;
    const outcome = { decision, park: "approved", result: action.result, cost } as const;
    return record(tenant, action, receiptFor(tenant, action, call, outcome));
  });
}

function record(tenant: Tenant, action: StoredAction, receipt: Receipt): StoredAction {
  const { status, blocking_reasons, attempts, result_omitted } = action;
  const data = { status, blocking_reasons, attempts, result_omitted, receipt };
  tenant.actions.save(action, tenant.now(), { type: "execution", data });
  return action;
}
