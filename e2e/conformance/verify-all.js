// Bundled and run in each runtime: every signature through WebCrypto and through noble.

import { etc } from "@noble/ed25519";
import { SignatureClaim, verifySignature } from "capgate/core";
import { settleClaims } from "../../adapters/common/crypto/backend.ts";
import { nobleBackend } from "../../adapters/common/crypto/noble.ts";
import { webBackend } from "../../adapters/common/crypto/web.ts";

export const messageIn = ({ text, bytes }) => text ?? etc.hexToBytes(bytes);

export default async function verifyAll(cases) {
  // Fails where the platform has no Ed25519, and noble would have answered in its place.
  await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const claims = cases.map(
    (each) => new SignatureClaim(each.key, each.signature, () => messageIn(each)),
  );
  await settleClaims(claims, webBackend.verifyAsync);
  return {
    webCrypto: claims.map((claim) => claim.holds(undefined)),
    noble: cases.map((each) =>
      verifySignature(nobleBackend, each.key, each.signature, messageIn(each)),
    ),
  };
}
