import { createPublicKey, generateKeyPairSync } from "node:crypto";
import { describe, expect, test } from "vitest";
import { agent, ecdsaKeyNamed, issuer } from "../../e2e/support/tokens.ts";
import { readPublicKeys } from "./public-keys.ts";

const read = (source) => readPublicKeys(source, "keys");
const pemOf = ({ privateKey }) =>
  createPublicKey(privateKey).export({ type: "spki", format: "pem" });
const jwkOf = ({ privateKey }) => createPublicKey(privateKey).export({ format: "jwk" });
const asSaved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}\r\n`;
const rsa = generateKeyPairSync("rsa", { modulusLength: 1024 });

describe.each([issuer, ecdsaKeyNamed("p256", "a"), ecdsaKeyNamed("p384", "a")])("key %#", (key) => {
  test("reads the same from hex, PEM, a JWK and a JWKS, however saved", () => {
    const jwks = {
      keys: [jwkOf(rsa), { ...jwkOf(agent), use: "enc" }, { ...jwkOf(key), kid: "1", use: "sig" }],
    };
    const upper = key.hex.replace(/[\da-f]{64,}/, (hex) => `0x${hex.toUpperCase()}`);
    const texts = [
      key.hex,
      upper,
      pemOf(key),
      pemOf(key).replaceAll("\n", "\\n"),
      pemOf(key).replaceAll("\n", "\\\\r\\\\n"),
      JSON.stringify(jwkOf(key)),
      JSON.stringify(jwks, null, 2),
      JSON.stringify([key.hex]),
    ];
    for (const form of [...texts, ...texts.map(asSaved), jwkOf(key), jwks]) {
      expect(read(form)).toEqual([key.hex]);
      expect(read([form])).toEqual([key.hex]);
    }
  });

  test("its private key is refused, and not repeated", () => {
    const jwk = key.privateKey.export({ format: "jwk" });
    const pem = key.privateKey.export({ type: "pkcs8", format: "pem" });
    for (const secret of [
      jwk,
      JSON.stringify(jwk),
      { keys: [jwkOf(agent), jwk] },
      pem,
      pemOf(key) + pem,
    ]) {
      expect(() => read([agent.hex, secret])).toThrow(
        /^keys\[1\]: this is a private key; give its public key$/,
      );
    }
  });
});

test("a file may hold several keys", () => {
  expect(read(pemOf(issuer) + pemOf(agent))).toEqual([issuer.hex, agent.hex]);
  expect(read(`${issuer.hex}\r\n${agent.hex}\r\n`)).toEqual([issuer.hex, agent.hex]);
});

test.each([
  ["02".repeat(32), "not a point on Ed25519"],
  ["ab".repeat(64), "not a public key"],
  ["", "it is empty"],
  [pemOf(rsa), "is not Ed25519"],
  [pemOf(issuer).slice(0, -20), "whole PUBLIC KEY block"],
  [jwkOf(rsa), "found no Ed25519"],
  [{ ...jwkOf(issuer), x: "*" }, "base64 is damaged"],
  ['{"kty": }', "expected a value at line 1, column 9"],
  [5, "expected hex, PEM"],
])("says what is wrong (%#)", (source, cause) => expect(() => read(source)).toThrow(cause));
