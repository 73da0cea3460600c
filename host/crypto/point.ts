import { Point } from "@noble/ed25519";
import { BoundedMap } from "#core";
import { KEY_CACHE_SIZE } from "./backend.ts";

/** The Ed25519 point that a key names, read as leniently as Chio reads it, if there is one. */
export function decompress(publicKey: string): Point | undefined {
  try {
    return Point.fromHex(publicKey, true);
  } catch {
    return undefined;
  }
}

const knownPoints = /* @__PURE__ */ new BoundedMap<string, true>(KEY_CACHE_SIZE);

/** Finding out takes a square root, which costs more than a native verify. */
export function isOnCurve(publicKey: string): boolean {
  if (knownPoints.get(publicKey)) return true;
  if (decompress(publicKey) === undefined) return false;
  knownPoints.set(publicKey, true);
  return true;
}
