import { InputError, type Token, type ToolCall } from "#core";
import { backend } from "#platform";
import { bindingOf, ExaminedProof } from "../../host/kernel/proof.ts";
import type { Credentials } from "../action/call.ts";
import type { Clock } from "../clock.ts";
import type { TokenStore } from "../store/tokens.ts";
import { CheckFailed } from "./checks.ts";

function fail(detail: string): never {
  throw new CheckFailed("dpop", `DPoP proof verification failed: ${detail}`);
}

/** Spends the proof's nonce, whatever the verdict on the call. */
export function checkPossession(
  { tokens, clock }: { readonly tokens: TokenStore; readonly clock: Clock },
  token: Token,
  call: ToolCall,
  { proof: given, onNonceSpent }: { readonly proof?: unknown } & Pick<Credentials, "onNonceSpent">,
): void {
  if (given === undefined) fail("grant requires DPoP proof but none was provided");
  const now = clock.now();
  try {
    const proof = new ExaminedProof(given, bindingOf(backend, token, call), now);
    const nonce = proof.verifiedNonce(backend);
    if (!tokens.claimNonce(nonce, proof.expiresAt, now))
      fail("nonce replayed: this nonce has already been used within the TTL window");
    onNonceSpent?.(() => tokens.releaseNonce(nonce, proof.expiresAt));
  } catch (error) {
    if (error instanceof InputError) fail(error.message);
    throw error;
  }
}
