import { createCipheriv, createDecipheriv, createPrivateKey, randomBytes, sign } from "node:crypto";
import { ED25519_PKCS8_PREFIX } from "./curves.ts";
import { nodeBackend } from "./node.ts";
import type { Platform, RawSigner } from "./platform.ts";

export const backend = nodeBackend;

export const platform: Platform = { backend, ed25519Signer };

export function ed25519Signer(seed: string): RawSigner {
  const key = createPrivateKey({
    format: "der",
    type: "pkcs8",
    key: Buffer.from(ED25519_PKCS8_PREFIX + seed, "hex"),
  });
  return {
    publicKey: Buffer.from(key.export({ format: "jwk" }).x as string, "base64url").toString("hex"),
    sign: (message) => sign(null, message, key).toString("hex"),
  };
}

/** AES-256-GCM under a key in hex. Gives the nonce, the tag and the ciphertext. */
export function encrypt(key: string, text: string): Uint8Array {
  const nonce = randomBytes(12);
  const cipher = createCipheriv("aes-256-gcm", Buffer.from(key, "hex"), nonce);
  const parts = [cipher.update(text, "utf8"), cipher.final()];
  return Buffer.concat([nonce, cipher.getAuthTag(), ...parts]);
}

export function decrypt(key: string, bytes: Uint8Array): string {
  const decipher = createDecipheriv("aes-256-gcm", Buffer.from(key, "hex"), bytes.subarray(0, 12));
  decipher.setAuthTag(bytes.subarray(12, 28));
  return Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString();
}
