// Tells a review route that something waits. A notice has no parameters, and approves nothing.

import { canonicalize } from "#core";
import { endpointFault } from "../config/endpoint.ts";
import type { Tenant } from "../tenant.ts";
import { isAccepted } from "./actuator.ts";
import { Timeout } from "./timeout.ts";

/** Seconds before each further attempt. */
const RETRY_DELAYS = [2, 10, 60, 300, 1800];
const TIMEOUT_SECONDS = 10;

export function queueNotice({ database, options }: Tenant, id: string): void {
  database.run("INSERT INTO notices VALUES (?, 0, ?)", id, options.clock());
}

export function dueNotices({ database }: Tenant, now: number, limit: number): string[] {
  const query = "SELECT action_id FROM notices WHERE due_at <= ? ORDER BY due_at LIMIT ?";
  return database.all<{ action_id: string }>(query, now, limit).map((row) => row.action_id);
}

/** At least once, so a receiver may see the same `action_id` again. */
export async function deliverNotice(tenant: Tenant, id: string): Promise<void> {
  const { database } = tenant;
  const isDone = await post(tenant, id).catch(() => false);
  const { attempts = 0 } =
    database.one<{ attempts: number }>("SELECT attempts FROM notices WHERE action_id = ?", id) ??
    {};
  const delay = RETRY_DELAYS[attempts];
  if (!isDone) console.warn(JSON.stringify({ event: "webhook_failed", action_id: id, attempts }));
  if (isDone || delay === undefined)
    return database.run("DELETE FROM notices WHERE action_id = ?", id);
  const postpone = "UPDATE notices SET attempts = attempts + 1, due_at = ? WHERE action_id = ?";
  database.run(postpone, tenant.options.clock() + delay, id);
}

async function post(tenant: Tenant, id: string): Promise<boolean> {
  const action = tenant.actions.withId(id);
  const { review_routes } = tenant.settings.configuration.policy;
  const webhook = review_routes.get(action?.review_route ?? "")?.webhook;
  if (action?.status !== "pending_approval" || webhook === undefined) return true;
  if (endpointFault(webhook, tenant.variables) !== undefined) return false;

  const { actuator, operation } = tenant.actions.callOf(action);
  const { review_route, authenticated_principal, effective_risk } = action;
  const body = canonicalize({
    type: "approval_required",
    // Chat services show this member. Every name in it is one that an admin chose.
    text: `${authenticated_principal} waits for approval of ${actuator}/${operation} (${effective_risk} risk, route ${review_route}): ${id}`,
    tenant: tenant.name,
    action_id: id,
    actuator,
    operation,
    review_route,
    authenticated_principal,
    effective_risk,
    deadline: action.due_at,
  });
  const write = () => ({ headers: { "x-capgate-signature": tenant.notary.signText(body) }, body });
  return await Timeout.over(TIMEOUT_SECONDS, (timeout) =>
    tenant.connections.send(webhook, { timeout, write, read: isAccepted }),
  );
}
