// The steps of admission that judge a call's token. They are also all that a repeated call must
// pass to be given an earlier action: nothing is to run for it, so it meets no guard and no budget.

import type { Token } from "#core";
import type { TokenEntry } from "../../host/kernel/token-cache.ts";
import type { ActionCall, ActionRequest, Credentials } from "../action/call.ts";
import { PatternSearch } from "../patterns.ts";
import type { ShellVariables } from "../runtime.ts";
import type { AgentRegistration } from "../store/keys.ts";
import { amountOf } from "./amount.ts";
import { asCheckFailed, type CheckFailed, GrantFailed } from "./checks.ts";
import { checkConstraints } from "./constraints.ts";
import { type Lineage, type LineageDeps, readCapability, verifyLineage } from "./lineage.ts";
import { checkPossession } from "./possession.ts";
import { checkSubject, type MatchedGrant, matchingGrants } from "./scope.ts";
import { type Target, targetOf } from "./target.ts";

export interface TokenCheckDeps extends LineageDeps {
  readonly variables: ShellVariables;
}

/** The token that a call is made with, and what came with it. */
export interface Offer {
  readonly capability: TokenEntry;
  readonly ancestors: readonly unknown[];
  readonly proof?: unknown;
}

/** The agent's key supplies what the request leaves out. @throws {CheckFailed} */
export function readOffer(agent: AgentRegistration, credentials: Credentials): Offer {
  const { capability, parent, root, dpop_proof } = credentials;
  return {
    capability: readCapability(capability ?? agent.capability),
    ancestors: [parent, root, agent.parent].filter(Boolean),
    proof: dpop_proof,
  };
}

interface CheckedToken {
  readonly token: Token;
  readonly lineage: Lineage;
  readonly agent: AgentRegistration;
  readonly grants: readonly MatchedGrant[];
  readonly target: Target;
}

/** A proof's nonce is spent. @throws {CheckFailed} */
export function checkToken(
  deps: TokenCheckDeps,
  call: ActionCall,
  { capability, ancestors, proof }: Offer,
  { findAgent, needsProof }: { findAgent(): AgentRegistration; needsProof: boolean },
): CheckedToken {
  const { policy, catalog } = deps.settings.configuration;
  const { token } = capability.examined;
  const lineage = verifyLineage(deps, capability, ancestors);
  const agent = findAgent();
  checkSubject(capability.examined, agent.subject);
  const grants = matchingGrants(lineage, call, policy.kernel);
  if (needsProof && grants.some(({ grant }) => grant.dpop_required))
    checkPossession(deps, token, call, proof);
  return { token, lineage, agent, grants, target: targetOf(catalog, deps.variables, call) };
}

/** Why a repeated call's own token does not cover it, if it does not. */
export function whyNotCovered(
  deps: TokenCheckDeps,
  agent: AgentRegistration,
  { call, credentials }: ActionRequest,
): CheckFailed | undefined {
  try {
    const offer = readOffer(agent, credentials);
    const caller = { findAgent: () => agent, needsProof: true };
    return whyNoGrantFits(call, checkToken(deps, call, offer, caller));
  } catch (error) {
    return asCheckFailed(error);
  }
}

function whyNoGrantFits(
  call: ActionCall,
  { agent, grants, target: { operation } }: CheckedToken,
): GrantFailed | undefined {
  const search = new PatternSearch();
  let failure: GrantFailed | undefined;
  for (const { grant } of grants) {
    const amount = () => amountOf(call, operation, grant);
    try {
      checkConstraints(grant, { call, operation, agent, search, amount });
      return undefined;
    } catch (error) {
      if (!(error instanceof GrantFailed)) throw error;
      failure ??= error;
    }
  }
  return failure;
}
