import { createPrivateKey, sign } from "node:crypto";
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
