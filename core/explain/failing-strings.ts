// The strings in a call that are outside a grant's prefix or its domains. A walk keeps one miss, so
// they are found by setting each aside and asking again.

import type { Place } from "../json/value.ts";
import type { TextFilter } from "../scope/argument-walk.ts";
import type { MatchOptions } from "../scope/match.ts";
import type { Miss } from "../scope/miss.ts";
import { shownPlace } from "../scope/text/secrets.ts";
import { missesOf } from "../scope/try-constraints.ts";
import type { Constraint } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import { isLikely, type Reading } from "./describe-argument.ts";

export interface FailingStrings {
  /** The strings that have to change, plain paths and URLs first. */
  readonly misses: readonly Miss[];
  /** Top-level arguments with text that is outside, but that is probably no path or address. */
  readonly misread: readonly string[];
  /** Top-level arguments that the rule has to go on reading. */
  readonly needed: ReadonlySet<string | undefined>;
  /** Whether more are outside than are listed. */
  readonly hasMore: boolean;
  /** Whether the call would have no path, or no host, even once those are mended. */
  readonly hasNone: boolean;
}

/** Each takes another walk over the arguments. */
const MOST_LISTED = 4;

export function findFailingStrings(
  reading: Reading,
  constraints: readonly Constraint[],
  call: ToolCall,
  options: MatchOptions,
): FailingStrings {
  const misses: Miss[] = [];
  const guesses = new Map<string, Miss>();
  const needed = new Set<string | undefined>();
  const missAmong = (reads: TextFilter): Miss | undefined => {
    const found = missesOf(constraints, call, options, reads);
    return found.find((miss) => miss?.at !== undefined) ?? found.find(Boolean);
  };
  const isListed = (place: Place): boolean => misses.some(({ at }) => isSame(at?.place, place));
  const hasRoom = (): boolean => misses.length + guesses.size < MOST_LISTED;

  const isPlain: TextFilter = (text, role, place) => {
    if (!isLikely(reading, text, role)) return false;
    needed.add(topLevelName(place));
    return !isListed(place);
  };
  let miss = missAmong(isPlain);
  for (; miss?.at !== undefined && hasRoom(); miss = missAmong(isPlain)) misses.push(miss);

  const isLeft: TextFilter = (_text, _role, place) =>
    !isListed(place) && !guesses.has(topLevelName(place) as string);
  for (miss = missAmong(isLeft); miss?.at !== undefined && hasRoom(); miss = missAmong(isLeft)) {
    const name = topLevelName(miss.at.place);
    const canBeOpaque =
      name !== undefined && !needed.has(name) && name === topLevelName(shownPlace(miss.at.place));
    if (canBeOpaque) guesses.set(name, miss);
    else misses.push(miss);
  }

  const hasMore = miss?.at !== undefined;
  // Chio wants a path or a host of its own finding, and a key is never that.
  let hasNone = miss !== undefined && !hasMore && misses.every(({ at }) => at?.isKey);
  const guess = [...guesses].find(([, { at }]) => !at?.isKey);
  if (hasNone && guess !== undefined) {
    // With no other in the call, this one is probably meant.
    guesses.delete(guess[0]);
    misses.push(guess[1]);
    needed.add(guess[0]);
    hasNone = false;
  }
  return { misses, misread: [...guesses.keys()], needed, hasMore, hasNone };
}

function isSame(left: Place, right: Place): boolean {
  if (left === undefined || right === undefined) return left === right;
  return left.name === right.name && isSame(left.parent, right.parent);
}

function topLevelName(place: Place): string | undefined {
  if (place?.parent !== undefined) return topLevelName(place.parent);
  return typeof place?.name === "string" ? place.name : undefined;
}
