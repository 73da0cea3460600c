// What a grant asks of a call. A delegated grant repeats its parent's constraints beside its own, so
// those of one kind are merged into the one that a call has to meet.

import type { U64 } from "../json/shape.ts";
import { isGlobTooWide } from "../scope/constraints/domain.ts";
import { ruleFor } from "../scope/constraints/rule-for.ts";
import { conflictsAmong, deepestPrefix, fixedEndOf, namesOnAll } from "../scope/overlap.ts";
import { climbs } from "../scope/text/parent-segment.ts";
import { resolvePath } from "../scope/text/path.ts";
import { passesAll } from "../scope/try-constraints.ts";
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
  const deepest = deepestPrefix(prefixes.map(({ value }) => value));
  if (deepest === undefined) return [];
  // A prefix may be written with `..`, but a path may not.
  const value = climbs(deepest) ? resolvePath(deepest) : deepest;
  return passesAll(prefixes, { path: value })
    ? [{ type: "path_prefix", value }]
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
    return passesAll([...exact, ...globs], { host: only.value.trim() }) ? [only] : none;
  if (hasConflict(globs)) return none;
  const longestEnd = globs.reduce((most, { value }) => Math.max(most, fixedEndOf(value).length), 0);
  // A pattern that is only a star and a shorter ending adds nothing.
  return distinct(globs).filter(
    ({ value }) => !/^\*(?:\.[^*]*)?$/.test(value) || value.length > longestEnd,
  );
}

function distinctMembers(members: Of<"custom">[]): Constraint[] | string {
  return hasConflict(members) ? "one key must have two values" : distinct(members);
}

function commonNames(
  lists: Of<"audience_allowlist" | "memory_store_allowlist">[],
): Constraint[] | string {
  const [first] = lists;
  if (first === undefined) return [];
  // In the order of the last, which in a delegated grant is the child's own.
  const value = namesOnAll(lists.map((list) => list.value).reverse());
  return value.length > 0 ? [{ ...first, value }] : `${first.type} allows no name`;
}

function lowestLimit(limits: (Constraint & { value: U64 })[]): Constraint[] {
  return limits.sort((left, right) => Number(left.value) - Number(right.value)).slice(0, 1);
}

function hasConflict(constraints: readonly Constraint[]): boolean {
  return !conflictsAmong(constraints.map((constraint) => ({ constraint }))).next().done;
}

function distinct<T extends Of<"custom" | "domain_glob">>(constraints: T[]): T[] {
  return [...new Map(constraints.map((each) => [JSON.stringify(each.value), each])).values()];
}
