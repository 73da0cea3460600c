// The steps of admission that judge a call's token. They are also all that a repeated call must
// pass to be given an earlier action: nothing is to run for it, so it meets no guard and no budget.

import type { ExaminedToken } from "#core";
import type { TokenEntry } from "../../host/kernel/token-cache.ts";
import type { ActionCall, ActionRequest, Credentials } from "../action/call.ts";
import { PatternSearch } from "../patterns.ts";
import type { ShellVariables } from "../runtime.ts";
import type { AgentRegistration } from "../store/keys.ts";
import { readingsOf } from "./call-readings.ts";
import { asCheckFailed, type CheckFailed } from "./checks.ts";
import {
  bestGrants,
  type Candidates,
  firstThatPasses,
  isOwnSchema,
  type MetGrant,
  requirementsOf,
  triesFor,
} from "./grants.ts";
import { type Lineage, type LineageDeps, readCapability, verifyLineage } from "./lineage.ts";
import { checkPossession } from "./possession.ts";
import { checkSubject, type MatchedGrant, matchingGrants } from "./scope.ts";
import { type Target, targetOf } from "./target.ts";

export interface TokenCheckDeps extends LineageDeps {
  readonly variables: ShellVariables;
}

/** The token that a call is made with, and what came with it. */
export interface Offer extends Pick<Credentials, "onNonceSpent"> {
  readonly capability: TokenEntry;
  readonly ancestors: readonly unknown[];
  readonly proof?: unknown;
  /** Set if this call has passed these steps before, which spent any proof that it needed. */
  readonly isProven?: boolean;
}

/** The agent's key supplies what the request leaves out. @throws {CheckFailed} */
export function readOffer(agent: AgentRegistration, credentials: Credentials): Offer {
  const { capability, parent, root, dpop_proof, onNonceSpent } = credentials;
  return {
    capability: readCapability(capability ?? agent.capability),
    ancestors: [parent, root, agent.parent].filter(Boolean),
    proof: dpop_proof,
    onNonceSpent,
  };
}

export interface CheckedToken {
  readonly presented: ExaminedToken;
  readonly lineage: Lineage;
  readonly agent: AgentRegistration;
  readonly target: Target;
  readonly candidates: Candidates;
  /** The steps that remain, for one try. @throws {CheckFailed} */
  choose(among: Candidates): MetGrant[];
}

/** A proof's nonce is spent. @throws {CheckFailed} */
export function checkToken(
  deps: TokenCheckDeps,
  call: ActionCall,
  { capability, ancestors, isProven, ...possession }: Offer,
  findAgent: () => AgentRegistration,
): CheckedToken {
  const { policy, catalog } = deps.settings.configuration;
  const presented = capability.examined;
  const checkProof = (grants: readonly MatchedGrant[]): void => {
    if (!isProven && grants.some(({ grant }) => grant.dpop_required))
      checkPossession(deps, presented.token, call, possession);
  };
  const lineage = verifyLineage(deps, capability, ancestors);
  const agent = findAgent();
  checkSubject(presented, agent.subject);
  const candidates = matchingGrants(lineage, call, policy.kernel);
  // Chio asks for a proof if any grant that matches does, and our schema if a best grant does.
  if (!isOwnSchema(presented)) checkProof(candidates.flat());
  const target = targetOf(catalog, deps.variables, call);

  const { operation } = target;
  const readings = readingsOf(call, operation);
  const circumstances = { call, agent, operation, readings, search: new PatternSearch() };
  const choose = (among: Candidates): MetGrant[] => {
    const grants = bestGrants(among, circumstances);
    if (isOwnSchema(presented)) checkProof(grants);
    return grants;
  };
  return { presented, lineage, agent, target, candidates, choose };
}

/** What a repeated call's own token makes of it. */
export interface RepeatCheck {
  /** Why the token does not cover the call, if it does not. */
  readonly failure?: CheckFailed;
  /** How many approvers the token asks for. An action that needed fewer is no answer to the call. */
  readonly approvals: number;
}

export function checkRepeat(
  deps: TokenCheckDeps,
  agent: AgentRegistration,
  { call, credentials }: ActionRequest,
): RepeatCheck {
  try {
    const offer = readOffer(agent, credentials);
    const { presented, candidates, choose } = checkToken(deps, call, offer, () => agent);
    const grants = firstThatPasses(triesFor(presented, candidates), choose);
    const { approval, leastQuorum } = requirementsOf(grants);
    // Under Chio's schema the budget decides which grant serves, and a repeat meets no budget.
    return { approvals: isOwnSchema(presented) && approval.length > 0 ? leastQuorum : 0 };
  } catch (error) {
    return { failure: asCheckFailed(error), approvals: 0 };
  }
}
