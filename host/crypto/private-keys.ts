// Private keys as people have them. No error here quotes its input.

import { etc } from "@noble/ed25519";
import { type ClassicalAlgorithm, InputError, isPlainObject, parseJson } from "#core";
import { base64ToHex, encodeBase64 } from "./bytes.ts";
import { CURVES, findAlgorithm, MLDSA65_PKCS8_PREFIX } from "./curves.ts";
import { pemBlocks } from "./pem.ts";
import { decompress } from "./point.ts";
import { isMeantAsJson } from "./public-keys.ts";

/** An Ed25519 seed, or an ECDSA key in a form that WebCrypto imports. */
export type ClassicalSecret =
  | {
      readonly algorithm: "ed25519";
      readonly seed: string;
      /** What the source says that the seed's public key is. */
      readonly publicKey?: string | undefined;
    }
  | {
      readonly algorithm: Exclude<ClassicalAlgorithm, "ed25519">;
      readonly pkcs8?: string;
      readonly jwk?: JsonWebKey;
    };

export interface Secret {
  readonly classical: ClassicalSecret;
  /** The ML-DSA-65 seed of a hybrid key. */
  readonly postQuantum?: string | undefined;
}

const PUBLIC_KEY = "this is a public key; signing takes the private key";

/** @throws {InputError} */
export function readSecret(source: unknown): Secret {
  if (typeof source !== "string") return { classical: secretInJwk(source) };
  const text = source.trim();
  if (isMeantAsJson(text)) return readSecret(parseJson(text));
  if (text.includes("-----BEGIN")) return secretInPem(text);
  const [, label, seed] = /^(seed:)?(?:0x)?([\da-f]{64})$/i.exec(text) ?? [];
  if (seed === undefined)
    throw new InputError("not a private key: expected PEM, a JWK or 64 hex digits");
  // Any 32 bytes make a seed, a public key's too, and then everyone would know the secret.
  if (label === undefined && decompress(seed)?.isTorsionFree()) {
    throw new InputError(
      "this looks like a public key; give the private key, or if it is a private seed, put seed: before it",
    );
  }
  return { classical: { algorithm: "ed25519", seed: seed.toLowerCase() } };
}

function secretInPem(text: string): Secret {
  const [first, second, ...more] = pemBlocks(text, "PRIVATE KEY");
  if (first === undefined) {
    if (!text.includes("PRIVATE KEY")) throw new InputError(PUBLIC_KEY);
    throw new InputError(
      "expected a whole, unencrypted PRIVATE KEY block (PKCS #8); `openssl pkey` writes one",
    );
  }
  const isHybrid =
    second?.length === MLDSA65_PKCS8_PREFIX.length + 64 && second.startsWith(MLDSA65_PKCS8_PREFIX);
  if (more.length > 0 || (second !== undefined && !isHybrid))
    throw new InputError("it holds more than one key");
  return { classical: secretInPkcs8(first), postQuantum: second?.slice(-64) };
}

function secretInPkcs8(der: string): ClassicalSecret {
  // The private key's header names its algorithm in the same bytes as the public key's does.
  const algorithm = findAlgorithm(({ spkiPrefix }) =>
    der.slice(0, 64).includes(spkiPrefix.slice(4, -6)),
  );
  if (algorithm !== undefined && algorithm !== "ed25519") return { algorithm, pkcs8: der };
  const seed = /^30..02010[01]300506032b657004220420(.{64})/.exec(der)?.[1];
  if (seed === undefined) throw new InputError("the key is not Ed25519, P-256 or P-384");
  return { algorithm: "ed25519", seed };
}

function secretInJwk(jwk: unknown): ClassicalSecret {
  const algorithm = isPlainObject(jwk) ? findAlgorithm(({ name }) => name === jwk.crv) : undefined;
  if (algorithm === undefined) throw new InputError("not an Ed25519, P-256 or P-384 private key");
  const { kty, crv, x, y, d } = jwk as JsonWebKey;
  if (d === undefined) throw new InputError(PUBLIC_KEY);
  const seed = base64ToHex(d);
  if (seed.length !== CURVES[algorithm].bytes * 2)
    throw new InputError("the JWK's d has the wrong length");
  return algorithm === "ed25519"
    ? { algorithm, seed, publicKey: x === undefined ? undefined : base64ToHex(x) }
    : { algorithm, jwk: { kty, crv, x, y, d } };
}

export function toPem(pkcs8: string): string {
  const lines = encodeBase64(etc.hexToBytes(pkcs8)).replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN PRIVATE KEY-----\n${lines}-----END PRIVATE KEY-----\n`;
}
