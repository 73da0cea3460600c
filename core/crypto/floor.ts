import { oneOf, type TypeOf } from "../json/shape.ts";
import type { Algorithm } from "./keys.ts";

/** Which signatures count: only classical ones (the default), both kinds, or only hybrid ones. */
export const CryptoFloor = oneOf("allow_classical", "allow_hybrid", "pq_required");
export type CryptoFloor = TypeOf<typeof CryptoFloor>;

export function floorFault(
  algorithm: Algorithm,
  floor: CryptoFloor = "allow_classical",
): string | undefined {
  const isPermitted =
    floor === "allow_hybrid" ||
    floor === (algorithm === "hybrid" ? "pq_required" : "allow_classical");
  return isPermitted
    ? undefined
    : `capability rejected by crypto_floor=${floor}: signature algorithm ${algorithm} not permitted`;
}
