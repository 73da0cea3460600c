// Rules that are well formed, but would silently mean something other than their author meant.

import {
  type ArgumentMap,
  type ArgumentRule,
  errorAt,
  isPlainObject,
  type Keywords,
  type Place,
  quoteName,
} from "#core";
import { patternMistake } from "./pattern-mistakes.ts";
import {
  clashAmong,
  keywordsOf,
  listedIn,
  listedValues,
  listOf,
  meets,
  rangeOf,
  requires,
  rulesIn,
} from "./rules.ts";

/** @throws {InputError} for the first, with its place. */
export function refuseRuleMistakes(map: ArgumentMap, place: Place): void {
  refuseStarredNames(map, place);
  refuseStrayTerms(map, place);
  for (const [written, at] of rulesIn(map, place)) {
    const rule = written as ArgumentRule;
    if (isPlainObject(rule)) refuseKeywordMistakes(rule, at);
    else refuseEach(rule, at, bareValueMistake);
    const fault = whyNothingMeets(keywordsOf(rule));
    if (fault !== undefined) throw errorAt(at, fault);
  }
}

/** Indented too far, an entry's own term becomes an argument that every call has to give. */
function refuseStrayTerms(map: ArgumentMap, place: Place): void {
  const name = ["ask", "deny", "max_invocations"].find(
    (each) => map[each] === true || typeof map[each] === "number",
  );
  if (name === undefined) return;
  throw errorAt(
    { parent: place, name },
    `${name} is among the arguments here; put it level with tools, or write { is: ${map[name]} } if the tool has such an argument`,
  );
}

function refuseStarredNames(map: ArgumentMap, place: Place): void {
  const name = listedIn(map).find((each) => each.includes("*"));
  if (name === undefined) return;
  const fault = `${quoteName(name)} is no pattern; list each name, or write "*" for all the others`;
  throw errorAt({ parent: place, name }, fault);
}

function refuseKeywordMistakes(rule: Keywords, place: Place): void {
  for (const [name, value] of Object.entries(rule)) {
    const here = { parent: place, name };
    if (name === "members") refuseStarredNames(value, here);
    else if (!["each", "keys", "operands"].includes(name))
      refuseEach(value, here, (each) =>
        typeof each === "string" ? patternMistake(name, each, rule) : numberMistake(each),
      );
  }
}

function refuseEach(
  written: unknown,
  place: Place,
  mistakeIn: (value: unknown) => string | undefined,
): void {
  const values = listOf(written);
  if (values.length === 0) throw errorAt(place, "the list is empty; fill it in or leave it out");
  values.forEach((value, name) => {
    const fault = mistakeIn(value);
    if (fault !== undefined)
      throw errorAt(Array.isArray(written) ? { parent: place, name } : place, fault);
  });
}

function bareValueMistake(value: unknown): string | undefined {
  if (typeof value !== "string") return numberMistake(value);
  const literally = `{ is: ${quoteName(value)} }`;
  if (value === "" || value === "any" || value === "*")
    return `this would pass only that very text; write {} for any value, or ${literally} if that is meant`;
  return value.includes("*")
    ? `a bare string is no pattern; write { like: ${quoteName(value)} }, or ${literally} for that very text`
    : undefined;
}

function numberMistake(value: unknown): string | undefined {
  return typeof value === "number" && Math.abs(value) > Number.MAX_SAFE_INTEGER
    ? "a number this large has lost digits; write it as an integer of at most 64 bits, or as a string"
    : undefined;
}

function whyNothingMeets(rule: Keywords): string | undefined {
  const clash = clashAmong(Object.keys(rule));
  if (clash !== undefined) {
    const fix = clash.includes("max_items")
      ? "put a rule for the items under each"
      : "to allow either, use any_of";
    return `no value has the type for both ${clash.join(" and ")}; ${fix}`;
  }
  const kinds = ["under", "url", "host", "email"].filter((keyword) => keyword in rule);
  if (kinds.length > 1)
    return `no value meets both ${kinds.join(" and ")}; to allow either, use any_of`;
  const [min, max] = rangeOf(rule);
  if (min > max) return "no number meets this rule, since min is above max";
  if (rule.max_items === 0)
    return "no array meets max_items: 0, since an empty one counts as absent; leave the argument out";
  if (listedValues(rule)?.some((value) => !meets(value, rule)))
    return "a value that this rule lists fails its other keywords";
  const { members = {}, keys = {} } = rule;
  const barred = listedIn(members).find((name) => requires(members, name) && !meets(name, keys));
  return barred && `no object meets this rule, since the member ${quoteName(barred)} fails keys`;
}
