// Ed25519 libraries disagree on non-canonical and small-order encodings, and with a small-order key
// one signature fits every message. Refusing those encodings first makes every cofactorless verifier
// give the answer of ed25519-dalek's `verify_strict`. These are comparisons, not curve arithmetic.

import { hexByteAt } from "./keys.ts";

// Big-endian hex of equal length, so that comparing the text compares the numbers.
const GROUP_ORDER = "1000000000000000000000000000000014def9dea2f79cd65812631a5cf5d3ed";
const ONE = "0000000000000000000000000000000000000000000000000000000000000001";
const PRIME_MINUS_ONE = "7fffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffec";
const ORDER_8_Y = "7a03ac9277fdc74ec6cc392cfa53202a0f67100d760b3cba4fd84d3d706a17c7";
const ORDER_8_MINUS_Y = "05fc536d880238b13933c6d305acdfd5f098eff289f4c345b027b2c28f95e826";

/** Both arguments are lower-case hex of the right length. */
export function isStrictEd25519(publicKey: string, signature: string): boolean {
  return (
    compare(signature, 64, 0xff, GROUP_ORDER) < 0 &&
    isStrictPoint(signature) &&
    isStrictPoint(publicKey)
  );
}

/** Whether the first 32 bytes hold a canonical y that no point of small order has. */
export function isStrictPoint(hex: string): boolean {
  const compareY = (bound: string): number => compare(hex, 0, 0x7f, bound);
  return (
    compareY(ONE) > 0 &&
    compareY(PRIME_MINUS_ONE) < 0 &&
    compareY(ORDER_8_Y) !== 0 &&
    compareY(ORDER_8_MINUS_Y) !== 0
  );
}

/**
 * Compares the 32 little-endian bytes at `start` with `bound`, after masking the top byte. The first
 * byte nearly always decides, which is quicker than making a `bigint`.
 */
function compare(hex: string, start: number, topMask: number, bound: string): number {
  for (let at = 0; at < 64; at += 2) {
    const byte = hexByteAt(hex, start + 62 - at) & (at === 0 ? topMask : 0xff);
    const difference = byte - hexByteAt(bound, at);
    if (difference !== 0) return difference;
  }
  return 0;
}
