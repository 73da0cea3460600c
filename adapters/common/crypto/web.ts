import { etc } from "@noble/ed25519";
import type { ClassicalAlgorithm, SignatureCheck } from "capgate/core";
import { BoundedMap } from "../bounded-map.ts";
import { messageBytes } from "../bytes.ts";
import { type Backend, KEY_CACHE_SIZE } from "./backend.ts";
import { CURVES } from "./curves.ts";
import { derToRaw } from "./der.ts";
import { nobleBackend } from "./noble.ts";

const keys = /* @__PURE__ */ new BoundedMap<string, CryptoKey>(KEY_CACHE_SIZE);

/** WebCrypto. It has no synchronous hash or verifier, so those are noble's. */
export const webBackend: Backend = {
  sha256: (message) => nobleBackend.sha256(message),
  verify: (check) => nobleBackend.verify(check),
  verifyAsync,
};

async function verifyAsync(check: SignatureCheck): Promise<boolean> {
  const { algorithm, publicKey } = check;
  // A page served over plain HTTP has no `subtle`.
  if (algorithm === "mldsa65" || globalThis.crypto?.subtle === undefined)
    return nobleBackend.verify(check);

  const signature =
    algorithm === "ed25519" ? check.signature : derToRaw(check.signature, CURVES[algorithm].bytes);
  if (signature === undefined) return false;
  const parameters = webAlgorithm(algorithm);
  let key = keys.get(publicKey);
  try {
    key ??= await importKey(publicKey, parameters);
  } catch (error) {
    const { name } = error as DOMException;
    // Browsers gained Ed25519 between 2023 and 2025.
    if (name === "NotSupportedError") return nobleBackend.verify(check);
    // The point is not on the curve.
    if (name === "DataError") return false;
    throw error;
  }
  return await crypto.subtle.verify(
    parameters,
    key,
    etc.hexToBytes(signature),
    messageBytes(check.message),
  );
}

/** Parameters that serve for importing, generating, signing and verifying alike. */
export function webAlgorithm(algorithm: ClassicalAlgorithm): Algorithm {
  const { name, hash } = CURVES[algorithm];
  return algorithm === "ed25519"
    ? { name }
    : ({ name: "ECDSA", namedCurve: name, hash } as Algorithm);
}

async function importKey(publicKey: string, parameters: Algorithm): Promise<CryptoKey> {
  const key = await crypto.subtle.importKey("raw", etc.hexToBytes(publicKey), parameters, false, [
    "verify",
  ]);
  keys.set(publicKey, key);
  return key;
}
