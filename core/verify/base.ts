// What every entry point asks of a token: a trusted issuer, a sound form, a signature and the time.

import type { SignatureClaim } from "../crypto/claim.ts";
import { checkFloor } from "../crypto/floor.ts";
import { normalizePublicKey } from "../crypto/keys.ts";
import { type Denial, deny, denyOn } from "../denial.ts";
import type { ExaminedToken } from "../token/examined.ts";
import { type Context, isNegotiated, type Policy, type TrustedIssuers } from "./context.ts";

export function checkBase({
  capability,
  trustedIssuers,
  policy,
  now,
}: Context): Denial | undefined {
  const denial =
    checkWithoutCrypto(capability, trustedIssuers, policy) ??
    denyOn("invalid_token", capability.validationFault());
  if (denial !== undefined) return denial;
  if (!capability.isSigned()) return deny("invalid_signature");
  if (now < capability.token.issued_at) return deny("not_yet_valid");
  return now < capability.token.expires_at ? undefined : deny("expired");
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
  const { token, signatureAlgorithm } = capability;
  if (!isTrusted(token.issuer, trustedIssuers)) return deny("untrusted_issuer");
  if (capability.usesAggregateBudget && !isNegotiated(policy, "aggregate_invocation_budget")) {
    return deny("attenuation_violation", "aggregate_invocation_budget was not negotiated");
  }
  if (capability.usesCumulativeApproval && !isNegotiated(policy, "cumulative_approval_budget")) {
    return deny("attenuation_violation", "cumulative_approval_budget was not negotiated");
  }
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
