import assert from "node:assert/strict";
import { createPublicKey } from "node:crypto";
import { createSigner, InputError } from "capgate";
import { normalizePublicKey, normalizeSignature, verifySignature } from "#core";
import { nodeBackend } from "../../../host/crypto/node.ts";
import { readPublicKeys } from "../../../host/crypto/public-keys.ts";
import { ecdsaKeyNamed, issuer, sha256 } from "../../support/tokens.ts";
import { JSON_WORDS } from "../oracles.ts";

const asJwk = (key) => JSON.stringify(key.export({ format: "jwk" }));

export const seeds = [issuer, ecdsaKeyNamed("p256", "a"), ecdsaKeyNamed("p384", "a")]
  .flatMap(({ hex, privateKey, sign }) => [
    hex,
    sign("a"),
    asJwk(privateKey),
    privateKey.export({ format: "pem", type: "pkcs8" }),
    asJwk(createPublicKey(privateKey)),
    `{"keys":[${asJwk(createPublicKey(privateKey))}]}`,
    createPublicKey(privateKey).export({ format: "pem", type: "spki" }),
  ])
  .concat(`seed:${sha256("a")}`, `hybrid:${issuer.hex}:${"ab".repeat(1952)}:ed25519+mldsa65`);
export const words = [
  ...JSON_WORDS,
  "0x",
  "p256:",
  "hybrid:",
  '"use":"enc",',
  '"key_ops":[],',
  '"x":',
  '"d":',
];

/** A refusal may not quote the key. */
async function readOrRefuse(read) {
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    assert.doesNotMatch(error.message.replace(/duplicate key .*/s, ""), /[\w+/-]{32}/);
    return undefined;
  }
}

export async function fuzz(data) {
  const text = data.toString();
  for (const normalize of [normalizePublicKey, normalizeSignature]) {
    const normal = normalize(text);
    if (normal === undefined) continue;
    assert.equal(normal, text.replace("0x", "").toLowerCase());
    assert.equal(normalize(normal), normal);
  }

  const keys = await readOrRefuse(() => readPublicKeys(text, "keys"));
  const signer = await readOrRefuse(() => createSigner(text));
  for (const key of keys ?? []) assert.deepEqual(readPublicKeys(key, "key"), [key]);
  if (keys?.length === 1) assertAsOpenSsl(text, keys[0]);
  if (signer === undefined) return;
  assertAsOpenSsl(text, signer.publicKey);
  assert.ok(verifySignature(nodeBackend, signer.publicKey, await signer.sign("m"), "m"));
}

/** Where OpenSSL reads the text too, it finds the same key. */
function assertAsOpenSsl(text, key) {
  let jwk;
  try {
    const source = text.startsWith("{") ? { format: "jwk", key: JSON.parse(text) } : text;
    jwk = createPublicKey(source).export({ format: "jwk" });
  } catch {
    return;
  }
  const hex = [jwk.x, jwk.y ?? ""].map((part) => Buffer.from(part, "base64url").toString("hex"));
  assert.equal(key.replace(/^p\d+:04/, ""), hex.join(""));
}
