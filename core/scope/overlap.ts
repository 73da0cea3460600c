// What a grant's constraints leave open when a call has to meet them all. Issuing refuses a grant
// that leaves nothing, and a hint describes what is left. No verdict rests on this.

import type { Constraint } from "../token/format.ts";
import { foldCase } from "./text/key-roles.ts";
import { resolvePath } from "./text/path.ts";

/**
 * Pairs that no call can meet together. Each constraint is compared only with the narrowest so far
 * on the same subject, which keeps the work linear.
 */
export function* conflictsAmong<T extends { readonly constraint: Constraint }>(
  entries: readonly T[],
): Generator<readonly [T, T]> {
  const narrowest = new Map<string, { entry: T; allowance: Allowance }>();
  for (const entry of entries) {
    const allowance = allowanceOf(entry.constraint);
    if (allowance === undefined) continue;
    const rival = narrowest.get(allowance.subject);
    if (rival === undefined || overlaps(rival.allowance, allowance))
      narrowest.set(allowance.subject, { entry, allowance });
    else if (!overlaps(allowance, rival.allowance)) yield [rival.entry, entry];
  }
}

/** What a constraint lets through of one subject, such as a call's paths. */
interface Allowance {
  readonly subject: string;
  /** The folder, the host, the fixed end of a glob, or each allowed value. */
  readonly marks: readonly string[];
  holds(mark: string): boolean;
}

function overlaps(wide: Allowance, narrow: Allowance): boolean {
  return narrow.marks.some(wide.holds);
}

function allowanceOf({ type, value }: Constraint): Allowance | undefined {
  const anyOf = (subject: string, marks: readonly string[]): Allowance => {
    const allowed = new Set(marks);
    return { subject, marks, holds: (mark) => allowed.has(mark) };
  };
  switch (type) {
    case "path_prefix": {
      const folder = resolvePath(value);
      return { subject: "path", marks: [folder], holds: (mark) => mark.startsWith(folder) };
    }
    case "domain_exact":
      return anyOf("host", [value.trim().toLowerCase().split(".").filter(Boolean).join(".")]);
    case "domain_glob": {
      const end = fixedEndOf(value);
      if (!value.includes("*")) return anyOf("host", [end]);
      return { subject: "host", marks: [`*${end}`], holds: (mark) => mark.endsWith(end) };
    }
    case "custom":
      return anyOf(`custom ${foldCase(value[0])}`, [value[1]]);
    case "audience_allowlist":
    case "memory_store_allowlist":
      return anyOf(type, value);
    case "seller_exact":
      return anyOf(type, [value]);
    default:
      return undefined;
  }
}

/** What every host that fits the glob ends with. */
export function fixedEndOf(glob: string): string {
  return glob.slice(glob.lastIndexOf("*") + 1).toLowerCase();
}

/** A path under this one is under the others too, if any path is. */
export function deepestPrefix(prefixes: readonly string[]): string | undefined {
  const measured = prefixes.map((prefix) => ({ prefix, length: resolvePath(prefix).length }));
  return measured.sort((left, right) => right.length - left.length)[0]?.prefix;
}

/** The names that are on every list, in the order of the first. */
export function namesOnAll(lists: readonly (readonly string[])[]): string[] {
  const sets = lists.map((list) => new Set(list));
  return [...(sets[0] ?? [])].filter((name) => sets.every((set) => set.has(name)));
}
