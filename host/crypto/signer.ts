import { etc } from "@noble/ed25519";
import {
  algorithmOf,
  type ClassicalAlgorithm,
  InputError,
  isPlainObject,
  joinMaterial,
  normalizeSignature,
  prefixErrors,
  SignatureClaim,
  splitMaterial,
} from "#core";
import { verifyClaim } from "./backend.ts";
import { type Bytes, base64ToHex, messageBytes } from "./bytes.ts";
import { CURVES, ED25519_PKCS8_PREFIX, findAlgorithm, webAlgorithm } from "./curves.ts";
import { derToRaw, rawToDer } from "./der.ts";
import type { Platform } from "./platform.ts";
import { type ClassicalSecret, readSecret, type Secret } from "./private-keys.ts";
import { keyText, readPublicKey } from "./public-keys.ts";

/** Signs these bytes, unhashed. ECDSA may answer in DER or as r ‖ s; any may answer in Chio's text. */
export type SignFunction = (
  message: Bytes,
) => Promise<Uint8Array | ArrayBuffer | string> | Uint8Array | string;

/** Named so that it means the same under the DOM's types and under Node's. */
export type CryptoKey = Parameters<typeof crypto.subtle.sign>[1];

/** A private JWK. */
interface Jwk {
  readonly kty?: string;
  readonly d?: string;
}

/** Any form that `trustedIssuers` takes, or a `CryptoKey`. */
type PublicKey = string | object;

/**
 * A private key as PEM, a JWK or 64 hex digits; a pair, such as `generateKey` and WebCrypto give; or
 * a public key with a function that signs, for a key kept in a KMS.
 */
export type SigningKey =
  | string
  | Jwk
  | { readonly publicKey: PublicKey; readonly privateKey: string | Jwk | CryptoKey }
  | { readonly publicKey: PublicKey; readonly sign: SignFunction };

/** A key that is ready to sign. It is a `SigningKey` too, and saves reading the key each time. */
export class Signer {
  /** In Chio's text. */
  readonly publicKey: string;
  /** Gives the signature in Chio's text. */
  readonly sign: (message: Bytes | string) => Promise<string>;

  constructor(publicKey: string, sign: (message: Bytes) => Promise<string>) {
    this.publicKey = publicKey;
    this.sign = (message) => sign(messageBytes(message));
  }
}

/** Reading a key takes as long as five signatures. A signer is kept only while its pair is. */
const signersOfPairs = /* @__PURE__ */ new WeakMap<
  object,
  { privateKey: string; signer: Signer }
>();

/** @param name What the key is, for error messages. @throws {InputError} */
export async function signerOf(platform: Platform, key: unknown, name: string): Promise<Signer> {
  if (key instanceof Signer) return key;
  if (isCryptoKey(key))
    throw new InputError(
      `${name}: give a CryptoKey with its public key, as { publicKey, privateKey }`,
    );
  if (typeof key !== "object" || key === null || !("publicKey" in key)) {
    return signerOfSecret(
      platform,
      prefixErrors(name, () => readSecret(key)),
      name,
    );
  }
  const { privateKey, sign } = key as { privateKey?: unknown; sign?: SignFunction };
  const publicKey = await publicKeyOf(key.publicKey, `${name}.publicKey`);
  if (typeof sign === "function") return checkedSigner(platform, publicKey, sign.bind(key), name);
  if (isCryptoKey(privateKey)) return checkedSigner(platform, publicKey, webSign(privateKey), name);

  const known = signersOfPairs.get(key);
  const signer =
    known !== undefined && known.privateKey === privateKey
      ? known.signer
      : await signerOf(platform, privateKey, `${name}.privateKey`);
  if (typeof privateKey === "string") signersOfPairs.set(key, { privateKey, signer });
  if (signer.publicKey !== publicKey)
    throw new InputError(`${name}: publicKey is not the key of privateKey`);
  return signer;
}

/** One public key in Chio's text, from any form of it. @throws {InputError} */
export async function publicKeyOf(key: unknown, name: string): Promise<string> {
  if (!isCryptoKey(key)) return readPublicKey(key, name);
  if (key.type !== "public")
    throw new InputError(`${name}: this is a private key; give its public key`);
  return readPublicKey(await crypto.subtle.exportKey("jwk", key), name);
}

