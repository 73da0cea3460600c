// A submission is an action that the shell already has, or else a new one.

import { RequestError } from "../host/gate/request-error.ts";
import type { Submission } from "../host/shell-client/action.ts";
import { coverageDenial } from "./admission/coverage.ts";
import { asDenied } from "./admission/denied.ts";
import { readCapability } from "./admission/lineage.ts";
import { closeIfLapsed } from "./approval/closing.ts";
import { collect, findJoinable, refuseRepeat } from "./join.ts";
import { propose } from "./propose.ts";
import { hashOfCall, type StoredAction } from "./store/actions.ts";
import { type KeyOf, principalOf } from "./store/keys.ts";
import { digestOf } from "./store/tokens.ts";
import type { Tenant } from "./tenant.ts";

/** Gives the action when it has run, is held or denied, or has been waited for long enough. */
export async function submit(
  tenant: Tenant,
  key: KeyOf<"agent">,
  submission: Submission,
): Promise<StoredAction> {
  const { request_id } = submission;
  const callHash = hashOfCall(submission);
  const { action, settled } = await tenant.turns.take(
    `${principalOf(key)} ${request_id ?? callHash}`,
    async () => {
      const actionFor = request_id === undefined ? joinOrPropose : repeatOrPropose;
      const action = await actionFor(tenant, key, submission, callHash);
      if (request_id === undefined) tenant.collectors.set(action.id, submission);
      return { action, settled: tenant.scheduler.follow(action) };
    },
  );
  try {
    const latest = (await settled) ?? action;
    return request_id === undefined ? collect(tenant, latest.id, submission) : latest;
  } finally {
    if (tenant.collectors.get(action.id) === submission) tenant.collectors.delete(action.id);
  }
}

function joinOrPropose(
  tenant: Tenant,
  key: KeyOf<"agent">,
  submission: Submission,
  callHash: string,
): StoredAction | Promise<StoredAction> {
  const earlier = findJoinable(tenant, principalOf(key), callHash);
  const denial = earlier && coverageDenial(tenant, key, submission);
  if (earlier === undefined || denial) return propose(tenant, key, submission, callHash, denial);
  refuseRepeat(tenant, earlier);
  return earlier;
}

function repeatOrPropose(
  tenant: Tenant,
  key: KeyOf<"agent">,
  submission: Submission,
  callHash: string,
): StoredAction | Promise<StoredAction> {
  const earlier = tenant.actions.withRequestId(principalOf(key), submission.request_id as string);
  if (earlier === undefined) return propose(tenant, key, submission, callHash);
  if (earlier.call_hash !== callHash)
    throw new RequestError(
      409,
      "request_id_conflict",
      "this request_id was used for a different call",
    );
  // A retry must learn what became of its call, even if its token has run out or its proof is spent.
  const isRetry = earlier.status === "denied" || hasSameToken(earlier, key, submission);
  const denial = isRetry ? undefined : coverageDenial(tenant, key, submission);
  if (denial === undefined) return closeIfLapsed(tenant, earlier);
  const message = `this request_id has an action, which may have run, and this token does not cover it: ${denial.message}`;
  throw new RequestError(403, "not_covered", message);
}

function hasSameToken(action: StoredAction, key: KeyOf<"agent">, submission: Submission): boolean {
  try {
    const { examined } = readCapability(submission.capability ?? key.capability);
    return (
      digestOf(examined) === action.capability?.digest && examined.token.subject === key.subject
    );
  } catch (error) {
    asDenied(error);
    return false;
  }
}
