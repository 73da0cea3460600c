// How large rules are once prepared. Two characters of a token can become a kilobyte, so the limit
// on its text does not bound the memory.

import { isPlainObject, LimitError } from "../json/value.ts";
import { KEYWORDS } from "./read-rule.ts";

/** The most that a part takes of the heap, as measured on 64-bit V8. */
export const BYTES_FOR_A_PART = 1024;

/** In all the tokens of a chain. */
const MOST_PARTS = 32_768;

/** Past the deepest rule that is well formed, for an object that holds itself. */
const DEEPEST = 40;

/**
 * Each argument, keyword and alternative is a part, and so is each word, segment and star of a
 * pattern. The values that an argument may equal take little, and are not counted.
 *
 * @param written An argument map or a piece of one, which need not be well formed.
 * @throws {LimitError}
 */
export function partsOf(written: unknown, name = "is", depth = 0): number {
  let parts = 0;
  if (depth > DEEPEST) return parts;
  if (isPlainObject(written)) {
    for (const key of Object.keys(written)) parts += 1 + partsOf(written[key], key, depth + 1);
  } else if (name !== "is" && (KEYWORDS as readonly string[]).includes(name)) {
    for (const item of Array.isArray(written) ? written : [written])
      parts += Math.max(
        1,
        typeof item === "string" ? piecesIn(item) : partsOf(item, "is", depth + 1),
      );
  }
  return limitParts(parts);
}

function piecesIn(pattern: string): number {
  return pattern.match(/[^*/\\ ]+|\*+/g)?.length ?? 0;
}

/** @throws {LimitError} */
export function limitParts(parts: number): number {
  if (parts > MOST_PARTS) throw new LimitError(`made of rules with more than ${MOST_PARTS} parts`);
  return parts;
}
