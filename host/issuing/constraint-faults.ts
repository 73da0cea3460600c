// Constraints that no call can meet, or that every call meets, alone or side by side.

import {
  type Constraint,
  foldCase,
  isGlobTooWide,
  type Json,
  matchScope,
  quoteName,
  resolvePath,
} from "#core";

export function nameFault(name: string): string | undefined {
  if (name === "") return "the name is empty";
  return name === name.trim() ? undefined : `${quoteName(name)} starts or ends with white space`;
}

export function valueFault(constraint: Constraint): string | undefined {
  const { type, value } = constraint;
  switch (type) {
    case "path_prefix":
      return prefixFault(value);
    case "domain_exact":
      if (value.startsWith("."))
        return 'a leading dot covers no subdomain; for those, give a domain_glob that starts with "*."';
      return domainFault(constraint, value.trim());
    case "domain_glob":
      if (isGlobTooWide(value) && !/[:/]/.test(value))
        return "a domain_glob with a star in its last two labels matches nothing";
      return value === "*" ? undefined : domainFault(constraint, value.replaceAll("*", "a"));
    case "max_length":
    case "max_args_size":
      return value > 0xffff_ffff
        ? `Chio's 32-bit builds cannot read a ${type} above 2^32 - 1`
        : undefined;
    case "custom":
      return nameFault(value[0]);
    case "audience_allowlist":
    case "memory_store_allowlist":
      return value.length === 0 ? `an empty ${type} matches nothing` : listFault(value);
    case "table_allowlist":
    case "column_denylist":
      return value.map(nameFault).find(Boolean);
    case "seller_exact":
      return nameFault(value);
    case "regex_match":
      return value === "" ? "an empty regex_match matches everything" : undefined;
    default:
      return undefined;
  }
}

function prefixFault(prefix: string): string | undefined {
  if (prefix === "") return 'an empty path_prefix covers every relative path; for that, give "."';
  if (/^(?:http|ws)s?:\/\//i.test(prefix))
    return "a path_prefix does not read URLs; give the host as a domain";
  if (prefix.includes("*"))
    return `${quoteName(prefix)} is no pattern: a path_prefix takes no star, and covers all that is under it`;
  // A prefix may have `..` segments, which a call's path may not.
  const coversItself = prefix.split(/[/\\]/).includes("..")
    ? resolvePath(prefix) !== ""
    : passes({ type: "path_prefix", value: prefix }, { path: prefix });
  return coversItself ? nameFault(prefix) : `no path can be under ${quoteName(prefix)}`;
}

/** The value is not quoted, since a URL that was pasted whole may hold a password. */
function domainFault(constraint: Constraint, host: string): string | undefined {
  return passes(constraint, { host })
    ? undefined
    : `this ${constraint.type} matches nothing: give a host alone, such as api.example.com, in ASCII and with no scheme, port or path`;
}

function listFault(names: readonly string[]): string | undefined {
  const starred = names.find((name) => name.includes("*"));
  return starred === undefined
    ? names.map(nameFault).find(Boolean)
    : `${quoteName(starred)} is no pattern: an allowlist takes whole names`;
}

/** Asks the matcher itself, so that what is refused here is what it would deny. */
function passes(constraint: Constraint, args: Json): boolean {
  const tool = { server_id: "s", tool_name: "t" };
  const grants = [{ ...tool, operations: ["invoke"], constraints: [constraint] }];
  return matchScope({ grants }, { ...tool, arguments: args }).matches.length > 0;
}

/**
 * Pairs that no call can meet together. Each constraint is compared only with the narrowest so far
 * on the same subject, which keeps the work linear.
 */
export function* conflictsAmong<T extends { readonly constraint: Constraint }>(
  entries: readonly T[],
): Generator<readonly [T, T]> {
  const narrowest = new Map<string, { entry: T; reach: Reach }>();
  for (const entry of entries) {
    const reach = reachOf(entry.constraint);
    if (reach === undefined) continue;
    const rival = narrowest.get(reach.subject);
    if (rival === undefined || overlaps(rival.reach, reach))
      narrowest.set(reach.subject, { entry, reach });
    else if (!overlaps(reach, rival.reach)) yield [rival.entry, entry];
  }
}

/** What a constraint lets through of one subject, such as a call's paths. */
interface Reach {
  readonly subject: string;
  /** The folder, the host, the fixed end of a glob, or each allowed value. */
  readonly marks: readonly string[];
  holds(mark: string): boolean;
}

function overlaps(wide: Reach, narrow: Reach): boolean {
  return narrow.marks.some(wide.holds);
}

function reachOf({ type, value }: Constraint): Reach | undefined {
  const anyOf = (subject: string, marks: readonly string[]): Reach => {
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
      const end = value.slice(value.lastIndexOf("*") + 1).toLowerCase();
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
