// An approver's answer to a held action. Enough approvals resume it, and one rejection ends it.

import { backend } from "#platform";
import { RequestError } from "../../host/gate/request-error.ts";
import {
  type ApprovalToken,
  approvalBody,
  type Proposal,
} from "../../host/shell-client/approval.ts";
import type { Answer } from "../../host/shell-client/client.ts";
import { admit } from "../admission/admit.ts";
import { asDenied, GOVERNED } from "../admission/denied.ts";
import { capabilityOf } from "../admission/lineage.ts";
import { checkCall } from "../admission/standing.ts";
import { Notary } from "../notary.ts";
import { enqueue } from "../outcomes.ts";
import { remarkRedactor } from "../redaction.ts";
import type { NewEvent, StoredAction } from "../store/actions.ts";
import { type KeyOf, principalOf } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import { closeDenied, closeIfLapsed, closeRejected, recordAnswer } from "./closing.ts";
import { isEligible } from "./park.ts";
import { consumeApprovals, liveApprovals, tokenFault } from "./tokens.ts";

export async function decide(
  tenant: Tenant,
  key: KeyOf<"approver">,
  id: string,
  decision: "approved" | "rejected",
  { note, token: given }: Answer,
): Promise<StoredAction> {
  const decided = await tenant.turns.take(id, () => {
    const action = heldFor(tenant, key, id);
    if (decision === "approved") refuseWhileHalted(tenant);
    const token = tokenOf(tenant, key, action, decision, given);
    const answer = {
      decision,
      approver: principalOf(key),
      note: note === undefined ? null : remarkRedactor(tenant, tenant.actions.callOf(action))(note),
      token: token ?? null,
    };
    if (decision === "rejected") return closeRejected(tenant, action, { ...answer, decision });
    return approve(tenant, action, answer.approver, token as ApprovalToken, answer);
  });
  return (await tenant.scheduler.follow(decided)) ?? decided;
}

/** The action as it is once any deadline that has passed is acted on. */
export function expireIfDue(tenant: Tenant, id: string): StoredAction | undefined {
  const action = tenant.actions.withId(id);
  return action && closeIfLapsed(tenant, action);
}

function heldFor(tenant: Tenant, key: KeyOf<"approver">, id: string): StoredAction {
  const action = expireIfDue(tenant, id);
  if (action === undefined) throw new RequestError(404, "not_found", "there is no such action");
  refuseIfDecided(action);
  if (isEligible(action, key) && tenant.keys.has(key.id)) return action;
  const message = `${key.name} proposed this action, or is not an approver on its route ${action.review_route}`;
  throw new RequestError(403, "not_an_approver", message);
}

function refuseIfDecided({ status, blocking_reasons }: StoredAction): void {
  if (status === "pending_approval") return;
  const message = [`the action is already ${status}`, ...blocking_reasons].join(": ");
  throw new RequestError(409, "already_decided", message);
}

function refuseWhileHalted({ settings }: Tenant, halt = settings.halt()): void {
  if (halt === undefined) return;
  const message = "the shell is stopped. The action stays held: approve it after an admin resumes";
  throw new RequestError(409, halt, message);
}

/** A rejection needs no signature: it only takes away. */
function tokenOf(
  tenant: Tenant,
  { public_key: approver, seed }: KeyOf<"approver">,
  action: StoredAction,
  answer: "approved" | "rejected",
  given: ApprovalToken | undefined,
): ApprovalToken | undefined {
  const proposal = action.proposal as Proposal;
  const decision = answer === "approved" ? answer : "denied";
  const refuse = (detail: string) => new RequestError(400, "invalid_approval", GOVERNED + detail);
  if (given === undefined) {
    const body = approvalBody(backend, proposal, { approver, decision, issued_at: tenant.now() });
    if (seed !== undefined) return new Notary(seed).sign(body);
    if (answer === "rejected") return undefined;
    throw refuse("this approver keeps their own signing key, and must send a token");
  }
  if (given.approver !== approver) throw refuse("the approval token is another approver's");
  if (given.decision !== decision) throw refuse(`the approval token's decision is not ${decision}`);
  const fault = action.approvals.some(
    ({ token }) => token.id === given.id && token.approver !== approver,
  )
    ? "another approval has the approval token's id"
    : tokenFault(tenant, given, proposal);
  if (fault !== undefined) throw refuse(fault);
  return given;
}

async function approve(
  tenant: Tenant,
  held: StoredAction,
  approver: string,
  token: ApprovalToken,
  answer: NewEvent["data"],
): Promise<StoredAction> {
  const live = liveApprovals(tenant, held);
  if (live.some((each) => each.approver === approver)) return held;
  held.approvals = [...live, { approver, token }];
  if (held.approvals.length < (held.proposal as Proposal).threshold)
    return tenant.database.transaction(() => recordAnswer(tenant, held, answer));

  // The action may be closed while a guard runs, and its hold must not be used or released again.
  const refuseIfClosed = () => refuseIfDecided(tenant.actions.withId(held.id) as StoredAction);
  try {
    // The last approval commits with what follows from it, so a crash cannot strand the action.
    const call = tenant.actions.callOf(held);
    checkCall(held, call);
    const capability = capabilityOf(tenant, held);
    return await admit(tenant, { action: held, call, capability, ancestors: [] }, (cleared) => {
      refuseIfClosed();
      const action = structuredClone(held);
      consumeApprovals(tenant, action, cleared);
      enqueue(tenant, action, cleared);
      return recordAnswer(tenant, action, answer);
    });
  } catch (error) {
    const denial = asDenied(error);
    refuseIfClosed();
    refuseWhileHalted(tenant, denial.check === "emergency_stop" ? denial.check : undefined);
    return closeDenied(tenant, held, answer, denial);
  }
}
