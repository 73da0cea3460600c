// Entries of one server that would silently undo one another.

import {
  type ArgumentMap,
  canonicalize,
  conflictsAmong,
  errorAt,
  hasLimits,
  looseName,
  type Place,
  PlacedError,
  quoteName,
  type ToolGrant,
  toolsOf,
} from "#core";
import type { Comparisons } from "./comparisons.ts";
import { areMapsDisjoint } from "./disjoint.ts";
import { isAnything, ruleFor } from "./rules.ts";
import { isMapWithin, widerArgument } from "./within.ts";

/** An entry's grant, with the entry's place in its server's list. */
export interface PlacedGrant {
  readonly grant: ToolGrant;
  readonly place: NonNullable<Place>;
}

/** A mistake at one entry, because of an earlier one. */
export class ConflictError extends PlacedError {
  readonly earlier: { readonly name: string; readonly place: Place };

  constructor(place: Place, fault: string, earlier: PlacedGrant) {
    super(place, fault);
    this.earlier = { name: nameOf(earlier), place: earlier.place };
  }
}

function nameOf({ place }: PlacedGrant): string {
  return `entry ${Number(place.name) + 1}`;
}

/** Each is compared with each other one. */
const MOST_ENTRIES_ON_A_TOOL = 256;

/** @throws {InputError} for the first, with its place. */
export function refuseEntryMistakes(
  entries: readonly PlacedGrant[],
  comparisons: Comparisons,
): void {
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
    if (!compared.has(key)) refuseConflicts(tool, [...onTool], comparisons);
    compared.add(key);
  }
  const restricted = [...(byTool.get("*") ?? [])].flatMap(({ grant }) => restrictedIn(grant));
  for (const entry of entries) refuseLostRestriction(entry, restricted);
}

function refuseConflicts(
  tool: string,
  entries: readonly PlacedGrant[],
  comparisons: Comparisons,
): void {
  entries.forEach((later, index) => {
    for (const earlier of entries.slice(0, index)) {
      const fault = conflictBetween(earlier, later, comparisons);
      if (fault !== undefined)
        throw new ConflictError(later.place, `the tool ${quoteName(tool)} ${fault}`, earlier);
    }
  });
}

function conflictBetween(
  earlier: PlacedGrant,
  later: PlacedGrant,
  comparisons: Comparisons,
): string | undefined {
  const both = `${nameOf(earlier)} and ${nameOf(later)}`;
  if (isDenial(earlier.grant) !== isDenial(later.grant))
    return `is both denied and granted, in ${both}; take it out of one`;

  const [winner, loser] =
    rankOf(later.grant) < rankOf(earlier.grant) ? [later, earlier] : [earlier, later];
  const losesTerms = hasLimits(loser.grant) || loser.grant.ask !== winner.grant.ask;
  if (!losesTerms || comparisons.listOtherValues(earlier.grant, later.grant, later.place))
    return undefined;
  comparisons.payFor(mapOf(earlier.grant), mapOf(later.grant), later.place);
  if (areGrantsDisjoint(winner.grant, loser.grant)) return undefined;
  const fix = howToNarrow(winner, loser);
  const lost = loser.grant.ask && !winner.grant.ask ? "ask" : "limits";
  return (
    fix &&
    `is in ${both}, and a call that meets both would go by ${nameOf(winner)} and escape the ${lost} of ${nameOf(loser)}; make ${nameOf(winner)} the narrower, or give the two no call in common. ${fix}`
  );
}

/** Why the winner is not evidently the narrower, if it is not. */
function howToNarrow(winner: PlacedGrant, loser: PlacedGrant): string | undefined {
  const other = mapOf(loser.grant);
  // A call with an argument that the loser denies is the winner's alone, and escapes nothing.
  const own = Object.fromEntries(
    Object.entries(mapOf(winner.grant)).filter(
      ([name]) => ruleFor(other, name) !== undefined || name === "*",
    ),
  );
  if (isMapWithin(other, own) && keepsConstraints(loser.grant, winner.grant))
    return `As it is, no call would go by ${nameOf(loser)}`;
  if (!keepsConstraints(winner.grant, loser.grant))
    return `It lacks a constraint of ${nameOf(loser)}`;
  const name = widerArgument(own, other);
  if (name === undefined) return undefined;
  const what = name === "*" ? "arguments that are not listed" : quoteName(name);
  return `For ${what}, it may allow something that ${nameOf(loser)} does not; let ${nameOf(loser)} allow all of it, as max: 5000 does of max: 100`;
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

function keepsConstraints(narrow: ToolGrant, wide: ToolGrant): boolean {
  const own = new Set(narrow.constraints?.map((each) => canonicalize(each)));
  return (wide.constraints ?? []).every((each) => own.has(canonicalize(each)));
}

function restrictedIn(grant: ToolGrant): string[] {
  const map = mapOf(grant);
  return Object.keys(map).filter((name) => !isAnything(map[name] ?? {}));
}

/** An entry that names a tool replaces the `*` entry for it, and does not add to that. */
function refuseLostRestriction({ grant, place }: PlacedGrant, restricted: readonly string[]): void {
  const map = mapOf(grant);
  if (grant.tool_name === "*" || isDenial(grant) || map["*"] === undefined) return;
  const listed = new Set(Object.keys(grant.arguments ?? {}).map((name) => looseName(name)));
  const lost = restricted.find((name) => !listed.has(looseName(name)));
  if (lost === undefined) return;
  throw errorAt(
    { parent: place, name: "arguments" },
    `the "*" entry's rule for ${quoteName(lost)} does not apply to a tool that is named, so here that argument would be free; give it a rule here too, or {} if that is meant`,
  );
}
