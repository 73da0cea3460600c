// Asking for approval: who may give it, and the signed proposal that they answer.

import { hashJson, labelled } from "#core";
import { backend } from "#platform";
import { PROPOSAL_SCHEMA } from "../../host/shell-client/approval.ts";
import type { Approver, StoredAction } from "../action/states.ts";
import type { PassedGrant } from "../admission/admit.ts";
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

/** Those on the route who have a key, but never the agent under another role. */
export function eligibleApprovers(
  { settings, keys }: ProposalDeps,
  routeName: string,
  agent: AgentRegistration,
): Approver[] {
  const route = settings.configuration.policy.review_routes.get(routeName);
  return (route?.approvers.toSorted() ?? [])
    .flatMap((name) => keys.approver(name) ?? [])
    .filter(({ name, public_key }) => name !== agent.name && public_key !== agent.subject)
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
export function proposalTerms(deps: ProposalDeps, passed: PassedGrant) {
  const { action, call, agent, token, target, amount, requirements, lineage } = passed;
  const { policy, policy_hash } = deps.settings.configuration;
  const routeName = target.operation.review_route ?? DEFAULT_ROUTE;
  const route = policy.review_routes.get(routeName);
  const approvers = eligibleApprovers(deps, routeName, agent);
  const threshold = Math.max(route?.quorum ?? 1, requirements.leastQuorum);
  if (route === undefined || approvers.length < threshold) {
    const detail = "request has no matching threshold approval policy requirement";
    throw new CheckFailed("approval", GOVERNED + detail);
  }
  const intent = call.governed_intent ?? builtIntent(action.request_id, call, amount);
  const terms = {
    schema: PROPOSAL_SCHEMA,
    // A caller's own intent says nothing of the arguments, so this is what binds the exact call.
    proposal_id: `prop_${hashJson(backend, [action.id, action.call_hash])}`,
    request_id: action.request_id,
    governed_intent_hash: hashJson(backend, intent),
    subject: token.subject,
    authorizing_capability_digest: digestOf(lineage[0].examined),
    policy_hash,
    threshold,
    eligible_set_digest: backend.sha256(labelled("chio.approver-set.v1", approvers)),
    policy_authority: deps.signer.publicKey,
  } as const;
  return { terms, routeName, route, approvers, intent };
}

/** Gives it with what it was made from. @throws {CheckFailed} if the route has too few approvers. */
export function signProposal(deps: ProposalDeps, passed: PassedGrant) {
  const { terms, ...sources } = proposalTerms(deps, passed);
  const now = deps.clock.now();
  const deadline = Math.min(now + sources.route.timeout_seconds, Number(passed.token.expires_at));
  const times = { proposal_created_at: now, proposal_deadline: deadline };
  return { proposal: deps.signer.sign({ ...terms, ...times }), ...sources };
}
