import { etc, getPublicKey, hashes, sign } from "@noble/ed25519";
import { sha512 } from "@noble/hashes/sha2.js";
import type { Platform, RawSigner } from "./platform.ts";
import { webBackend } from "./web.ts";

export const backend = webBackend;

export const platform: Platform = { backend, ed25519Signer };

export function ed25519Signer(seed: string): RawSigner {
  hashes.sha512 ??= sha512;
  const secret = etc.hexToBytes(seed);
  return {
    publicKey: etc.bytesToHex(getPublicKey(secret)),
    sign: (message) => etc.bytesToHex(sign(message, secret)),
  };
}
