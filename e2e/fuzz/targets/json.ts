import assert from "node:assert/strict";
import { canonicalize, canonicalizeStrict, InputError, parseJson, stringifyJson } from "#core";
import { canonical } from "../../support/tokens.ts";
import { JSON_WORDS, unlessRefused, withDoubles } from "../oracles.ts";

export const words = JSON_WORDS;
export const seeds = [
  String.raw`{"a":{"b":"}\"\\"},"1":[1,-2.5e-3,1.0,18446744073709551615],"c":"\ud83d\ude00\n"}`,
  " [true,\r\n\tfalse, null, {}, []] ",
  `${"[".repeat(127)}${"]".repeat(127)}`,
];

/** The only reasons to refuse what `JSON.parse` takes. */
const STRICTER = /^(duplicate key|lone surrogate|number out of range|nested more than)/;

export function fuzz(data) {
  const text = data.toString();
  const theirs = unlessRefused(() => JSON.parse(text), SyntaxError);
  const kept = unlessRefused(() => parseJson(text, { keepAsText: ["a"] }));
  let ours;
  try {
    ours = parseJson(text);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (theirs !== undefined) assert.match(error.message, STRICTER);
    // Unless the fault lies in the part that was kept as text, for its taker to find.
    if (kept !== undefined) assert.throws(() => parseJson(`[${kept.a}]`), InputError);
    return;
  }
  assert.deepEqual(withDoubles(ours), theirs);
  assert.deepEqual(parseJson(stringifyJson(ours)), ours);
  const wasKept = typeof kept?.a === "string" && typeof ours.a !== "string";
  assert.deepEqual(wasKept ? { ...kept, a: parseJson(kept.a) } : kept, ours);

  const written = canonicalize(ours);
  assert.equal(canonical(JSON.parse(written)), canonical(theirs));
  const strict = unlessRefused(() => canonicalizeStrict(text));
  if (strict !== undefined) assert.equal(strict, canonical(theirs));
}