/** By its members, because a page without WebCrypto has no `CryptoKey` to test against. */
function isCryptoKey(key: unknown): key is CryptoKey {
  return typeof key === "object" && key !== null && !isPlainObject(key) && "extractable" in key;
}

function webSign(privateKey: CryptoKey): (message: Bytes) => Promise<ArrayBuffer> {
  const { namedCurve } = privateKey.algorithm as Partial<EcKeyAlgorithm>;
  const algorithm = findAlgorithm((curve) => curve.name === namedCurve) ?? "ed25519";
  return (message) => crypto.subtle.sign(webAlgorithm(algorithm), privateKey, message);
}

/** We cannot see this private key, so each signature is verified before anything carries it. */
function checkedSigner(
  { backend }: Platform,
  publicKey: string,
  sign: SignFunction,
  name: string,
): Signer {
  return new Signer(publicKey, async (message) => {
    const signature = signatureText(publicKey, await sign(message.slice()));
    const claim = new SignatureClaim(publicKey, signature, () => message);
    await verifyClaim(backend, claim);
    if (signature !== "" && claim.holds(backend)) return signature;
    throw new InputError(`${name}: its signature does not verify under its publicKey`);
  });
}

/** `""` for an answer that is no signature. */
function signatureText(publicKey: string, answer: Uint8Array | ArrayBuffer | string): string {
  if (typeof answer === "string") return normalizeSignature(answer) ?? "";
  const hex = etc.bytesToHex(new Uint8Array(answer));
  const algorithm = algorithmOf(publicKey);
  if (algorithm === "ed25519" || algorithm === "hybrid") return normalizeSignature(hex) ?? "";
  return keyText(
    algorithm,
    derToRaw(hex, CURVES[algorithm].bytes) === undefined ? rawToDer(hex) : hex,
  );
}

async function signerOfSecret(
  platform: Platform,
  { classical, postQuantum }: Secret,
  name: string,
): Promise<Signer> {
  const damaged = () => new InputError(`${name}: the private key is damaged`);
  const first = await classicalSigner(platform, classical).catch((error: Error) => {
    throw error.name === "DataError" ? damaged() : error;
  });
  // Any 32 bytes make a seed, so a mistyped one would quietly sign as another issuer.
  const stated = classical.algorithm === "ed25519" ? classical.publicKey : undefined;
  if (stated !== undefined && stated !== first.publicKey) throw damaged();
  if (postQuantum === undefined) return first;
  if (platform.mldsa65Signer === undefined)
    throw new InputError(`${name}: a hybrid key needs capgate/pq`);
  const second = platform.mldsa65Signer(postQuantum);
  const hybrid = (half: string, other: string): string =>
    joinMaterial({
      ...(splitMaterial(half) as { algorithm: ClassicalAlgorithm; classical: string }),
      postQuantum: other,
    });
  return new Signer(hybrid(first.publicKey, second.publicKey), async (message) =>
    hybrid(await first.sign(message), second.sign(message)),
  );
}

async function classicalSigner(platform: Platform, secret: ClassicalSecret): Promise<Signer> {
  if (secret.algorithm !== "ed25519")
    return importedSigner(secret.algorithm, secret.jwk ?? (secret.pkcs8 as string));
  if (platform.backend.verifyAsync !== undefined && globalThis.crypto?.subtle !== undefined) {
    try {
      return await importedSigner("ed25519", ED25519_PKCS8_PREFIX + secret.seed);
    } catch (error) {
      if ((error as Error).name !== "NotSupportedError") throw error;
    }
  }
  const { publicKey, sign } = platform.ed25519Signer(secret.seed);
  return new Signer(publicKey, async (message) => sign(message));
}

async function importedSigner(
  algorithm: ClassicalAlgorithm,
  source: string | JsonWebKey,
): Promise<Signer> {
  const parameters = webAlgorithm(algorithm);
  const privateKey = await (typeof source === "string"
    ? crypto.subtle.importKey("pkcs8", etc.hexToBytes(source), parameters, true, ["sign"])
    : crypto.subtle.importKey("jwk", source, parameters, true, ["sign"]));
  const { x, y } = await crypto.subtle.exportKey("jwk", privateKey);
  const point = base64ToHex(x) + base64ToHex(y);
  const publicKey = keyText(algorithm, algorithm === "ed25519" ? point : `04${point}`);
  const sign = webSign(privateKey);
  return new Signer(publicKey, async (message) => signatureText(publicKey, await sign(message)));
}
