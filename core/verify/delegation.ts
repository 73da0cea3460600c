// The chain, and the proof that ties an attenuated token to the scope that it narrows.

import { checkFloor } from "../crypto/floor.ts";
import { algorithmOf } from "../crypto/keys.ts";
import { type Denial, deny, denyOn, type Subcode, withSubcode } from "../denial.ts";
import { BROKEN_CHAIN, type Fault, firstFault, prefixed, VIOLATION } from "../fault.ts";
import type { Link, Proof, Token } from "../token/format.ts";
import type { Context } from "./context.ts";

export function checkChain({ capability }: Context): Denial | undefined {
  const fault = capability.chainFault();
  return denyOn(
    "attenuation_violation",
    fault ? fault.prefix + fault.text : chainEndFault(capability.token),
  );
}

export function chainEndFault({ delegation_chain: chain, subject }: Token): Fault {
  return chain === undefined || chain.at(-1)?.delegatee === subject
    ? undefined
    : "delegation chain final delegatee does not match capability subject";
}

/** For entry points that have no trust root, and so could not tell what a proof starts from. */
export function refuseProof({ capability }: Context): Denial | undefined {
  return (
    capability.token.attenuation_proof &&
    violation("chain-binding requires a trust-root resolver on the evaluate path")
  );
}

export function checkProofBinding({
  capability: { token },
  parent,
  policy,
}: Context): Denial | undefined {
  const proof = token.attenuation_proof;
  if (proof === undefined) return undefined;
  if (policy.peer?.features?.delegation_chain_binding === false) {
    return violation(
      "chain-binding: peer disabled delegation_chain_binding; attenuated tokens are rejected",
    );
  }
  const trustRoot = policy.trustRoot?.(token.issuer) ?? parent?.scopeHash();
  if (trustRoot === undefined)
    return violation(
      "chain-binding: no trust-root scope hash registered for issuer",
      "no_ancestor",
    );
  const chain = token.delegation_chain;
  return (
    (chain && checkChainStart(chain, trustRoot)) ??
    checkProofStart(proof, trustRoot, chain !== undefined)
  );
}

function checkChainStart(chain: readonly Link[], trustRoot: string): Denial | undefined {
  if (chain.length > 1)
    return violation(
      `${BROKEN_CHAIN}multi-hop attenuated delegation chains require per-hop child-scope witnesses`,
    );
  const scopeHash = chain[0]?.scope_hash;
  if (scopeHash === undefined)
    return violation(
      `${BROKEN_CHAIN}delegation chain link 0 omits scope_hash; Chio delegation requires every hop to bind its authorized scope`,
    );
  return scopeHash === trustRoot
    ? undefined
    : violation(
        `${BROKEN_CHAIN}delegation chain link 0 scope_hash does not match trust root scope hash`,
        "other_trust_root",
      );
}

/** By now a chain has one link, and that link's scope hash is the trust root. */
function checkProofStart(
  { parentScopeHash }: Proof,
  trustRoot: string,
  isDelegated: boolean,
): Denial | undefined {
  if (parentScopeHash === trustRoot) return undefined;
  const mismatch = `${VIOLATION}chain-binding violation: attenuation_proof.parent_scope_hash ${parentScopeHash} does not match`;
  return isDelegated
    ? violation(`${mismatch} last delegation link scope_hash ${trustRoot}`)
    : violation(
        `${mismatch} trust-root scope hash ${trustRoot} for direct-issue token`,
        "other_trust_root",
      );
}

export function violation(detail: string, subcode?: Subcode): Denial {
  return withSubcode(deny("attenuation_violation", detail), subcode);
}

/** Stricter than Chio. It runs last, so that whatever Chio denies is denied in Chio's words. */
export function checkAddedRules({ capability, policy, now }: Context): Denial | undefined {
  const linkDenial = (link: Link, index: number): Denial | undefined =>
    link.timestamp > now
      ? violation(`${BROKEN_CHAIN}link ${index} is dated in the future`)
      : checkFloor(algorithmOf(link.signature), policy.cryptoFloor, ` in link ${index}`);
  return (
    firstFault(capability.token.delegation_chain, linkDenial) ??
    denyOn("attenuation_violation", prefixed(VIOLATION, capability.narrowingFault()))
  );
}
