// Names that are two to us, and one to a reader that ignores case.

import { type OpaqueArguments, quoteName, type ToolCall } from "capgate/core";
import { Refusal } from "./refusal.ts";

/**
 * Go's and .NET's JSON readers take `Name` for `name`, and keep the last. At any depth, the
 * authority would then approve one value and the tool use the other.
 *
 * @param skipped Members of `value` that are not looked into.
 * @throws {Refusal}
 */
export function refuseTwins(value: unknown, skipped?: readonly string[]): void {
  if (typeof value !== "object" || value === null) return;
  if (Array.isArray(value)) {
    for (const item of value) refuseTwins(item);
    return;
  }
  const names = Object.keys(value);
  refuseRepeats(names);
  for (const name of names)
    if (!skipped?.includes(name)) refuseTwins((value as Record<string, unknown>)[name]);
}

/** @throws {Refusal} */
export function refuseRepeats(names: readonly string[]): void {
  if (names.length < 2) return;
  const seen = new Set<string>();
  for (const name of names) {
    // Lower case first, or the Kelvin sign would stay apart from `k`.
    const folded = name.toLowerCase().toUpperCase();
    if (seen.has(folded))
      throw new Refusal(400, "duplicate_name", `${quoteName(name)} is given twice, case aside`);
    seen.add(folded);
  }
}

/** The arguments of this tool in which twins may stand, since nothing is to look into them. */
export function opaqueNames(
  opaqueArguments: OpaqueArguments | undefined,
  { server_id, tool_name }: Pick<ToolCall, "server_id" | "tool_name">,
): readonly string[] | undefined {
  return opaqueArguments?.[`${server_id}/${tool_name}`];
}
