// Looking at rules as they are written, for whoever checks or rewrites a policy.

import {
  type ArgumentMap,
  type ArgumentRule,
  isPlainObject,
  type Keyword,
  type Keywords,
  type OneOrMany,
  type Place,
  ruleTest,
} from "#core";

export function listOf<T>(value: OneOrMany<T> | undefined): readonly T[] {
  if (value === undefined) return [];
  return Array.isArray(value) ? value : [value as T];
}

/** A bare value, or a list of them, is `is`. */
export function keywordsOf(rule: ArgumentRule): Keywords {
  return isPlainObject(rule) ? rule : { is: rule as Keywords["is"] };
}

export function isAnything(rule: ArgumentRule): boolean {
  return Object.keys(keywordsOf(rule)).every((keyword) => keyword === "optional");
}

export function mayBeAbsent(rule: ArgumentRule): boolean {
  return isAnything(rule) || keywordsOf(rule).optional === true;
}

/** Each rule of a map and each rule inside those, outermost first. They need not be well formed. */
export function* rulesIn(map: unknown, place: Place): Generator<readonly [unknown, Place]> {
  for (const [name, rule] of Object.entries(isPlainObject(map) ? map : {}))
    yield* withInnerRules(rule, { parent: place, name });
}

function* withInnerRules(rule: unknown, place: Place): Generator<readonly [unknown, Place]> {
  yield [rule, place];
  if (!isPlainObject(rule)) return;
  for (const name of ["each", "keys", "operands"])
    if (name in rule) yield* withInnerRules(rule[name], { parent: place, name });
  yield* rulesIn(rule.members, { parent: place, name: "members" });
  const branches: Place = { parent: place, name: "any_of" };
  for (const [name, branch] of (Array.isArray(rule.any_of) ? rule.any_of : []).entries())
    yield* withInnerRules(branch, { parent: branches, name });
}

/** The names that the map lists, without `"*"`. */
export function listedIn(map: ArgumentMap): string[] {
  return Object.keys(map).filter((name) => name !== "*");
}

/** `undefined` if an argument of that name is denied. */
export function ruleFor(map: ArgumentMap, name: string): ArgumentRule | undefined {
  return Object.hasOwn(map, name) ? map[name] : map["*"];
}

export function requires(map: ArgumentMap, name: string): boolean {
  return name !== "*" && Object.hasOwn(map, name) && !mayBeAbsent(map[name] as ArgumentRule);
}

const tests = /* @__PURE__ */ new WeakMap<object, (value: unknown) => boolean>();

/** Asks the evaluator itself. A rule is prepared once, however many others it is compared with. */
export function meets(value: unknown, rule: ArgumentRule): boolean {
  if (typeof rule !== "object") return ruleTest(rule)(value);
  const test = tests.get(rule) ?? ruleTest(rule);
  tests.set(rule, test);
  return test(value);
}

/** The values that a rule lists, if no other can pass it. Some may fail its other keywords. */
export function listedValues({ is, like }: Keywords): readonly unknown[] | undefined {
  if (is !== undefined) return listOf(is);
  const patterns = listOf(like);
  const isLiteral = patterns.length > 0 && patterns.every((each) => !/[*\\]/.test(each));
  return isLiteral ? patterns : undefined;
}

export type Kind = "number" | "string" | "array" | "object";

const KINDS: Readonly<Partial<Record<Keyword, readonly Kind[]>>> = {
  min: ["number", "string"],
  max: ["number", "string"],
  max_length: ["string"],
  like: ["string"],
  not_like: ["string"],
  under: ["string"],
  url: ["string"],
  host: ["string"],
  email: ["string", "array"],
  command: ["string", "array"],
  each: ["array"],
  max_items: ["array"],
  members: ["object"],
  keys: ["object"],
};

/** Two of these keywords that no one value has the type for. */
export function clashAmong(keywords: readonly string[]): readonly [string, string] | undefined {
  const typed = (keywords as Keyword[]).filter((keyword) => keyword in KINDS);
  const pairs = typed.flatMap((one, at) =>
    typed.slice(at + 1).map((other) => [one, other] as const),
  );
  return pairs.find(([one, other]) => !KINDS[one]?.some((kind) => KINDS[other]?.includes(kind)));
}

/** With the default `min`. */
export function rangeOf({ min, max }: Keywords): readonly [number | bigint, number | bigint] {
  const floor = max !== undefined && max >= 0 ? 0 : Number.NEGATIVE_INFINITY;
  return [min ?? floor, max ?? Number.POSITIVE_INFINITY];
}

export function hasRange({ min, max }: Keywords): boolean {
  return min !== undefined || max !== undefined;
}
