import { Point } from "@noble/ed25519";

/** The Ed25519 point that a key names, read as leniently as Chio reads it, if there is one. */
export function decompress(publicKey: string): Point | undefined {
  try {
    return Point.fromHex(publicKey, true);
  } catch {
    return undefined;
  }
}
