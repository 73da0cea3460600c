// Bundled and run in each runtime: every signature through WebCrypto and through noble.

import { etc } from "@noble/ed25519";
import { SignatureClaim, verifySignature } from "#core";
import { verifyClaims } from "../../host/crypto/backend.ts";
import { nobleBackend } from "../../host/crypto/noble.ts";
import { webBackend } from "../../host/crypto/web.ts";

export const messageIn = ({ text, bytes }) => text ?? etc.hexToBytes(bytes);

export default async function verifyAll(cases) {
  // Fails where the platform has no Ed25519, and noble would have answered in its place.
  await crypto.subtle.generateKey("Ed25519", false, ["sign", "verify"]);
  const claims = cases.map(
    (each) => new SignatureClaim(each.key, each.signature, () => messageIn(each)),
  );
  await verifyClaims(claims, webBackend.verifyAsync);
  return {
    webCrypto: claims.map((claim) => claim.holds(undefined)),
    noble: cases.map((each) =>
      verifySignature(nobleBackend, each.key, each.signature, messageIn(each)),
    ),
  };
}
