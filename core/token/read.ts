import { stringifyJson } from "../json/canonical.ts";
import { parseJson } from "../json/parse.ts";
import { LimitError } from "../json/value.ts";
import { DEFAULT_LIMITS, type Limits } from "../limits.ts";
import { exceedsBytes } from "../text.ts";
import { anyToken } from "./capgate-format.ts";
import type { Token } from "./format.ts";

/**
 * Reads a token, given as JSON text or as a parsed object, into its normal form. Nothing is
 * verified.
 *
 * @throws {InputError} naming the cause and the place.
 */
export function readToken(source: unknown, limits: Limits = DEFAULT_LIMITS): Token {
  const json = typeof source === "string" ? source : tokenObjectToText(source, limits);
  if (exceedsBytes(json, limits.tokenBytes)) throw tokenSizeError(limits);
  const token = anyToken(parseJson(json, { nesting: limits.nesting }));
  if ((token.delegation_chain?.length ?? 0) > limits.links) {
    throw new LimitError(`delegated through more than ${limits.links} links`);
  }
  return token;
}

/** An object goes through text, so that it meets the same limits and is read only once. */
export function tokenObjectToText(source: unknown, limits: Limits): string {
  return stringifyJson(source, limits.tokenBytes);
}

export function tokenSizeError(limits: Limits): LimitError {
  return new LimitError(`larger than ${limits.tokenBytes} bytes`);
}
