import { etc, verifyAsync as verifyCofactored } from "@noble/ed25519";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { mixedOrderKey } from "../../e2e/support/mixed-order.ts";
import { forAll } from "../../e2e/support/random.ts";
import { ecdsaKeyNamed, keyNamed } from "../../e2e/support/tokens.ts";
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

test("a TypeError, which is Deno's for a point off the curve, is a no only for ECDSA", async () => {
  vi.spyOn(crypto.subtle, "verify").mockRejectedValue(new TypeError("bad key"));
  const { hex, sign } = ecdsaKeyNamed("p256", "signer");
  const [publicKey, signature] = [hex.slice(5), sign("m").slice(5)];
  const check = { algorithm: "p256", publicKey, signature, message: "m" };
  expect(await webBackend.verifyAsync(check)).toBe(false);
  await expect(webBackend.verifyAsync(checkBy("signer"))).rejects.toThrow("bad key");
});

async function freshBackend() {
  vi.resetModules();
  return (await import("./web.ts")).webBackend;
}

test("a lax WebCrypto is not believed, from the first check on", async () => {
  vi.spyOn(crypto.subtle, "verify").mockImplementation(async (_, __, signature, message) =>
    verifyCofactored(signature, message, etc.hexToBytes(mixedOrderKey(true).hex)),
  );
  const backend = await freshBackend();
  for (const isValid of [false, true, false]) {
    const { hex: publicKey, sign } = mixedOrderKey(isValid);
    const check = { algorithm: "ed25519", publicKey, signature: sign("m"), message: "m" };
    expect(await backend.verifyAsync(check)).toBe(isValid);
  }
});

test("a strict WebCrypto is tried out once, and then does all the verifying", async () => {
  const verify = vi.spyOn(crypto.subtle, "verify");
  const backend = await freshBackend();
  for (const name of ["a", "b", "c"]) expect(await backend.verifyAsync(checkBy(name))).toBe(true);
  expect(verify).toHaveBeenCalledTimes(4);
});
