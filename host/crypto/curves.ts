import type { ClassicalAlgorithm } from "#core";

interface Curve {
  /** Its name in JWK and in WebCrypto. */
  readonly name: "Ed25519" | "P-256" | "P-384";
  readonly hash: "SHA-256" | "SHA-384" | undefined;
  /** Of a coordinate, and of half a signature. */
  readonly bytes: number;
  /** The DER that stands before the key's bytes in a `PUBLIC KEY` block, as hex. */
  readonly spkiPrefix: string;
}

export const CURVES: Readonly<Record<ClassicalAlgorithm, Curve>> = {
  ed25519: { name: "Ed25519", hash: undefined, bytes: 32, spkiPrefix: "302a300506032b6570032100" },
  p256: {
    name: "P-256",
    hash: "SHA-256",
    bytes: 32,
    spkiPrefix: "3059301306072a8648ce3d020106082a8648ce3d030107034200",
  },
  p384: {
    name: "P-384",
    hash: "SHA-384",
    bytes: 48,
    spkiPrefix: "3076301006072a8648ce3d020106052b81040022036200",
  },
};

export function findAlgorithm(fits: (curve: Curve) => boolean): ClassicalAlgorithm | undefined {
  return (Object.keys(CURVES) as ClassicalAlgorithm[]).find((algorithm) => fits(CURVES[algorithm]));
}

/** Parameters that serve for importing, generating, signing and verifying alike. */
export function webAlgorithm(algorithm: ClassicalAlgorithm): Algorithm {
  const { name, hash } = CURVES[algorithm];
  return algorithm === "ed25519"
    ? { name }
    : ({ name: "ECDSA", namedCurve: name, hash } as Algorithm);
}

// The DER that stands before a 32-byte seed in a `PRIVATE KEY` block (RFC 8410, RFC 9881).
export const ED25519_PKCS8_PREFIX = "302e020100300506032b657004220420";
export const MLDSA65_PKCS8_PREFIX = "3034020100300b060960864801650304031204228020";
