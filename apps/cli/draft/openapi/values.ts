// The rule for a schema's choices or bounds. It may pass more than the schema does, but not less.

import { canonicalize, isPlainObject } from "#core";
import { isAcceptedRule } from "../accepted.ts";
import { type Field, type Schema, typesIn } from "../init/schema.ts";
import { type ApiDocument, listOf } from "./document.ts";

/** A token repeats them, and a longer list is one of countries or currencies. */
const MOST_CHOICES = 20;
const MOST_PARTS = 64;

type Place = "path" | "query" | "body";

export function withValueRule(field: Field, document: ApiDocument, place: Place): Field {
  const ways = (field.schemas ?? []).map((schema) => partsOf(schema, document));
  const fixed = choiceAmong(ways, place) ?? rangeOver(ways, place);
  if (!fixed || !isAcceptedRule(fixed.rule)) return field;
  // Only `optional` passes `null`.
  const isOptional = field.isOptional || (place === "body" && ways.flat().some(takesNull));
  return { ...field, fixed, isOptional };
}

/** For a name that several operations or bodies have. */
export function sharedRule([first, ...others]: readonly (Field | undefined)[]): Field["fixed"] {
  const keyOf = (field?: Field) => canonicalize([field?.fixed?.rule ?? {}, !field?.isOptional]);
  return others.every((each) => keyOf(each) === keyOf(first)) ? first?.fixed : undefined;
}

/** The schemas that all hold for a value, unless it is `null`. */
function partsOf(schema: unknown, { targetOf }: ApiDocument): Schema[] {
  const parts = new Set([schema].filter(isPlainObject));
  for (const part of parts) {
    const others = listOf(part.anyOf ?? part.oneOf).filter((each) => !isNull(each));
    for (const each of [targetOf(part), ...listOf(part.allOf), others.length === 1 && others[0]])
      if (isPlainObject(each) && parts.size < MOST_PARTS) parts.add(each);
  }
  return [...parts];
}

function isNull(schema: unknown): boolean {
  return isPlainObject(schema) && schema.type === "null";
}

function takesNull(part: Schema): boolean {
  return Boolean(part.nullable || part["x-nullable"]) || listOf(part.enum).includes(null);
}

/** A URL's values are strings. */
function choiceAmong(ways: readonly Schema[][], place: Place): Field["fixed"] {
  const lists = ways.map(choicesOf);
  if (lists.some(({ length }) => length === 0)) return undefined;
  const is = [...new Set(lists.flat().map((value) => (place === "body" ? value : String(value))))];
  const [sample] = is;
  return sample === undefined || is.length > MOST_CHOICES ? undefined : { rule: { is }, sample };
}

function choicesOf(parts: readonly Schema[]): (string | number | boolean)[] {
  const part = parts.find((each) => Array.isArray(each.enum) || "const" in each);
  const written = part && "const" in part ? [part.const] : listOf(part?.enum);
  if (written.length > MOST_CHOICES) return [];
  const types = typesIn(parts).map((type) => (type === "integer" ? "number" : type));
  // Documents put an array's choices on the array, and leave the text `1.0` without its quotes.
  const isOfType = (value: unknown) => types.length === 0 || types.includes(typeof value);
  const values = written.filter((value) => value !== null);
  return values.every(isPlainValue) && values.every(isOfType) ? values : [];
}

/** In a role's policy, `${name}` would be filled in. */
function isPlainValue(value: unknown): value is string | number | boolean {
  if (typeof value === "string") return value.length <= 128 && !value.includes("${");
  return typeof value === "boolean" || Number.isSafeInteger(value);
}

function rangeOver(ways: readonly Schema[][], place: Place): Field["fixed"] {
  const isNumber = (parts: readonly Schema[]): boolean => {
    const types = typesIn(parts).filter((type) => type !== "null");
    return types.length > 0 && types.every((type) => type === "integer" || type === "number");
  };
  if (ways.length === 0 || !ways.every(isNumber)) return undefined;
  const min = Math.min(...ways.map((it) => Math.max(...bounds(it, "minimum", "exclusiveMinimum"))));
  const max = Math.max(...ways.map((it) => Math.min(...bounds(it, "maximum", "exclusiveMaximum"))));
  // A word in place of a path's number could be that of a handler which the document lacks.
  return place === "path" || min > -Infinity || max < Infinity ? range(min, max) : undefined;
}

/** A bound past 2^53 has lost digits, and only says how the number is stored. */
function bounds(parts: readonly Schema[], ...keywords: string[]): number[] {
  return parts
    .flatMap((part) => keywords.map((keyword) => part[keyword]))
    .filter((bound) => typeof bound === "number")
    .filter((bound) => Math.abs(bound) <= Number.MAX_SAFE_INTEGER);
}

/** A rule with only `max` would refuse negative numbers. */
function range(least: number, max: number): Field["fixed"] {
  const min = Math.max(least, Number.MIN_SAFE_INTEGER);
  const sample = Math.max(min, Math.min(max, 1));
  return { rule: max === Infinity ? { min } : { min, max }, sample };
}
