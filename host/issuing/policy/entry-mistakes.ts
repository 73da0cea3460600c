// Entries of one server that would silently undo one another.

import {
  type ArgumentMap,
  canonicalize,
  conflictsAmong,
  errorAt,
  hasLimits,
  looseName,
  type Place,
  quoteName,
  type ToolGrant,
  toolsOf,
} from "#core";
import { areMapsDisjoint } from "./disjoint.ts";
import { isAnything, listedIn } from "./rules.ts";
import { isMapWithin } from "./within.ts";

/** An entry's grant, with the entry's place in its server's list. */
export interface PlacedGrant {
  readonly grant: ToolGrant;
  readonly place: NonNullable<Place>;
}

/** Each is compared with each other one. */
const MOST_ENTRIES_ON_A_TOOL = 256;

/** @throws {InputError} for the first, with its place. */
export function refuseEntryMistakes(entries: readonly PlacedGrant[]): void {
  const byTool = new Map<string, Set<PlacedGrant>>();
  for (const entry of entries)
    for (const tool of toolsOf(entry.grant))
      byTool.set(tool, (byTool.get(tool) ?? new Set()).add(entry));

  const compared = new Set<string>();
  for (const [tool, onTool] of byTool) {
    if (onTool.size > MOST_ENTRIES_ON_A_TOOL)
      throw errorAt(
        [...onTool].at(-1)?.place,
        `more than ${MOST_ENTRIES_ON_A_TOOL} entries are on the tool ${quoteName(tool)}; list their values in one`,
      );
    // The tools of one list have the same entries.
    const key = [...onTool].map(({ place }) => place.name).join();
    if (!compared.has(key)) refuseConflicts(tool, [...onTool]);
    compared.add(key);
  }
  const restricted = [...(byTool.get("*") ?? [])].flatMap(({ grant }) => restrictedIn(grant));
  for (const entry of entries) refuseLostRestriction(entry, restricted);
}

function refuseConflicts(tool: string, entries: readonly PlacedGrant[]): void {
  entries.forEach((later, index) => {
    for (const earlier of entries.slice(0, index)) {
      const fault = conflictBetween(earlier, later);
      if (fault !== undefined) throw errorAt(later.place, `the tool ${quoteName(tool)} ${fault}`);
    }
  });
}

function conflictBetween(earlier: PlacedGrant, later: PlacedGrant): string | undefined {
  const nameOf = ({ place }: PlacedGrant): string => `entry ${Number(place.name) + 1}`;
  const both = `${nameOf(earlier)} and ${nameOf(later)}`;
  if (isDenial(earlier.grant) !== isDenial(later.grant))
    return `is both denied and granted, in ${both}; take it out of one`;

  const [winner, loser] =
    rankOf(later.grant) < rankOf(earlier.grant) ? [later, earlier] : [earlier, later];
  const losesTerms = hasLimits(loser.grant) || loser.grant.ask !== winner.grant.ask;
  if (!losesTerms || areGrantsDisjoint(winner.grant, loser.grant)) return undefined;
  if (isGrantWithin(winner.grant, loser.grant) && !isGrantWithin(loser.grant, winner.grant))
    return undefined;
  const lost = loser.grant.ask && !winner.grant.ask ? "ask" : "limits";
  return `is in ${both}, and a call that meets both would go by ${nameOf(winner)} and escape the ${lost} of ${nameOf(loser)}; make ${nameOf(winner)} the narrower, or give the two no call in common`;
}

/** The best grant is one without `ask`, and then one without limits. */
function rankOf(grant: ToolGrant): number {
  return (grant.ask ? 2 : 0) + (hasLimits(grant) ? 1 : 0);
}

function isDenial({ operations }: ToolGrant): boolean {
  return operations.length === 0;
}

export function mapOf(grant: ToolGrant): ArgumentMap {
  return grant.arguments ?? { "*": {} };
}

function areGrantsDisjoint(one: ToolGrant, other: ToolGrant): boolean {
  const all = [one, other].flatMap(({ constraints = [] }) =>
    constraints.map((constraint) => ({ constraint })),
  );
  return areMapsDisjoint(mapOf(one), mapOf(other)) || [...conflictsAmong(all)].length > 0;
}

function isGrantWithin(narrow: ToolGrant, wide: ToolGrant): boolean {
  const own = new Set(narrow.constraints?.map((each) => canonicalize(each)));
  const keepsConstraints = (wide.constraints ?? []).every((each) => own.has(canonicalize(each)));
  return keepsConstraints && isMapWithin(mapOf(narrow), mapOf(wide));
}

function restrictedIn(grant: ToolGrant): string[] {
  const map = mapOf(grant);
  return listedIn(map).filter((name) => !isAnything(map[name] ?? {}));
}

/** An entry that names a tool replaces the `*` entry for it, and does not add to that. */
function refuseLostRestriction({ grant, place }: PlacedGrant, restricted: readonly string[]): void {
  const map = mapOf(grant);
  if (grant.tool_name === "*" || isDenial(grant) || map["*"] === undefined) return;
  const listed = new Set(listedIn(map).map((name) => looseName(name)));
  const lost = restricted.find((name) => !listed.has(looseName(name)));
  if (lost === undefined) return;
  throw errorAt(
    { parent: place, name: "arguments" },
    `the "*" entry's rule for ${quoteName(lost)} does not apply to a tool that is named, so here that argument would be free; give it a rule here too, or {} if that is meant`,
  );
}
