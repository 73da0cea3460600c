// Asking for approval: who may give it, and the signed proposal that they answer.

import { type ExaminedToken, hashJson, labelled } from "#core";
import { backend } from "#platform";
import { PROPOSAL_SCHEMA } from "../../host/shell-client/approval.ts";
import type { Approver, StoredAction } from "../action/states.ts";
import type { PassedCall } from "../admission/admit.ts";
import { CheckFailed, GOVERNED } from "../admission/checks.ts";
import { builtIntent } from "../admission/intent.ts";
import type { Clock } from "../clock.ts";
import { DEFAULT_ROUTE } from "../config/policy.ts";
import type { AgentRegistration, KeyOf, KeyStore } from "../store/keys.ts";
import type { Settings } from "../store/settings.ts";
import type { SyncSigner } from "../store/signer.ts";
import { digestOf } from "../store/tokens.ts";

export interface ProposalDeps {
  readonly settings: Settings;
  readonly keys: KeyStore;
  readonly signer: SyncSigner;
  readonly clock: Clock;
}

/** Those on the route who have a key, but never the agent, or a holder above it, in another role. */
export function eligibleApprovers(
  { settings, keys }: ProposalDeps,
  routeName: string,
  agent: AgentRegistration,
  { lineage }: ExaminedToken,
): Approver[] {
  const subjects = lineage.map(({ token }) => token.subject);
  const route = settings.configuration.policy.review_routes.get(routeName);
  return (route?.approvers.toSorted() ?? [])
    .flatMap((name) => keys.approver(name) ?? [])
    .filter(({ name, public_key }) => name !== agent.name && !subjects.includes(public_key))
    .map(({ name, public_key }) => ({ identifier: name, public_key }));
}

/** Nobody, for an action that never needed approval. */
export function approversOf(action: StoredAction): readonly Approver[] {
  return action.proposal === null ? [] : action.eligible;
}

export function isEligible(action: StoredAction, key: KeyOf<"approver">): boolean {
  return approversOf(action).some(
    ({ identifier, public_key }) => identifier === key.name && public_key === key.public_key,
  );
}

/**
 * All of a proposal but its times and signature. It is worked out again at the quorum, and must
 * then come out the same.
 */
export function proposalTerms(deps: ProposalDeps, passed: PassedCall) {
  const { action, call, agent, presented, target, grants, requirements } = passed;
  const { policy, policy_hash } = deps.settings.configuration;
  const routeName = target.operation.review_route ?? DEFAULT_ROUTE;
  const route = policy.review_routes.get(routeName);
  const approvers = eligibleApprovers(deps, routeName, agent, presented);
  const threshold = Math.max(route?.quorum ?? 1, requirements.leastQuorum);
  if (route === undefined || approvers.length < threshold) {
    const detail = "request has no matching threshold approval policy requirement";
    const lack = route
      ? `the review route ${routeName} has ${approvers.length} of the ${threshold} approvers that it needs`
      : `the shell's policy has no review route ${routeName}`;
    const cause = requirements.approval.includes("ask") ? `: the grant has ask, and ${lack}` : "";
    throw new CheckFailed("approval", GOVERNED + detail + cause);
  }
  const amount = grants.find((each) => each.amount)?.amount;
  const intent = call.governed_intent ?? builtIntent(action.request_id, call, amount);
  const terms = {
    schema: PROPOSAL_SCHEMA,
    // A caller's own intent says nothing of the arguments, so this is what binds the exact call.
    proposal_id: `prop_${hashJson(backend, [action.id, action.call_hash])}`,
    request_id: action.request_id,
    governed_intent_hash: hashJson(backend, intent),
    subject: presented.token.subject,
    authorizing_capability_digest: digestOf(presented),
    policy_hash,
    threshold,
    eligible_set_digest: backend.sha256(labelled("chio.approver-set.v1", approvers)),
    policy_authority: deps.signer.publicKey,
  } as const;
  return { terms, routeName, route, approvers, intent };
}

/** Gives it with what it was made from. @throws {CheckFailed} if the route has too few approvers. */
export function signProposal(deps: ProposalDeps, passed: PassedCall) {
  const { terms, ...sources } = proposalTerms(deps, passed);
  const now = deps.clock.now();
  const deadline = Math.min(
    now + sources.route.timeout_seconds,
    Number(passed.presented.token.expires_at),
  );
  const times = { proposal_created_at: now, proposal_deadline: deadline };
  return { proposal: deps.signer.sign({ ...terms, ...times }), ...sources };
}
