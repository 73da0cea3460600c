// What every entry point asks of a token: a trusted issuer, a sound form, a signature and the time.
// Of a token that carries its ancestors, it asks that of each, and that each follows from the last.

import type { SignatureClaim } from "../crypto/claim.ts";
import { checkFloor } from "../crypto/floor.ts";
import { normalizePublicKey } from "../crypto/keys.ts";
import { type Denial, deny } from "../denial.ts";
import type { ExaminedToken } from "../token/examined.ts";
import { type Context, isNegotiated, type Policy, type TrustedIssuers } from "./context.ts";

export function checkBase({
  capability,
  trustedIssuers,
  policy,
  now,
}: Context): Denial | undefined {
  const denial = checkWithoutCrypto(capability, trustedIssuers, policy);
  if (denial !== undefined) return denial;
  for (const each of capability.lineage) {
    const fault = each.validationFault();
    if (fault !== undefined) return deny("invalid_token", fault);
    if (!each.isSigned()) return deny("invalid_signature");
  }
  for (const { token } of capability.lineage) {
    if (now < token.issued_at) return deny("not_yet_valid");
    if (now >= token.expires_at) return deny("expired");
  }
  return undefined;
}

/**
 * For a host that verifies only asynchronously: the signatures to settle before it calls an entry
 * point. There are none for a token that is denied without them, such as an untrusted issuer's.
 */
export function signaturesNeeded(
  capability: ExaminedToken,
  trustedIssuers: TrustedIssuers,
  policy: Policy = {},
): SignatureClaim[] {
  if (checkWithoutCrypto(capability, trustedIssuers, policy) !== undefined) return [];
  return capability.claims().filter((claim) => !claim.isSettled);
}

function checkWithoutCrypto(
  capability: ExaminedToken,
  trustedIssuers: TrustedIssuers,
  policy: Policy,
): Denial | undefined {
  if (!isTrusted(capability.root.token.issuer, trustedIssuers)) return deny("untrusted_issuer");
  const fault = capability.lineageFault();
  if (fault !== undefined) return deny("attenuation_violation", fault);
  if (capability.usesAggregateBudget && !isNegotiated(policy, "aggregate_invocation_budget")) {
    return deny("attenuation_violation", "aggregate_invocation_budget was not negotiated");
  }
  if (capability.usesCumulativeApproval && !isNegotiated(policy, "cumulative_approval_budget")) {
    return deny("attenuation_violation", "cumulative_approval_budget was not negotiated");
  }
  for (const each of capability.lineage) {
    const denial = checkAlgorithm(each, policy);
    if (denial !== undefined) return denial;
  }
  return undefined;
}

function checkAlgorithm(
  { token, signatureAlgorithm }: ExaminedToken,
  policy: Policy,
): Denial | undefined {
  if (token.algorithm !== undefined && token.algorithm !== signatureAlgorithm) {
    return deny(
      "crypto_floor_rejected",
      `capability algorithm envelope field ${token.algorithm} disagrees with signature ${signatureAlgorithm}`,
    );
  }
  return checkFloor(signatureAlgorithm, policy.cryptoFloor);
}

export function isTrusted(key: string, trusted: TrustedIssuers): boolean {
  return "has" in trusted
    ? trusted.has(key)
    : trusted.some((each) => each === key || normalizePublicKey(each) === key);
}
