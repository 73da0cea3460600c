// Verification without a call, under Chio's names. None of these throws.

import type { BudgetAdmission } from "../budget-registry.ts";
import type { CryptoFloor } from "../crypto/floor.ts";
import { deny } from "../denial.ts";
import type { Evidence, Policy, Step, VerifyInput } from "./context.ts";
import type { PeerProfile } from "./peer.ts";
import { admit, FULL_STEPS, ROOTLESS_STEPS, type Verification, verifyBy } from "./pipeline.ts";

/** Issuer, form, signature, time and chain. A token with an attenuation proof is refused. */
export function verifyCapability(input: VerifyInput): Verification {
  return verifyOne(ROOTLESS_STEPS, input, {});
}

/** `verifyCapability` under a crypto floor, then sibling-share admission. */
export function verifyCapabilityWithFloor(
  input: VerifyInput,
  cryptoFloor: CryptoFloor,
  budgets: BudgetAdmission,
): Verification {
  return thenAdmit(verifyOne(ROOTLESS_STEPS, input, { cryptoFloor }), budgets);
}

/** `verifyCapability` under a crypto floor and a peer's features. */
export function verifyCapabilityWithNegotiatedFloor(
  input: VerifyInput,
  cryptoFloor: CryptoFloor,
  peer: PeerProfile,
): Verification {
  return verifyOne(ROOTLESS_STEPS, input, { cryptoFloor, peer });
}

/** Also accepts a proof that starts from the issuer's trust root. */
export function verifyCapabilityWithFloorAndResolver(
  input: VerifyInput,
  cryptoFloor: CryptoFloor,
  trustRoot: (issuer: string) => string | undefined,
): Verification {
  return verifyOne(FULL_STEPS, input, { cryptoFloor, trustRoot });
}

/** Also accepts a proof that starts from the scope with this hash. */
export function verifyCapabilityWithFloorAndTrustRoot(
  input: VerifyInput,
  cryptoFloor: CryptoFloor,
  scopeHash: string,
): Verification {
  return verifyCapabilityWithFloorAndResolver(input, cryptoFloor, () => scopeHash);
}

/** Every check but sibling-share admission, for an authority that leases shares itself. */
export function verifyCapabilityWithoutAdmission(
  input: VerifyInput,
  policy: Policy = {},
  evidence?: Evidence,
): Verification {
  return verifyOne(FULL_STEPS, input, policy, evidence);
}

/** Every check, then sibling-share admission. */
export function verifyCapabilityFull(input: VerifyInput, policy: Policy = {}): Verification {
  return verifyCapabilityFullWithRoot(input, policy, {});
}

/** `verifyCapabilityFull` with the token's root or parent. */
export function verifyCapabilityFullWithRoot(
  input: VerifyInput,
  policy: Policy,
  evidence: Evidence,
): Verification {
  return thenAdmit(verifyCapabilityWithoutAdmission(input, policy, evidence), policy.budgets);
}

/**
 * As `verifyCapabilityWithoutAdmission`, but it also takes a token that its holder delegated. What
 * such a token allows is known only to `capability.matcher`, and is in no one scope.
 */
export function verifyWithLineage(
  input: VerifyInput,
  policy: Policy = {},
  evidence?: Evidence,
): Verification {
  return verifyBy(FULL_STEPS, input, policy, evidence);
}

/** Whoever gets one scope takes it for what the token allows, so a token with several is refused. */
function verifyOne(
  steps: readonly Step[],
  input: VerifyInput,
  policy: Policy,
  evidence?: Evidence,
): Verification {
  const verification = verifyBy(steps, input, policy, evidence);
  return verification.ok && verification.capability.token.parent !== undefined
    ? { ok: false, ...deny("feature_unsupported", "delegation by the holder, without a call") }
    : verification;
}

function thenAdmit(verification: Verification, budgets: BudgetAdmission | undefined): Verification {
  const denial = verification.ok ? admit(verification.capability.token, budgets) : undefined;
  return denial === undefined ? verification : { ok: false, ...denial };
}
