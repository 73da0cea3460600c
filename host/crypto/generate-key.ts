import { etc } from "@noble/ed25519";
import {
  type Algorithm,
  boolean,
  type ClassicalAlgorithm,
  InputError,
  oneOf,
  record,
  withDefault,
} from "#core";
import { randomHex } from "./bytes.ts";
import { ED25519_PKCS8_PREFIX, MLDSA65_PKCS8_PREFIX, webAlgorithm } from "./curves.ts";
import type { Platform } from "./platform.ts";
import { toPem } from "./private-keys.ts";
import { type CryptoKey, publicKeyOf, signerOf } from "./signer.ts";

export interface KeyOptions<Extractable extends boolean = boolean> {
  /** Default `ed25519`; in `capgate/pq`, `hybrid`, which is Ed25519 with ML-DSA-65. */
  readonly algorithm?: Algorithm;
  /** With `false` the private key is a `CryptoKey` that can sign and never be read. Default `true`. */
  readonly extractable?: Extractable;
}

export interface KeyPair<Extractable extends boolean = true> {
  /** In Chio's text. */
  readonly publicKey: string;
  /** PKCS #8 in PEM, or a non-extractable `CryptoKey`. */
  readonly privateKey: Extractable extends false ? CryptoKey : string;
}

export async function generateKeyOn<Extractable extends boolean>(
  platform: Platform,
  options: KeyOptions<Extractable> = {},
): Promise<KeyPair<Extractable>> {
  const { algorithm, extractable } = record({
    algorithm: withDefault(
      oneOf("ed25519", "p256", "p384", "hybrid"),
      platform.mldsa65Signer ? "hybrid" : "ed25519",
    ),
    extractable: withDefault(boolean, true),
  })(options);
  if (extractable) {
    const privateKey = await generatePem(algorithm);
    return {
      publicKey: (await signerOf(platform, privateKey, "algorithm")).publicKey,
      privateKey,
    } as KeyPair<Extractable>;
  }
  if (algorithm === "hybrid") throw new InputError("a hybrid key cannot be non-extractable");
  const { publicKey, privateKey } = await generatePair(algorithm, false);
  return { publicKey: await publicKeyOf(publicKey, "key"), privateKey } as KeyPair<Extractable>;
}

async function generatePem(algorithm: Algorithm): Promise<string> {
  if (algorithm === "ed25519") return toPem(ED25519_PKCS8_PREFIX + randomHex(32));
  if (algorithm === "hybrid")
    return (await generatePem("ed25519")) + toPem(MLDSA65_PKCS8_PREFIX + randomHex(32));
  const { privateKey } = await generatePair(algorithm, true);
  return toPem(etc.bytesToHex(new Uint8Array(await crypto.subtle.exportKey("pkcs8", privateKey))));
}

function generatePair(algorithm: ClassicalAlgorithm, extractable: boolean): Promise<CryptoKeyPair> {
  return crypto.subtle.generateKey(webAlgorithm(algorithm), extractable, [
    "sign",
    "verify",
  ]) as Promise<CryptoKeyPair>;
}
