// What a call must show to be given an earlier action: the steps of admission that judge its token.
// Nothing is to run for it, so no guard is asked and no budget is taken.

import type { Submission } from "../../host/shell-client/action.ts";
import { PatternSearch } from "../patterns.ts";
import type { AgentRegistration } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import { amountUnder, statedAmount } from "./amount.ts";
import { checkConstraints } from "./constraints.ts";
import { targetOf, toolCallOf } from "./context.ts";
import { asDenied, type Denied, GrantFailed } from "./denied.ts";
import { readCapability, verifyLineage } from "./lineage.ts";
import { checkPossession } from "./possession.ts";
import { checkSubject, matchingGrants } from "./scope.ts";

/** Why the call's own token does not cover it, if it does not. A proof's nonce is spent. */
export function coverageDenial(
  tenant: Tenant,
  agent: AgentRegistration,
  call: Submission,
): Denied | undefined {
  try {
    checkCoverage(tenant, agent, call);
    return undefined;
  } catch (error) {
    return asDenied(error);
  }
}

function checkCoverage(tenant: Tenant, agent: AgentRegistration, call: Submission): void {
  const capability = readCapability(call.capability ?? agent.capability);
  const ancestors = [call.parent, call.root, agent.parent].filter(Boolean);
  const lineage = verifyLineage(tenant, capability, ancestors);
  checkSubject(capability.examined, agent.subject);
  const toolCall = toolCallOf(call);
  const grants = matchingGrants(lineage, toolCall, tenant.settings.configuration.policy.kernel);
  if (grants.some(({ grant }) => grant.dpop_required))
    checkPossession(tenant, capability.examined.token, toolCall, call.dpop_proof);

  const { operation } = targetOf(tenant, call);
  const search = new PatternSearch();
  let failure: GrantFailed | undefined;
  for (const { grant } of grants) {
    const amount = () =>
      amountUnder(grant, statedAmount(call.parameters, operation, call.governed_intent));
    try {
      checkConstraints(grant, { call, operation, agent, search, amount });
      return;
    } catch (error) {
      if (!(error instanceof GrantFailed)) throw error;
      failure ??= error;
    }
  }
  throw failure;
}
