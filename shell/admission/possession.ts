import {
  canonicalize,
  dpopFreshnessValid,
  hashJson,
  messageOf,
  type Token,
  type ToolCall,
  verifySignature,
} from "#core";
import { backend } from "#platform";
import { DpopProof, PROOF_SCHEMA } from "../../host/shell-client/proof.ts";
import type { Clock } from "../clock.ts";
import type { TokenStore } from "../store/tokens.ts";
import { CheckFailed } from "./checks.ts";

/** Seconds that a proof may be old, and early. */
const TTL = 300;
const SKEW = 30;

function fail(detail: string): never {
  throw new CheckFailed("dpop", `DPoP proof verification failed: ${detail}`);
}

/** Spends the proof's nonce, whatever becomes of the call. */
export function checkPossession(
  { tokens, clock }: { readonly tokens: TokenStore; readonly clock: Clock },
  token: Token,
  call: ToolCall,
  given: unknown,
): void {
  const { body, signature } = readProof(given);
  if (body.schema !== PROOF_SCHEMA) fail(`the schema is not ${PROOF_SCHEMA}`);
  if (body.agent_key !== token.subject) fail("agent_key is not the capability's subject");
  const binding = {
    capability_id: token.id,
    tool_server: call.server_id,
    tool_name: call.tool_name,
    action_hash: hashJson(backend, call.arguments),
  };
  for (const [field, value] of Object.entries(binding)) {
    if (body[field as keyof typeof binding] !== value) fail(`${field} is not this call's`);
  }
  const now = clock.now();
  if (!dpopFreshnessValid({ now, issuedAt: body.issued_at, ttl: TTL, skew: SKEW }))
    fail(body.issued_at > now ? "the proof is dated in the future" : "the proof has expired");
  if (!verifySignature(backend, body.agent_key, signature, canonicalize(body)))
    fail("the signature is invalid");
  const nonce = hashJson(backend, [body.nonce, token.id]);
  if (!tokens.claimNonce(nonce, body.issued_at + TTL, now))
    fail("nonce replayed: this nonce has already been used within the TTL window");
}

function readProof(given: unknown): DpopProof {
  if (given === undefined) fail("grant requires DPoP proof but none was provided");
  try {
    return DpopProof(given);
  } catch (error) {
    return fail(messageOf(error));
  }
}
