// Single constraints that no call can meet, or that every call meets.

import { type Constraint, isGlobTooWide, passesAll, quoteName, resolvePath } from "#core";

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
    : passesAll([{ type: "path_prefix", value: prefix }], { path: prefix });
  return coversItself ? nameFault(prefix) : `no path can be under ${quoteName(prefix)}`;
}

/** The value is not quoted, since a URL that was pasted whole may hold a password. */
function domainFault(constraint: Constraint, host: string): string | undefined {
  return passesAll([constraint], { host })
    ? undefined
    : `this ${constraint.type} matches nothing: give a host alone, such as api.example.com, in ASCII and with no scheme, port or path`;
}

function listFault(names: readonly string[]): string | undefined {
  const starred = names.find((name) => name.includes("*"));
  return starred === undefined
    ? names.map(nameFault).find(Boolean)
    : `${quoteName(starred)} is no pattern: an allowlist takes whole names`;
}
