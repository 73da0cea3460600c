// What a grant asks of a call. A delegated grant repeats its parent's constraints beside its own, so
// those of one kind are merged into the one that a call has to meet.

import type { U64 } from "../json/shape.ts";
import { isGlobTooWide } from "../scope/constraints/domain.ts";
import { ruleFor } from "../scope/constraints/rule-for.ts";
import { foldCase } from "../scope/text/key-roles.ts";
import { climbs } from "../scope/text/parent-segment.ts";
import { resolvePath } from "../scope/text/path.ts";
import { missesOf } from "../scope/try-constraints.ts";
import type { Constraint, ToolGrant } from "../token/format.ts";

type Of<Type extends Constraint["type"]> = Extract<Constraint, { type: Type }>;

/** Constraints that say what the grant's say, or else why no call can meet the grant. */
export function mergeConstraints({
  constraints = [],
  max_invocations,
}: ToolGrant): Constraint[] | string {
  if (max_invocations === 0) return "max_invocations is 0";
  const undecidable = constraints.find((constraint) => ruleFor(constraint) === undefined);
  if (undecidable !== undefined) return `only an authority can decide ${undecidable.type}`;

  const of = <Type extends Constraint["type"]>(type: Type): Of<Type>[] =>
    constraints.filter((constraint): constraint is Of<Type> => constraint.type === type);
  const merged = [
    narrowestPrefix(of("path_prefix")),
    narrowestHosts(of("domain_exact"), of("domain_glob")),
    distinctMembers(of("custom")),
    commonNames(of("audience_allowlist")),
    commonNames(of("memory_store_allowlist")),
    lowestLimit(of("max_length")),
    lowestLimit(of("max_args_size")),
  ];
  return merged.find((each) => typeof each === "string") ?? (merged as Constraint[][]).flat();
}

function narrowestPrefix(prefixes: Of<"path_prefix">[]): Constraint[] | string {
  const longest = greatest(prefixes, ({ value }) => resolvePath(value).length);
  if (longest === undefined) return [];
  // A prefix may be written with `..`, but a path may not.
  const value = climbs(longest.value) ? resolvePath(longest.value) : longest.value;
  return admit(prefixes, { path: value })
    ? [{ ...longest, value }]
    : "no path is under every prefix";
}

function narrowestHosts(
  exact: Of<"domain_exact">[],
  globs: Of<"domain_glob">[],
): Constraint[] | string {
  const none = "no host fits every domain";
  if (globs.some(({ value }) => isGlobTooWide(value)))
    return "a star in a pattern's last two labels matches nothing";
  const [only] = exact;
  if (only !== undefined)
    return admit([...exact, ...globs], { host: only.value.trim() }) ? [only] : none;
  const endings = globs.map(({ value }) => value.slice(value.lastIndexOf("*") + 1).toLowerCase());
  const longest = greatest(endings, ({ length }) => length) ?? "";
  if (!endings.every((ending) => longest.endsWith(ending))) return none;
  // A pattern that is only a star and a shorter ending adds nothing.
  return distinct(globs).filter(
    ({ value }) => !/^\*(?:\.[^*]*)?$/.test(value) || value.length > longest.length,
  );
}

function distinctMembers(members: Of<"custom">[]): Constraint[] | string {
  const values = new Map(members.map(({ value: [key, value] }) => [foldCase(key), value]));
  return members.every(({ value: [key, value] }) => values.get(foldCase(key)) === value)
    ? distinct(members)
    : "one key must have two values";
}

function commonNames(
  lists: Of<"audience_allowlist" | "memory_store_allowlist">[],
): Constraint[] | string {
  const [first] = lists;
  if (first === undefined) return [];
  let common = new Set(first.value);
  for (const { value } of lists) common = new Set(value.filter((name) => common.has(name)));
  return common.size > 0 ? [{ ...first, value: [...common] }] : `${first.type} allows no name`;
}

function lowestLimit(limits: (Constraint & { value: U64 })[]): Constraint[] {
  const lowest = greatest(limits, ({ value }) => -Number(value));
  return lowest === undefined ? [] : [lowest];
}

function admit(constraints: readonly Constraint[], sample: Record<string, string>): boolean {
  const call = { server_id: "", tool_name: "", arguments: sample };
  return missesOf(constraints, call, {}).every((miss) => miss === undefined);
}

function distinct<T extends Of<"custom" | "domain_glob">>(constraints: T[]): T[] {
  return [...new Map(constraints.map((each) => [JSON.stringify(each.value), each])).values()];
}

function greatest<T>(items: readonly T[], measure: (item: T) => number): T | undefined {
  const measured = items.map((item) => ({ item, size: measure(item) }));
  return measured.sort((left, right) => right.size - left.size)[0]?.item;
}
