// A submission is an action that the shell already has, or else a new one.

import { hashJson } from "capgate/core";
import { backend } from "#platform";
import { Refusal } from "../adapters/common/http/refusal.ts";
import type { Submission } from "../adapters/common/shell/action.ts";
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
      return { action, settled: tenant.scheduler.follow(action, earlier === undefined) };
    },
  );
  const latest = (await settled) ?? action;
  return request_id === undefined ? collected(tenant, latest.id) : latest;
}

function earlierAction(
  { actions, scheduler }: Tenant,
  principal: string,
  requestId: string | undefined,
  callHash: string,
): StoredAction | undefined {
  // Two identical calls at once are two calls. Only one that has had no outcome yet is joined.
  if (requestId === undefined)
    return actions.joinable(principal, callHash).find(({ id }) => !scheduler.hasSubmitter(id));
  const earlier = actions.withRequestId(principal, requestId);
  if (earlier === undefined || earlier.call_hash === callHash) return earlier;
  throw new Refusal(409, "request_id_conflict", "this request_id was used for a different call");
}

/** An outcome is given to a joining call once. The next identical call is a new action. */
function collected(tenant: Tenant, id: string): StoredAction {
  const action = tenant.actions.withId(id) as StoredAction;
  if (action.is_joinable && action.due_at === null)
    tenant.actions.save({ ...action, is_joinable: false }, tenant.now());
  return action;
}
