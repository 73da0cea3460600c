import { expect, test } from "vitest";
import { ed25519Port } from "../../e2e/support/host.ts";
import { issuer } from "../../e2e/support/tokens.ts";
import { SignatureClaim, verifySignature } from "./claim.ts";

const signature = issuer.sign("m");
const credulous = { verify: () => true };

test("a signature in any spelling holds for its own message", () => {
  const holdsFor = (message) =>
    verifySignature(ed25519Port, `0x${issuer.hex}`, signature.toUpperCase(), message);
  expect(["m", "n"].map(holdsFor)).toEqual([true, false]);
});

test.each([
  ["a malformed key", "ab", signature],
  ["a malformed signature", issuer.hex, "ab"],
  ["a signature of another algorithm", issuer.hex, `p256:${signature}`],
  ["a hybrid signature", issuer.hex, `hybrid:${signature}:${"ab".repeat(3309)}:ed25519+mldsa65`],
])("%s fails, whatever the backend says", (_, key, given) =>
  expect(verifySignature(credulous, key, given, "m")).toBe(false),
);

test("a claim that is not put together right has nothing to attempt", () => {
  expect([...new SignatureClaim("hybrid:", signature, () => "m").attempts()]).toEqual([]);
  expect([...new SignatureClaim(issuer.hex, "hybrid:", () => "m").attempts()]).toEqual([]);
});

test.each([true, false, "true", 1, undefined])("a claim is settled once, here by %j", (outcome) => {
  const claim = new SignatureClaim(issuer.hex, signature, () => "m");
  expect(claim.isSettled).toBe(false);
  claim.settle(outcome);
  claim.settle(true);
  expect([claim.isSettled, claim.holds(credulous)]).toEqual([true, outcome === true]);
});
