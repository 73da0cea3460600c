// Slips that the grammar of rules refuses too, but without the fix.

import { errorAt, isPlainObject, KEYWORDS, type Place, quoteName } from "#core";
import { rulesIn } from "./rules.ts";
import { likelyName } from "./suggest.ts";

/** What JSON Schema, Chio and others call the same thing. */
const OURS_FOR: Readonly<Record<string, string>> = {
  const: "is",
  enum: "is",
  equals: "is",
  one_of: "is",
  minimum: "min",
  maximum: "max",
  pattern: "like",
  glob: "like",
  regex: "like",
  matches: "like",
  not: "not_like",
  prefix: "under",
  path_prefix: "under",
  exclude: "except",
  domain: "host",
  items: "each",
  properties: "members",
  required: "optional",
};

const TAKE_TEXT = [
  "like",
  "not_like",
  "under",
  "except",
  "url",
  "host",
  "email",
  "command",
  "flags",
];
const TAKE_A_NUMBER = ["min", "max", "max_length", "max_items"];

/** @throws {InputError} for the first, with its place. */
export function refuseGrammarSlips(map: unknown, place: Place): void {
  for (const [rule, at] of rulesIn(map, place)) {
    if (rule === null)
      throw errorAt(at, "the rule is empty; write {} for any value, or { is: null } for null");
    if (Array.isArray(rule) && rule.some(isPlainObject))
      throw errorAt(
        at,
        "a list holds plain values; write any_of for a choice of rules, or each for the items of an array",
      );
    if (!isPlainObject(rule)) continue;
    for (const [name, value] of Object.entries(rule)) {
      const here = { parent: at, name };
      const fault = keywordSlip(name, value);
      if (fault !== undefined) throw errorAt(here, fault);
      if (TAKE_TEXT.includes(name)) for (const each of [value].flat()) refuseUnquoted(each, here);
    }
  }
}

function keywordSlip(name: string, value: unknown): string | undefined {
  if (!(KEYWORDS as string[]).includes(name)) {
    const likely = likelyName(name, KEYWORDS, OURS_FOR);
    const fix = likely
      ? `write ${likely}`
      : `the keywords are ${KEYWORDS.join(", ")}, and the rules for an object's members go under members`;
    return `unknown keyword ${quoteName(name)}; ${fix}`;
  }
  if (name === "optional" && value !== true)
    return "an argument is required unless it has optional: true; write true, or leave this out";
  return TAKE_A_NUMBER.includes(name) && typeof value === "string"
    ? `${name} takes a number such as 5000, with no quotes, separator or unit`
    : undefined;
}

/** Where text is expected. */
export function refuseUnquoted(value: unknown, place: Place): void {
  if (["number", "bigint", "boolean"].includes(typeof value))
    throw errorAt(place, `expected text; write '${value}', with the quotes`);
}
