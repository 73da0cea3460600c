// Holding a call: who may approve it, and the signed proposal that they answer.

import { hashJson, labelled } from "#core";
import { backend } from "#platform";
import { PROPOSAL_SCHEMA } from "../../host/shell-client/approval.ts";
import type { Cleared } from "../admission/admit.ts";
import { Denied, GOVERNED } from "../admission/denied.ts";
import { builtIntent } from "../admission/intent.ts";
import { DEFAULT_ROUTE } from "../config/policy.ts";
import { queueNotice } from "../execution/webhook.ts";
import { receiptFor } from "../receipts.ts";
import type { NewEvent, StoredAction } from "../store/actions.ts";
import type { AgentRegistration, KeyOf } from "../store/keys.ts";
import { digestOf } from "../store/tokens.ts";
import type { Tenant } from "../tenant.ts";

export const CUMULATIVE = "require_cumulative_approval_above";

/** Those on the route who have a key, but never the agent under another role. */
export function eligibleApprovers(tenant: Tenant, routeName: string, agent: AgentRegistration) {
  const route = tenant.settings.configuration.policy.review_routes.get(routeName);
  return (route?.approvers.toSorted() ?? [])
    .flatMap((name) => tenant.keys.approver(name) ?? [])
    .filter(({ name, public_key }) => name !== agent.name && public_key !== agent.subject)
    .map(({ name, public_key }) => ({ identifier: name, public_key }));
}

export function isEligible({ eligible = [] }: StoredAction, key: KeyOf<"approver">): boolean {
  return eligible.some(
    ({ identifier, public_key }) => identifier === key.name && public_key === key.public_key,
  );
}

/**
 * All of a proposal but its times and signature. It is worked out again on resuming, and must then
 * come out the same.
 */
export function proposalTerms(tenant: Tenant, cleared: Cleared) {
  const { action, call, agent, token, target, amount, demands, lineage } = cleared;
  const { policy, policy_hash } = tenant.settings.configuration;
  const routeName = target.operation.review_route ?? DEFAULT_ROUTE;
  const route = policy.review_routes.get(routeName);
  const approvers = eligibleApprovers(tenant, routeName, agent);
  const threshold = Math.max(route?.quorum ?? 1, demands.leastQuorum);
  if (route === undefined || approvers.length < threshold) {
    const detail = "request has no matching threshold approval policy requirement";
    throw new Denied("approval", GOVERNED + detail);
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
    policy_authority: tenant.notary.publicKey,
  } as const;
  return { terms, routeName, route, approvers, intent };
}

/** Gives what the verdict event has to record. */
export function park(
  tenant: Tenant,
  action: StoredAction,
  cleared: Cleared,
  triggers: ReadonlySet<string>,
): NewEvent["data"] {
  const { call, token } = cleared;
  const { terms, routeName, route, approvers, intent } = proposalTerms(tenant, cleared);
  const now = tenant.now();
  const proposal = tenant.notary.sign({
    ...terms,
    proposal_created_at: now,
    proposal_deadline: Math.min(now + route.timeout_seconds, Number(token.expires_at)),
  });
  action.status = "pending_approval";
  action.decision = "needs_approval";
  action.review_route = routeName;
  action.proposal = proposal;
  action.eligible = approvers;
  action.due_at = proposal.proposal_deadline;
  if (route.webhook) queueNotice(tenant, action.id);

  const reason = triggers.has(CUMULATIVE) ? "cumulative approval required" : "approval required";
  const receipt = receiptFor(tenant, action, call, {
    decision: { verdict: "deny", guard: "kernel", reason },
    park: "approval_required",
    result: proposal,
  });
  const built_intent = call.governed_intent ? undefined : intent;
  return { proposal, approvers, built_intent, receipt };
}
