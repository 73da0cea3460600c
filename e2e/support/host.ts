// What a host hands the core, for tests of the core alone.

import { createPublicKey, verify } from "node:crypto";
import { agent, call, issuer, NOW, sha256 } from "./tokens.ts";

export const ed25519Port = {
  sha256,
  verify({ algorithm, publicKey, signature, message }) {
    if (algorithm !== "ed25519") return false;
    const x = Buffer.from(publicKey, "hex").toString("base64url");
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    return verify(null, Buffer.from(message), key, Buffer.from(signature, "hex"));
  },
};

export function inputFor(capability, fields = {}) {
  return {
    capability,
    request: call({}, { agent_id: capability?.subject ?? agent.hex }),
    trustedIssuers: [issuer.hex],
    clock: () => NOW,
    crypto: ed25519Port,
    ...fields,
  };
}
