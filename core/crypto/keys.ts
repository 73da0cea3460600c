// Chio's text for public keys and signatures. The normal form is lower case, without `0x`.

import { expected, type Shape } from "../json/shape.ts";
import { shorten } from "../text.ts";

export type ClassicalAlgorithm = "ed25519" | "p256" | "p384";
export type Algorithm = ClassicalAlgorithm | "hybrid";

/** Bytes for each algorithm; `undefined` is any number. */
type Sizes = Readonly<Record<ClassicalAlgorithm | "mldsa65", number | undefined>>;

const KEY_BYTES: Sizes = { ed25519: 32, p256: 65, p384: 97, mldsa65: 1952 };
const SIGNATURE_BYTES: Sizes = { ed25519: 64, p256: undefined, p384: undefined, mldsa65: 3309 };

/** The parts of a key or a signature, as hex. */
export interface Material {
  readonly algorithm: ClassicalAlgorithm;
  readonly classical: string;
  readonly postQuantum: string | undefined;
}

/** The algorithm of a key or a signature in normal form. */
export function algorithmOf(material: string): Algorithm {
  if (material.startsWith("hybrid:")) return "hybrid";
  if (material.startsWith("p256:")) return "p256";
  return material.startsWith("p384:") ? "p384" : "ed25519";
}

/** Splits key or signature text; `undefined` when it is a hybrid that is not put together right. */
export function splitMaterial(material: string): Material | undefined {
  const algorithm = algorithmOf(material);
  if (algorithm !== "hybrid") {
    const hex = algorithm === "ed25519" ? material : material.slice(algorithm.length + 1);
    return {
      algorithm,
      classical: hex.startsWith("0x") ? hex.slice(2) : hex,
      postQuantum: undefined,
    };
  }
  const [, inner = "", postQuantum, set] =
    /^hybrid:((?:p256:|p384:)?[^:]*):([^:]*):(\w+)\+mldsa65$/.exec(material) ?? [];
  const half = splitMaterial(inner);
  return half && half.algorithm === set ? { ...half, postQuantum } : undefined;
}

export function joinMaterial({ algorithm, classical, postQuantum }: Material): string {
  const half = algorithm === "ed25519" ? classical : `${algorithm}:${classical}`;
  return postQuantum === undefined ? half : `hybrid:${half}:${postQuantum}:${algorithm}+mldsa65`;
}

/** The normal form of a public key, or `undefined` if it is none. Only its form is checked. */
export function normalizePublicKey(key: string): string | undefined {
  const parts = splitMaterial(key);
  const isUncompressed = parts?.algorithm === "ed25519" || parts?.classical.startsWith("04");
  return isUncompressed ? normalize(parts, KEY_BYTES) : undefined;
}

export function normalizeSignature(signature: string): string | undefined {
  return normalize(splitMaterial(signature), SIGNATURE_BYTES);
}

function normalize(parts: Material | undefined, sizes: Sizes): string | undefined {
  if (parts === undefined || !isHex(parts.classical, sizes[parts.algorithm])) return undefined;
  if (parts.postQuantum !== undefined && !isHex(parts.postQuantum, sizes.mldsa65)) return undefined;
  return joinMaterial(parts).toLowerCase();
}

export function isHex(hex: string, bytes?: number): boolean {
  const hasLength = bytes === undefined ? hex.length % 2 === 0 : hex.length === bytes * 2;
  return hasLength && /^[\da-f]*$/i.test(hex);
}

/** The byte whose two lower-case digits start at `at`. `parseInt` halves a Merkle tree's speed. */
export function hexByteAt(hex: string, at: number): number {
  const digit = (code: number): number => (code > 0x39 ? code - 0x57 : code - 0x30);
  return digit(hex.charCodeAt(at)) * 16 + digit(hex.charCodeAt(at + 1));
}

export const publicKey: Shape<string> = (value, place) =>
  (typeof value === "string" ? normalizePublicKey(value) : undefined) ??
  expected("public key (64 hex digits, or p256:, p384: or hybrid: text)", value, place);

export const signature: Shape<string> = (value, place) =>
  (typeof value === "string" ? normalizeSignature(value) : undefined) ??
  expected("signature (128 hex digits, or p256:, p384: or hybrid: text)", value, place);

/** A public key whole, and anything else cut short: it may be a secret that was put in the wrong field. */
export function quoteKey(claimed: string): string {
  if (normalizePublicKey(claimed) !== undefined) return claimed;
  return /PRIVATE KEY|"d"\s*:|^\s*seed:/.test(claimed) ? "(a private key)" : shorten(claimed, 128);
}
