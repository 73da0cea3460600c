import { isPlainObject, type Place } from "../json/value.ts";

/** The format's optional members. `null` or an empty list there says the same as leaving it out. */
const OPTIONAL: Readonly<Record<string, readonly string[]>> = {
  "": [
    "decision",
    "observation_outcome",
    "actor_chain",
    "evidence",
    "metadata",
    "tenant_id",
    "bbs_projection_version",
    "bbs_signature",
  ],
  actor_chain: ["actor_kind"],
  evidence: ["details"],
};

/**
 * The places of what `given` says and its normal form does not. Only the normal form is signed, so
 * no signature covers them.
 */
export function unsignedMembers(given: unknown, normal: unknown): NonNullable<Place>[] {
  const unsigned: NonNullable<Place>[] = [];
  const compare = (left: unknown, right: unknown, parent: Place, section: string): void => {
    // Free JSON, such as the parameters, is kept as it is.
    if (left === right || !(Array.isArray(left) || isPlainObject(left))) return;
    const kept = right as Readonly<Record<string, unknown>>;
    for (const name of Object.keys(left)) {
      const value = (left as typeof kept)[name];
      if (Object.hasOwn(kept, name)) compare(value, kept[name], { parent, name }, section || name);
      else if (value !== undefined && !(isEmpty(value) && OPTIONAL[section]?.includes(name)))
        unsigned.push({ parent, name });
    }
  };
  compare(given, normal, undefined, "");
  return unsigned;
}

function isEmpty(value: unknown): boolean {
  return value === null || (Array.isArray(value) && value.length === 0);
}
