import type { Backend } from "./backend.ts";
import type { Bytes } from "./bytes.ts";

/** A private key, ready to sign. Keys and signatures are bare hex. */
export interface RawSigner {
  readonly publicKey: string;
  sign(message: Bytes): string;
}

/** All of a runtime's cryptography. The build points `#platform` at Node's or at the web's. */
export interface Platform {
  readonly backend: Backend;
  /** From the 32-byte secret of RFC 8032. */
  ed25519Signer(seed: string): RawSigner;
  /** From the 32-byte seed of FIPS 204. Only `capgate/pq` has it. */
  readonly mldsa65Signer?: (seed: string) => RawSigner;
}
