// A request is for an action that the shell already has, or else for a new one.

import { LimitReached } from "../../host/gate/limit-reached.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { checkRepeat, readOffer } from "../admission/check-token.ts";
import { asCheckFailed } from "../admission/checks.ts";
import { refreshLineage } from "../admission/lineage.ts";
import { closeIfLapsed } from "../approval/close-pending.ts";
import type { Scheduler } from "../execution/scheduler.ts";
import { type KeyOf, principalOf } from "../store/keys.ts";
import { digestOf } from "../store/tokens.ts";
import { type ActionRequest, hashOfCall } from "./call.ts";
import { collect, findJoinable, type JoinDeps, refuseRepeat } from "./join.ts";
import { type ProposeDeps, propose } from "./propose.ts";
import { quorumOf, type StoredAction } from "./states.ts";

export interface SubmitDeps extends ProposeDeps, JoinDeps {
  readonly scheduler: Scheduler;
}

interface Submitted {
  /** The action when it has settled, awaits approval, or has been waited for long enough. */
  readonly answer: Promise<StoredAction>;
}

/**
 * Returns once the action is stored or found. Nothing of the request is kept while its answer is
 * waited for, so a call in a queue takes no memory.
 */
export function submit(
  deps: SubmitDeps,
  key: KeyOf<"agent">,
  given: ActionRequest,
): Promise<Submitted> {
  const releases: (() => void)[] = [];
  const onNonceSpent = (release: () => void) => releases.push(release);
  const credentials = { ...given.credentials, onNonceSpent };
  const request = { ...given, credentials };
  const { request_id } = request;
  const callHash = hashOfCall(request.call);
  return deps.locks.run(`${principalOf(key)} ${request_id ?? callHash}`, async () => {
    try {
      const fetching = refreshLineage(deps, () => readOffer(key, credentials));
      if (fetching) await fetching;
      if (request_id === undefined)
        return { answer: followJoined(deps, await joinOrPropose(deps, key, request, callHash)) };
      const action = await repeatOrPropose(deps, key, { ...request, request_id }, callHash);
      return { answer: deps.scheduler.follow(action) };
    } catch (error) {
      if (error instanceof LimitReached) for (const release of releases) release();
      throw error;
    }
  });
}

function followJoined(deps: SubmitDeps, action: StoredAction): Promise<StoredAction> {
  const { lastJoiners, scheduler } = deps;
  const { id } = action;
  const joiner = {};
  lastJoiners.set(id, joiner);
  return scheduler
    .follow(action)
    .then(() => collect(deps, id, joiner))
    .finally(() => lastJoiners.get(id) === joiner && lastJoiners.delete(id));
}

function joinOrPropose(
  deps: SubmitDeps,
  key: KeyOf<"agent">,
  request: ActionRequest,
  callHash: string,
): StoredAction | Promise<StoredAction> {
  const principal = principalOf(key);
  if (!findJoinable(deps, principal, callHash)) return propose(deps, key, request, callHash);
  const repeat = checkRepeat(deps, key, request);
  const earlier = !repeat.failure && findJoinable(deps, principal, callHash, repeat.approvals);
  if (!earlier) return propose(deps, key, request, callHash, repeat);
  refuseRepeat(deps, earlier);
  return earlier;
}

function repeatOrPropose(
  deps: SubmitDeps,
  key: KeyOf<"agent">,
  request: ActionRequest & { readonly request_id: string },
  callHash: string,
): StoredAction | Promise<StoredAction> {
  const earlier = deps.actions.withRequestId(principalOf(key), request.request_id);
  if (earlier === undefined) return propose(deps, key, request, callHash);
  if (earlier.call_hash !== callHash)
    throw new RequestError(
      409,
      "request_id_conflict",
      "this request_id was used for a different call",
    );
  // A retry must learn what became of its call, even if its token has run out or its proof is spent.
  const isRetry = earlier.status === "denied" || hasSameToken(earlier, key, request);
  const fault = isRetry ? undefined : whyNotCovered(deps, key, request, earlier);
  if (fault === undefined) return closeIfLapsed(deps, earlier);
  const message = `this request_id has an action, which may have run, and this token does not cover it: ${fault}`;
  throw new RequestError(403, "not_covered", message);
}

function whyNotCovered(
  deps: SubmitDeps,
  key: KeyOf<"agent">,
  request: ActionRequest,
  earlier: StoredAction,
): string | undefined {
  const { failure, approvals } = checkRepeat(deps, key, request);
  if (quorumOf(earlier) < approvals) return "it asks for approval that the action did not need";
  return failure?.message;
}

function hasSameToken(action: StoredAction, key: KeyOf<"agent">, request: ActionRequest): boolean {
  try {
    const { examined } = readOffer(key, request.credentials).capability;
    return (
      digestOf(examined) === action.capability?.digest && examined.token.subject === key.subject
    );
  } catch (error) {
    asCheckFailed(error);
    return false;
  }
}
