import { etc } from "@noble/ed25519";
import { BoundedMap, type SignatureCheck } from "#core";
import { type Backend, KEY_CACHE_SIZE } from "./backend.ts";
import { messageBytes } from "./bytes.ts";
import { CURVES, webAlgorithm } from "./curves.ts";
import { derToRaw } from "./der.ts";
import { nobleBackend } from "./noble.ts";

const keys = /* @__PURE__ */ new BoundedMap<string, CryptoKey>(KEY_CACHE_SIZE);

/** WebCrypto. It has no synchronous hash or verifier, so those are noble's. */
export const webBackend: Backend = {
  sha256: (message) => nobleBackend.sha256(message),
  verify: (check) => nobleBackend.verify(check),
  verifyAsync,
};

// Under a key of mixed order. `verify_strict` refuses it. A verifier that clears the cofactor accepts
// it, and so does one that leaves the hash unreduced, as WebKit's does on Linux.
const LAX_SIGNATURE: SignatureCheck = {
  algorithm: "ed25519",
  publicKey: "542ad5a21f9089c3372709e8e7e5bda9dc3a318ccb8faf0b17ca3808c12c76a9",
  signature:
    "df5c2eadc44c6d94a19a9aa118afe5ac3193d26401f76251f522ff042dfbcb927ed457ea5595958223e22bfb5add275a820be99c6b4123f88d098e3c6a74ad01",
  message: "probe",
};

// The answer is kept and not its promise, because Workers tie a promise to one request.
let isWebCryptoLax: boolean | undefined;

function verifyAsync(check: SignatureCheck): Promise<boolean> {
  return check.algorithm !== "ed25519" || isWebCryptoLax === false
    ? verifyOnPlatform(check)
    : verifyUnlessLax(check);
}

/** The platform is tried out once, beside the first real check. If it is lax, noble takes over. */
async function verifyUnlessLax(check: SignatureCheck): Promise<boolean> {
  if (isWebCryptoLax === undefined) {
    const [answer, isLax] = await Promise.all([
      verifyOnPlatform(check),
      verifyOnPlatform(LAX_SIGNATURE),
    ]);
    isWebCryptoLax = isLax;
    if (!isLax) return answer;
  }
  return nobleBackend.verify(check);
}

async function verifyOnPlatform(check: SignatureCheck): Promise<boolean> {
  const { algorithm, publicKey } = check;
  // A page served over plain HTTP has no `subtle`.
  if (algorithm === "mldsa65" || globalThis.crypto?.subtle === undefined)
    return nobleBackend.verify(check);

  const signature =
    algorithm === "ed25519" ? check.signature : derToRaw(check.signature, CURVES[algorithm].bytes);
  if (signature === undefined) return false;
  const parameters = webAlgorithm(algorithm);
  try {
    const key = keys.get(publicKey) ?? (await importKey(publicKey, parameters));
    return await crypto.subtle.verify(
      parameters,
      key,
      etc.hexToBytes(signature),
      messageBytes(check.message),
    );
  } catch (error) {
    const { name } = error as DOMException;
    // Browsers gained Ed25519 between 2023 and 2025.
    if (name === "NotSupportedError") return nobleBackend.verify(check);
    // The point is not on the curve. Deno imports an ECDSA key all the same, and throws a
    // `TypeError` when it verifies.
    if (name === "DataError" || (name === "TypeError" && algorithm !== "ed25519")) return false;
    throw error;
  }
}

async function importKey(publicKey: string, parameters: Algorithm): Promise<CryptoKey> {
  const key = await crypto.subtle.importKey("raw", etc.hexToBytes(publicKey), parameters, false, [
    "verify",
  ]);
  keys.set(publicKey, key);
  return key;
}
