// One attempt at an authorized call. The attempt is on disk before the call leaves, so an action
// that comes here with one recorded may have run.

import type { Decision, Receipt } from "capgate/core";
import { agentOf, guardContext, targetOf } from "../admission/context.ts";
import { asDenied, type Denied } from "../admission/denied.ts";
import { release } from "../admission/hook.ts";
import { readCapability } from "../admission/lineage.ts";
import { checkConfiguration, checkStanding } from "../admission/standing.ts";
import type { Actuator } from "../config/catalog.ts";
import { revalidate } from "../guards/guard.ts";
import { deny } from "../outcomes.ts";
import { receiptFor } from "../receipts.ts";
import type { FrozenCall, StoredAction } from "../store/actions.ts";
import type { Tenant } from "../tenant.ts";
import type { Reply } from "./actuator.ts";
import { callHttp } from "./http.ts";
import { callMcp } from "./mcp.ts";

/** Seconds before each further attempt, for an idempotent actuator. */
const RETRY_DELAYS = [0.25, 1, 4, 16];

const UNKNOWN = "outcome unknown";

export async function execute(tenant: Tenant, id: string): Promise<StoredAction> {
  const action = tenant.actions.withId(id) as StoredAction;
  if (action.status !== "execution_pending") return action;
  const call = tenant.actions.callOf(action);

  let actuator: Actuator;
  try {
    const { token } = readCapability(
      tenant.tokens.withDigest(action.capability?.digest ?? ""),
    ).examined;
    checkConfiguration(tenant, action);
    const target = targetOf(tenant, call);
    actuator = target.actuator;
    if (action.attempts > 0 && !mayRetry(actuator, action)) return finish(tenant, action, call);
    const covered = { action, call, token, target, agent: agentOf(tenant, action) };
    const context = guardContext(tenant, covered, action.grant_index as number);
    await revalidate(tenant.settings.configuration.guard, context);
    tenant.database.transaction(() => {
      checkStanding(tenant, action, token);
      action.hold = tenant.ledger.capture(action.hold);
      action.attempts++;
      tenant.actions.save(action, tenant.now());
    });
  } catch (error) {
    return await stop(tenant, action, call, asDenied(error));
  }

  const reply = await dispatch(tenant, action, call, actuator);
  if ((reply && !reply.isTransient) || !mayRetry(actuator, action))
    return finish(tenant, action, call, reply);
  action.due_at = tenant.options.clock() + (RETRY_DELAYS[action.attempts - 1] as number);
  tenant.actions.save(action, tenant.now());
  return action;
}

function mayRetry({ idempotent }: Actuator, { attempts }: StoredAction): boolean {
  return idempotent && attempts <= RETRY_DELAYS.length;
}

/** Gives nothing when the outcome is unknown. The platform's error may quote a secret URL. */
async function dispatch(
  tenant: Tenant,
  action: StoredAction,
  call: FrozenCall,
  actuator: Actuator,
) {
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), actuator.timeout_seconds * 1000);
  try {
    const attempt = { tenant, action, call, actuator, signal: timeout.signal };
    return await (actuator.type === "mcp" ? callMcp(attempt) : callHttp(attempt));
  } catch {
    return undefined;
  } finally {
    clearTimeout(timer);
  }
}

/** The last check said no. If an earlier attempt may have run, what it holds stays counted. */
async function stop(tenant: Tenant, action: StoredAction, call: FrozenCall, denial: Denied) {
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
  const reason = reply ? reply.error && `tool server error: ${reply.error}` : UNKNOWN;
  const decision: Decision = reason ? { verdict: "incomplete", reason } : { verdict: "allow" };
  return tenant.database.transaction(() => {
    const cost = tenant.ledger.settle(action.hold, reply?.cost);
    action.hold = {};
    action.due_at = null;
    action.status = reason ? "execution_failed" : "executed";
    action.blocking_reasons = reason ? [reason, ...otherReasons] : [];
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
