// Signatures under an Ed25519 key that has a part of order 8. Whether one holds depends on the hash
// modulo 8, so a verifier that does not reduce the hash first gives the opposite answer on these.

import { createHash } from "node:crypto";
import { Point } from "@noble/ed25519";

const ORDER = Point.CURVE().n;
const ORDER_8 = Point.fromHex("c7176a703d4dd84fba3c0b760d10670f2a2053fa2c39ccc64ec7fd7792ac037a");
const SECRET = 2027n;
const hex = Point.BASE.multiply(SECRET).add(ORDER_8).toHex();

const reversed = (digits) => Buffer.from(digits, "hex").reverse().toString("hex");

/** A signer whose every signature gets the answer `isValid` from `verify_strict`. */
export function mixedOrderKey(isValid) {
  function sign(text) {
    for (let nonce = 1n; ; nonce++) {
      const r = Point.BASE.multiply(nonce).toHex();
      const digest = createHash("sha512")
        .update(r + hex, "hex")
        .update(text)
        .digest("hex");
      const hash = BigInt(`0x${reversed(digest)}`);
      const holdsWith = (k) => k % 8n === 0n;
      if (holdsWith(hash % ORDER) === isValid && holdsWith(hash) !== isValid)
        return r + reversed(((nonce + hash * SECRET) % ORDER).toString(16).padStart(64, "0"));
    }
  }
  return { hex, sign };
}
