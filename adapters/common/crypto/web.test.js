import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { forAll } from "../../../e2e/support/random.js";
import { ecdsaKeyNamed, keyNamed } from "../../../e2e/support/tokens.js";
import { nodeBackend } from "./node.ts";
import { webBackend } from "./web.ts";

afterEach(() => vi.restoreAllMocks());

test.each(["p256", "p384"])(
  "WebCrypto and node:crypto agree on %s signatures, however their DER is damaged",
  (algorithm) => {
    const key = ecdsaKeyNamed(algorithm, "signer");
    const damage = fc.tuple(
      fc.nat(60),
      fc.nat(2),
      fc.constantFrom("", "00", "02", "21", "81", "ff"),
    );
    return forAll(fc.string(), damage, async (message, [at, cut, insert]) => {
      const good = key.sign(message).slice(5);
      const check = (signature) => ({ algorithm, publicKey: key.hex.slice(5), signature, message });
      expect(await webBackend.verifyAsync(check(good))).toBe(true);
      const damaged = check(good.slice(0, at * 2) + insert + good.slice((at + cut) * 2));
      expect(await webBackend.verifyAsync(damaged)).toBe(nodeBackend.verify(damaged));
    });
  },
);

function checkBy(name) {
  const key = keyNamed(name);
  return { algorithm: "ed25519", publicKey: key.hex, signature: key.sign("m"), message: "m" };
}

test("noble takes over where WebCrypto has no Ed25519", async () => {
  vi.spyOn(crypto.subtle, "importKey").mockRejectedValue(new DOMException("", "NotSupportedError"));
  expect(await webBackend.verifyAsync(checkBy("old browser"))).toBe(true);
  expect(await webBackend.verifyAsync({ ...checkBy("old browser"), message: "other" })).toBe(false);
});

test("any other failure of WebCrypto surfaces", async () => {
  vi.spyOn(crypto.subtle, "importKey").mockRejectedValue(
    new DOMException("broken", "OperationError"),
  );
  await expect(webBackend.verifyAsync(checkBy("broken browser"))).rejects.toThrow("broken");
});
