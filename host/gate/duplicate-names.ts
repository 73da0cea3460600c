// Names that are two to us, and one to a reader that ignores case.

import { type OpaqueArguments, quoteName, type ToolCall } from "#core";
import { RequestError } from "./request-error.ts";

/**
 * Go's and .NET's JSON readers take `Name` for `name`, and keep the last. At any depth, the
 * authority would then approve one value and the tool use the other.
 *
 * @param skipped Members of `value` that are not looked into.
 * @throws {RequestError}
 */
export function refuseDuplicateNames(value: unknown, skipped?: Iterable<string>): void {
  const duplicate = duplicateIn(value, skipped);
  if (duplicate !== undefined) throw givenTwice(duplicate);
}

/** The name that `refuseDuplicateNames` would refuse. @throws {RequestError} past a limit. */
export function duplicateIn(value: unknown, skipped?: Iterable<string>): string | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  let found: string | undefined;
  if (Array.isArray(value)) {
    for (const item of value) found ??= duplicateIn(item);
    return found;
  }
  const names = namesOf(value);
  const unread = skipped && new Set(skipped);
  if (names.length > 1) found = duplicateAmong(names, value);
  for (const name of names)
    if (!unread?.has(name)) found ??= duplicateIn((value as Record<string, unknown>)[name]);
  return found;
}

/** Comparing more would not fit a Worker, beside the object that has them. */
const MOST_NAMES = 262_144;

/** @throws {RequestError} */
export function namesOf(object: object): string[] {
  const names = Object.keys(object);
  if (names.length <= MOST_NAMES) return names;
  throw new RequestError(413, "limit_exceeded", `an object has more than ${MOST_NAMES} members`);
}

/** Of two such names, one at least is not in folded form, so only such names have to be remembered. */
function duplicateAmong(names: readonly string[], object: object): string | undefined {
  const seen = new Set<string>();
  for (const name of names) {
    const folded = withoutCase(name);
    if (folded === name) continue;
    if (seen.has(folded) || Object.hasOwn(object, folded)) return name;
    seen.add(folded);
  }
  return undefined;
}

/** Down, for the Kelvin sign to meet `k`; up, for the long s to meet `s`; and down again. */
export function withoutCase(name: string): string {
  return name.toLowerCase().toUpperCase().toLowerCase();
}

/** As the most lenient server reads it: without case, and to PHP a dot or a space is `_`. */
export function foldQueryName(name: string): string {
  return withoutCase(name.replace(/[. ]/g, "_"));
}

export function givenTwice(name: string): RequestError {
  return new RequestError(400, "duplicate_name", `${quoteName(name)} is given twice, case aside`);
}

/** The arguments of this tool in which such names may stand, since nothing is to look into them. */
export function opaqueNames(
  opaqueArguments: OpaqueArguments | undefined,
  { server_id, tool_name }: Pick<ToolCall, "server_id" | "tool_name">,
): readonly string[] | undefined {
  return opaqueArguments?.[`${server_id}/${tool_name}`];
}
