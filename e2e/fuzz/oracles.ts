import { InputError, WholeDouble } from "#core";

export const JSON_WORDS = String.raw`null true false "" [] {} ,"a":1 -0 1.0 1e2 1e999 \" \\ \u0000
  \ud800 \udc00 "__proto__": "constructor": "0": 9007199254740993 18446744073709551615
  18446744073709551616 -9223372036854775808`
  .split(/\s+/)
  .concat("\ufeff", "é", "😀", "\u212a", "ſ");

/** What `read` gives, or `undefined` if it refuses. Anything else that it throws is a finding. */
export function unlessRefused(read, RequestError = InputError) {
  try {
    return read();
  } catch (error) {
    if (error instanceof RequestError) return undefined;
    throw error;
  }
}

/** A value of ours as `JSON.parse` would hold it, unless `ofBigint` keeps 64-bit integers whole. */
export function withDoubles(value, ofBigint = Number) {
  const inner = (item) => withDoubles(item, ofBigint);
  if (typeof value === "bigint") return ofBigint(value);
  if (value instanceof WholeDouble) return value.value;
  if (Array.isArray(value)) return value.map(inner);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, inner(item)]));
}
