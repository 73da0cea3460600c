import { type Denial, deny, withSubcode } from "../denial.ts";
import { oneOf, type TypeOf } from "../json/shape.ts";
import type { Algorithm } from "./keys.ts";

/** Which signatures count: only classical ones (the default), both kinds, or only hybrid ones. */
export const CryptoFloor = oneOf("allow_classical", "allow_hybrid", "pq_required");
export type CryptoFloor = TypeOf<typeof CryptoFloor>;

/** @param where Ends the reason, for a signature other than the token's own. */
export function checkFloor(
  algorithm: Algorithm,
  floor: CryptoFloor = "allow_classical",
  where = "",
): Denial | undefined {
  const isHybrid = algorithm === "hybrid";
  if (floor === "allow_hybrid" || floor === (isHybrid ? "pq_required" : "allow_classical"))
    return undefined;
  const detail = `capability rejected by crypto_floor=${floor}: signature algorithm ${algorithm} not permitted${where}`;
  return withSubcode(
    deny("crypto_floor_rejected", detail),
    isHybrid ? "hybrid_not_permitted" : undefined,
  );
}
