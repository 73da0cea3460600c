import { canonicalize } from "../json/canonical.ts";
import type { ClassicalAlgorithm } from "./keys.ts";

/** Text stands for its UTF-8 bytes: the core has no encoder, and every host has one. */
export type Message = string | Uint8Array;

/** One signature in one primitive algorithm. Keys and signatures are lower-case hex. */
export interface SignatureCheck {
  readonly algorithm: ClassicalAlgorithm | "mldsa65";
  /** Ed25519: 32 bytes. ECDSA: an uncompressed point. */
  readonly publicKey: string;
  /** Ed25519: 64 bytes. ECDSA: ASN.1 DER. */
  readonly signature: string;
  readonly message: Message;
}

/** The cryptography that the host hands the core. A throw from either method ends in a deny. */
export interface CryptoPort {
  /** SHA-256 as 64 lower-case hex digits. */
  sha256(message: Message): string;
  /**
   * Only `true` is a yes; an algorithm that the host lacks gives `false`. Ed25519 must be verified
   * without the cofactor. The core has already refused the encodings on which libraries disagree.
   */
  verify(check: SignatureCheck): boolean;
}

export function hashJson(crypto: Pick<CryptoPort, "sha256">, value: unknown): string {
  return crypto.sha256(canonicalize(value));
}

/** A domain-separated message: the label, a zero byte, then the value's canonical JSON. */
export function labelled(label: string, value: unknown): string {
  return `${label}\0${canonicalize(value)}`;
}

export function isSha256Hex(text: string): boolean {
  return /^[\da-f]{64}$/.test(text);
}
