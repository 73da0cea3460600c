import {
  list,
  normalizePublicKey,
  parseJson,
  splitMaterial,
  text,
  trimWhitespace,
  utf8Length,
} from "#core";
import { randomHex } from "../../host/crypto/bytes.ts";
import { isOnCurve } from "../../host/crypto/point.ts";
import { fail, failingAs } from "./errors.ts";

export function decodeIssuers(keys: readonly string[]): Set<string> {
  return new Set(keys.map(decodeIssuer));
}

function decodeIssuer(given: string): string {
  const key = normalizePublicKey(given);
  const parts = splitMaterial(key ?? given);
  if (key !== undefined && (parts?.algorithm !== "ed25519" || isOnCurve(parts.classical)))
    return key;
  const isHex = /^(?:[\da-f]{2})*$/i.test(parts?.classical ?? "");
  return fail(
    "invalid_issuer_hex",
    isHex
      ? "invalid public key: wrong length, or not a point on the curve"
      : "invalid hex: expected pairs of hex digits",
  );
}

/** One key, or a JSON array of them. */
export function keysInAuthorityText(authority: string): readonly string[] {
  const code = "invalid_authority_input";
  const trimmed = trimWhitespace(String(authority ?? ""));
  if (trimmed === "") fail(code, "authority input was empty");
  if (!trimmed.startsWith("[")) return [trimmed];
  const keys = failingAs(code, "authority input must be hex or JSON array of hex: ", () =>
    list(text)(parseJson(trimmed)),
  ).map(trimWhitespace);
  if (keys.length === 0) fail(code, "authority input array was empty");
  if (keys.includes("")) fail(code, "authority input array contained an empty key");
  return keys;
}

export function decodeSeed(given: string): string {
  const seed = String(given ?? "").replace(/^0x/, "");
  const length = utf8Length(seed);
  if (length !== 64)
    fail("invalid_seed_hex", `expected 64-hex-character Ed25519 seed, got ${length} characters`);
  if (!/^[\da-f]+$/i.test(seed))
    fail("invalid_seed_hex", "seed has non-hex character: non-hex character");
  if (/^0+$/.test(seed))
    fail(
      "weak_entropy",
      "refusing to sign: Web Crypto returned a zero-filled seed (entropy source failed)",
    );
  return seed.toLowerCase();
}

/** A new Ed25519 private key: 32 random bytes as hex. */
export function mint_signing_seed_hex(): string {
  const seed = failingAs("webcrypto_unavailable", "Web Crypto API unavailable: ", () =>
    randomHex(32),
  );
  if (/^0+$/.test(seed))
    fail("weak_entropy", "Web Crypto returned a zero-filled seed; refusing to use it");
  return seed;
}
