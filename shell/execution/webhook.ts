// Tells a review route that something waits. A notice has no arguments, and approves nothing.

import { canonicalize } from "#core";
import { Timeout } from "../concurrency/timeout.ts";
import { endpointFault } from "../config/endpoint.ts";
import type { ShellVariables } from "../runtime.ts";
import type { ActionStore } from "../store/actions.ts";
import type { NoticeQueue } from "../store/notices.ts";
import type { Settings } from "../store/settings.ts";
import { type ActuatorDeps, isAccepted } from "./actuator.ts";

export interface WebhookDeps extends ActuatorDeps {
  readonly tenantName: string;
  readonly variables: ShellVariables;
  readonly settings: Settings;
  readonly actions: ActionStore;
  readonly notices: NoticeQueue;
}

/** Seconds before each further attempt. */
const RETRY_DELAYS = [2, 10, 60, 300, 1800];
const TIMEOUT_SECONDS = 10;

/** At least once, so a receiver may see the same `action_id` again. */
export async function deliverNotice(deps: WebhookDeps, id: string): Promise<void> {
  const { notices, clock } = deps;
  const isDone = await post(deps, id).catch(() => false);
  const attempts = notices.failedAttempts(id);
  const delay = RETRY_DELAYS[attempts];
  if (!isDone) console.warn(JSON.stringify({ event: "webhook_failed", action_id: id, attempts }));
  if (isDone || delay === undefined) notices.remove(id);
  else notices.postpone(id, clock.exact() + delay);
}

async function post(deps: WebhookDeps, id: string): Promise<boolean> {
  const action = deps.actions.withId(id);
  if (action?.status !== "pending_approval") return true;
  const { review_route, authenticated_principal, effective_risk } = action;
  const webhook = deps.settings.configuration.policy.review_routes.get(review_route)?.webhook;
  if (webhook === undefined) return true;
  if (endpointFault(webhook, deps.variables) !== undefined) return false;

  const { server_id: actuator, tool_name: operation } = deps.actions.toolOf(action);
  const body = canonicalize({
    type: "approval_required",
    // Chat services show this member. Every name in it is one that an admin chose.
    text: `${authenticated_principal} waits for approval of ${actuator}/${operation} (${effective_risk} risk, route ${review_route}): ${id}`,
    tenant: deps.tenantName,
    action_id: id,
    actuator,
    operation,
    review_route,
    authenticated_principal,
    effective_risk,
    deadline: action.due_at,
  });
  const write = () => ({ headers: { "x-capgate-signature": deps.signer.signText(body) }, body });
  return await Timeout.over(TIMEOUT_SECONDS, (timeout) =>
    deps.connections.send(webhook, { timeout, write, read: isAccepted }),
  );
}
