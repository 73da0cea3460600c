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
import { patternTest } from "./pattern-mistakes.ts";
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
  refuseMisnamed(map, place);
  refuseStrayTerms(map, place);
  for (const [written, at] of rulesIn(map, place)) {
    const rule = written as ArgumentRule;
    if (isPlainObject(rule)) refuseKeywordMistakes(rule, at);
    else refuseEach(rule, at, (value) => bareValueMistake(value, Array.isArray(rule)));
    const fault = whyNothingMeets(keywordsOf(rule));
    if (fault !== undefined) throw errorAt(at, fault);
  }
}

/** Indented too far, an entry's own term becomes an argument that every call has to give. */
function refuseStrayTerms(map: ArgumentMap, place: Place): void {
  const name = ["ask", "deny", "max_invocations"].find(
    (each) => typeof map[each] !== "object" && /^(?:true|yes|on|\d+)$/.test(String(map[each])),
  );
  if (name === undefined) return;
  throw errorAt(
    { parent: place, name },
    `${name} is among the arguments here; put it level with tools, or write { is: ${map[name]} } if the tool has such an argument`,
  );
}

function refuseMisnamed(map: ArgumentMap, place: Place): void {
  for (const name of listedIn(map)) {
    const fault = nameMistake(name, map[name] as ArgumentRule);
    if (fault !== undefined) throw errorAt({ parent: place, name }, fault);
  }
}

function nameMistake(name: string, rule: ArgumentRule): string | undefined {
  if (name.includes("*"))
    return `${quoteName(name)} is no pattern; list each name, or write "*" for all the others`;
  if (!isPlainObject(rule))
    return ["except", "not_like", "any_of"].includes(name)
      ? `${name} is a name here, and no keyword; indent it under its argument, or write { is: … } if the tool has such an argument`
      : undefined;
  return /^ur[il]$/i.test(name) && "host" in rule
    ? "host takes a bare host, so no URL meets it; write url, with a pattern such as https://example.com"
    : undefined;
}

function refuseKeywordMistakes(rule: Keywords, place: Place): void {
  for (const [name, value] of Object.entries(rule)) {
    const here = { parent: place, name };
    const mistakeIn = patternTest(name, rule);
    if (name === "members") refuseMisnamed(value, here);
    else if (!["each", "keys", "operands"].includes(name))
      refuseEach(value, here, (each) =>
        typeof each === "string" ? mistakeIn(each) : numberMistake(each),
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

function bareValueMistake(value: unknown, isInList: boolean): string | undefined {
  if (typeof value !== "string") return numberMistake(value);
  const fix = likelyRuleFor(value, isInList);
  return fix && `${fix}, or { is: ${quoteName(value)} } for that very text`;
}

/** For text that describes the values that it is meant to pass. */
function likelyRuleFor(text: string, isInList: boolean): string | undefined {
  const only = "this would pass only that very text; write";
  const isType = !isInList && /^(?:string|number|integer|boolean|optional|required)$/.test(text);
  if (text === "" || text === "any" || text === "*" || isType) return `${only} {} for any value`;
  if (text.includes("*")) return `a bare string is no pattern; write { like: ${quoteName(text)} }`;
  if (/^[<>]=? ?-?\d/.test(text)) return `${only} { max: 100 } or { min: 1 } for a number`;
  return /^[\w./-]+(?: ?[,|] ?[\w./-]+)+$/.test(text) ? `${only} [a, b] for a choice` : undefined;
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
