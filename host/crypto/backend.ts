import type { CryptoPort, SignatureCheck, SignatureClaim } from "#core";

/** A runtime's cryptography. */
export interface Backend extends CryptoPort {
  /** Where the platform's own verifier is asynchronous. It is then used whenever there is time to wait. */
  readonly verifyAsync?: (check: SignatureCheck) => Promise<boolean>;
  /** Whether it has ML-DSA-65, the second half of a hybrid signature. */
  readonly verifiesHybrid?: boolean;
}

/** Imported keys to keep. A token chooses its delegators' keys, so there has to be a bound. */
export const KEY_CACHE_SIZE = 1024;

type Verify = NonNullable<Backend["verifyAsync"]>;

/** Verifies the claims side by side, so that the synchronous core finds them settled. */
export function verifyClaims(claims: readonly SignatureClaim[], verify: Verify): Promise<unknown> {
  return Promise.all(claims.map((claim) => tryAttempts(claim, verify)));
}

async function tryAttempts(claim: SignatureClaim, verify: Verify): Promise<void> {
  for (const checks of claim.attempts()) {
    let holds = true;
    for (const check of checks) holds &&= (await verify(check)) === true;
    if (holds) return claim.settle(true);
  }
  claim.settle(false);
}

/** Verifies a claim where the backend is asynchronous. Elsewhere the core does it when it asks. */
export async function verifyClaim(
  backend: Backend,
  claim: SignatureClaim | undefined,
): Promise<void> {
  if (claim !== undefined && backend.verifyAsync !== undefined)
    await tryAttempts(claim, backend.verifyAsync);
}
