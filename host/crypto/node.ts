import { createPublicKey, hash, type JsonWebKey, type KeyObject, verify } from "node:crypto";
import { BoundedMap, type ClassicalAlgorithm } from "#core";
import { type Backend, KEY_CACHE_SIZE } from "./backend.ts";
import { CURVES } from "./curves.ts";

const keys = new BoundedMap<string, KeyObject>(KEY_CACHE_SIZE);

export const nodeBackend: Backend = {
  sha256: (message) => hash("sha256", message),

  verify({ algorithm, publicKey, signature, message }) {
    if (algorithm === "mldsa65") return false;
    const key = keys.get(publicKey) ?? importKey(algorithm, publicKey);
    const data = typeof message === "string" ? Buffer.from(message) : message;
    // In workerd and Deno, `node:crypto` knows a hash only without its hyphen.
    const digest = CURVES[algorithm].hash?.replace("-", "");
    return key !== undefined && verify(digest, data, key, Buffer.from(signature, "hex"));
  },
};

/** `undefined` for a point that is not on the curve. */
function importKey(algorithm: ClassicalAlgorithm, publicKey: string): KeyObject | undefined {
  try {
    // OpenSSL reads a JWK several times faster than DER.
    const key = createPublicKey({
      format: "jwk",
      key: toJwk(algorithm, Buffer.from(publicKey, "hex")),
    });
    keys.set(publicKey, key);
    return key;
  } catch (error) {
    // Deno refuses the point with an error that has no code.
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_CRYPTO_INVALID_JWK" || code === undefined) return undefined;
    throw error;
  }
}

function toJwk(algorithm: ClassicalAlgorithm, key: Buffer): JsonWebKey {
  const { name: crv, bytes } = CURVES[algorithm];
  if (algorithm === "ed25519") return { kty: "OKP", crv, x: key.toString("base64url") };
  return {
    kty: "EC",
    crv,
    x: key.toString("base64url", 1, 1 + bytes),
    y: key.toString("base64url", 1 + bytes),
  };
}
