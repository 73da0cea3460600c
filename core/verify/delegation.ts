// The chain, and the proof that ties an attenuated token to the scope that it narrows.

import { floorFault } from "../crypto/floor.ts";
import { algorithmOf } from "../crypto/keys.ts";
import { type Denial, deny, denyOn } from "../denial.ts";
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
    deny(
      "attenuation_violation",
      "chain-binding requires a trust-root resolver on the evaluate path",
    )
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
    return deny(
      "attenuation_violation",
      "chain-binding: peer disabled delegation_chain_binding; attenuated tokens are rejected",
    );
  }
  const trustRoot = policy.trustRoot?.(token.issuer) ?? parent?.scopeHash();
  if (trustRoot === undefined) {
    return deny(
      "attenuation_violation",
      "chain-binding: no trust-root scope hash registered for issuer",
    );
  }
  const chain = token.delegation_chain;
  return denyOn(
    "attenuation_violation",
    prefixed(BROKEN_CHAIN, chain && chainStartFault(chain, trustRoot)) ??
      prefixed(
        `${VIOLATION}chain-binding violation: `,
        proofStartFault(proof, trustRoot, chain !== undefined),
      ),
  );
}

function chainStartFault(chain: readonly Link[], trustRoot: string): Fault {
  if (chain.length > 1)
    return "multi-hop attenuated delegation chains require per-hop child-scope witnesses";
  const scopeHash = chain[0]?.scope_hash;
  if (scopeHash === undefined) {
    return "delegation chain link 0 omits scope_hash; Chio delegation requires every hop to bind its authorized scope";
  }
  return scopeHash === trustRoot
    ? undefined
    : "delegation chain link 0 scope_hash does not match trust root scope hash";
}

/** By now a chain has one link, and that link's scope hash is the trust root. */
function proofStartFault(
  { parentScopeHash }: Proof,
  trustRoot: string,
  isDelegated: boolean,
): Fault {
  if (parentScopeHash === trustRoot) return undefined;
  const start = isDelegated
    ? `last delegation link scope_hash ${trustRoot}`
    : `trust-root scope hash ${trustRoot} for direct-issue token`;
  return `attenuation_proof.parent_scope_hash ${parentScopeHash} does not match ${start}`;
}

/** Stricter than Chio. It runs last, so that whatever Chio denies is denied in Chio's words. */
export function checkAddedRules({ capability, policy, now }: Context): Denial | undefined {
  const linkDenial = (link: Link, index: number): Denial | undefined =>
    link.timestamp > now
      ? deny("attenuation_violation", `${BROKEN_CHAIN}link ${index} is dated in the future`)
      : denyOn(
          "crypto_floor_rejected",
          floorFault(algorithmOf(link.signature), policy.cryptoFloor)?.concat(` in link ${index}`),
        );
  return (
    firstFault(capability.token.delegation_chain, linkDenial) ??
    denyOn("attenuation_violation", prefixed(VIOLATION, capability.narrowingFault()))
  );
}
