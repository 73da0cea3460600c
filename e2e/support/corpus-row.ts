import { call, canonical } from "./tokens.ts";

export const PASS = "capability_only";

const asText = (token) => (typeof token === "string" ? token : canonical(token));

/** A token and a call, with the code that they must get. */
export function row(name, code, token, request = call()) {
  const parent = request.parent === undefined ? {} : { parent: asText(request.parent) };
  return { name, code, token: asText(token), call: { ...request, ...parent } };
}
