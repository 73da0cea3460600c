import { etc } from "@noble/ed25519";
import { ml_dsa65 } from "@noble/post-quantum/ml-dsa.js";
import type { SignatureCheck } from "#core";
import { messageBytes } from "./bytes.ts";
import type { Platform, RawSigner } from "./platform.ts";

/** Adds pure ML-DSA-65 with an empty context, the second half of Chio's hybrid signatures. */
export function withPostQuantum({ backend, ed25519Signer }: Platform): Platform {
  const { verifyAsync } = backend;
  return {
    ed25519Signer,
    mldsa65Signer,
    backend: {
      verifiesHybrid: true,
      sha256: backend.sha256,
      verify: (check) => (check.algorithm === "mldsa65" ? verify(check) : backend.verify(check)),
      verifyAsync:
        verifyAsync &&
        (async (check) => (check.algorithm === "mldsa65" ? verify(check) : verifyAsync(check))),
    },
  };
}

function verify({ publicKey, signature, message }: SignatureCheck): boolean {
  return ml_dsa65.verify(
    etc.hexToBytes(signature),
    messageBytes(message),
    etc.hexToBytes(publicKey),
  );
}

function mldsa65Signer(seed: string): RawSigner {
  const { publicKey, secretKey } = ml_dsa65.keygen(etc.hexToBytes(seed));
  return {
    publicKey: etc.bytesToHex(publicKey),
    sign: (message) => etc.bytesToHex(ml_dsa65.sign(message, secretKey)),
  };
}
