// When approval tokens count, and their single use.

import { hashJson, isSameJson } from "#core";
import { backend } from "#platform";
import {
  type ApprovalToken,
  isSignedBy,
  type Proposal,
  proposalHash,
} from "../../host/shell-client/approval.ts";
import type { Approval, PendingApprovalAction } from "../action/states.ts";
import type { PassedCall } from "../admission/admit.ts";
import { CheckFailed, GOVERNED } from "../admission/checks.ts";
import type { Clock } from "../clock.ts";
import type { TokenStore } from "../store/tokens.ts";
import { type ProposalDeps, proposalTerms } from "./proposal.ts";

export interface ApprovalTokenDeps extends ProposalDeps {
  readonly tokens: TokenStore;
}

const REPLAYED = "approval token has already been consumed (replay detected)";

function useOf({ approver, id }: ApprovalToken): string {
  return hashJson(backend, [approver, id]);
}

/** An approver who keeps their own key may sign for less time than the proposal has. */
export function liveApprovals(clock: Clock, action: PendingApprovalAction): Approval[] {
  return action.approvals.filter(({ token }) => clock.now() < token.expires_at);
}

/** Why the token is not a live, signed answer to this proposal, if it is not. */
export function tokenFault(
  deps: ApprovalTokenDeps,
  token: ApprovalToken,
  proposal: Proposal,
): string | undefined {
  if (deps.tokens.isConsumed(useOf(token))) return REPLAYED;
  const isBound =
    token.request_id === proposal.request_id &&
    token.governed_intent_hash === proposal.governed_intent_hash &&
    token.subject === proposal.subject &&
    token.threshold_proposal_hash === proposalHash(backend, proposal);
  if (!isBound) return "the approval token is for another request";
  const now = deps.clock.now();
  const isLive =
    proposal.proposal_created_at <= token.issued_at &&
    token.issued_at <= now &&
    now < token.expires_at &&
    token.expires_at <= proposal.proposal_deadline;
  if (!isLive) return "the approval token is not valid now, or not within the proposal's time";
  return isSignedBy(backend, token.approver, token)
    ? undefined
    : "the approval token's signature is invalid";
}

/** Checks the proposal and its tokens as if none had been seen before, and uses them up. */
export function consumeApprovals(
  deps: ApprovalTokenDeps,
  action: PendingApprovalAction,
  passed: PassedCall,
): void {
  const fail = (detail: string): never => {
    throw new CheckFailed("approval", GOVERNED + detail);
  };
  const { proposal } = action;
  const { terms, approvers } = proposalTerms(deps, passed);
  if (!isSameJson({ ...proposal, ...terms }, proposal))
    fail("the proposal no longer matches the request or its approvers");

  const tokens = action.approvals.map(({ token }) => token);
  const unsigned = new Set(approvers.map(({ public_key }) => public_key));
  for (const token of tokens) {
    if (token.decision !== "approved" || !unsigned.delete(token.approver))
      fail("an approval is not from a distinct, eligible approver");
    const fault = tokenFault(deps, token, proposal);
    if (fault !== undefined) fail(fault);
  }
  if (new Set(tokens.map(({ id }) => id)).size < proposal.threshold)
    fail("the approvals do not reach the quorum");
  for (const use of [proposal.proposal_id, ...tokens.map(useOf)]) {
    if (!deps.tokens.consume(use)) fail(REPLAYED);
  }
}
