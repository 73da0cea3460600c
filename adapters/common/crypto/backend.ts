import type { CryptoPort, SignatureCheck, SignatureClaim } from "capgate/core";

/** A runtime's cryptography. */
export interface Backend extends CryptoPort {
  /** Where the platform's own verifier is asynchronous. It is then used whenever there is time to wait. */
  readonly verifyAsync?: (check: SignatureCheck) => Promise<boolean>;
}

/** Imported keys to keep. A token chooses its delegators' keys, so there has to be a bound. */
export const KEY_CACHE_SIZE = 1024;

/** Verifies the claims side by side, so that the synchronous core finds them settled. */
export async function settleClaims(
  claims: readonly SignatureClaim[],
  verify: (check: SignatureCheck) => Promise<boolean>,
): Promise<void> {
  const settle = async (claim: SignatureClaim): Promise<void> => {
    for (const checks of claim.attempts()) {
      const answers = await Promise.all(checks.map(verify));
      if (answers.every((answer) => answer === true)) return claim.settle(true);
    }
    claim.settle(false);
  };
  await Promise.all(claims.map(settle));
}

/** Settles a claim where the backend is asynchronous. Elsewhere the core does it when it asks. */
export async function settleClaim(
  backend: Backend,
  claim: SignatureClaim | undefined,
): Promise<void> {
  if (claim !== undefined && backend.verifyAsync !== undefined)
    await settleClaims([claim], backend.verifyAsync);
}
