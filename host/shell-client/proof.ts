// Chio's DPoP proof: the token's subject signs one call, which shows that it holds the key.

import {
  canonicalize,
  DEFAULT_LIMITS,
  hashJson,
  InputError,
  prefixErrors,
  publicKey,
  readClock,
  readToken,
  record,
  signature,
  type TypeOf,
  text,
} from "#core";
import { randomHex } from "../crypto/bytes.ts";
import type { Platform } from "../crypto/platform.ts";
import { type SigningKey, signerOf } from "../crypto/signer.ts";
import { readCall } from "../kernel/call.ts";
import { systemClock } from "../kernel/options.ts";
import { wholeNumber } from "../kernel/shapes.ts";
import { type TokenInput, toJsonText, tokenText } from "../kernel/token-text.ts";
import { fromApiCall, type ShellCall } from "./action.ts";

export const PROOF_SCHEMA = "chio.dpop_proof.v1";

export const DpopProof = record({
  body: record({
    schema: text,
    capability_id: text,
    tool_server: text,
    tool_name: text,
    action_hash: text,
    nonce: text,
    issued_at: wholeNumber,
    agent_key: publicKey,
  }),
  signature,
});
export type DpopProof = TypeOf<typeof DpopProof>;

export interface ProofOptions {
  /** The key of the token's subject. */
  readonly key: SigningKey;
  readonly capability: TokenInput;
  /** As the shell takes it, or as a kernel does. */
  readonly call: ShellCall | { server_id: string; tool_name: string; arguments: unknown };
  /** Unix seconds. Default: the system clock. */
  readonly clock?: () => number;
}

export async function signProofOn(platform: Platform, options: ProofOptions): Promise<DpopProof> {
  const { key, capability, call, clock = systemClock } = options;
  const signer = await signerOf(platform, key, "key");
  const token = prefixErrors("capability", () =>
    readToken(toJsonText(tokenText(capability, DEFAULT_LIMITS))),
  );
  if (token.subject !== signer.publicKey)
    throw new InputError("key is not the key of the token's subject");
  // A call in the token's words keeps its own members.
  const toolCall = prefixErrors("call", () => readCall(fromApiCall((call ?? {}) as ShellCall)));
  const body = {
    schema: PROOF_SCHEMA,
    capability_id: token.id,
    tool_server: toolCall.server_id,
    tool_name: toolCall.tool_name,
    action_hash: hashJson(platform.backend, toolCall.arguments),
    nonce: randomHex(16),
    issued_at: readClock(clock),
    agent_key: signer.publicKey,
  };
  return { body, signature: await signer.sign(canonicalize(body)) };
}
