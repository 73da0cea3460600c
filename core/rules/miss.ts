// How a value fails a rule, in words that say what would pass. They never repeat the value.

import { type Place, writtenPlace } from "../json/value.ts";
import { shownPlace } from "../scope/text/secrets.ts";
import { shorten } from "../text.ts";
import type { Keyword } from "./grammar.ts";

export interface RuleMiss {
  /** `arguments` stands for the grant's own map. */
  readonly keyword: Keyword | "arguments";
  /** The words that follow "must be". Few misses are ever read, so these are made on request. */
  readonly demand: () => string;
  /** The names and indexes that lead from the value that was checked to the one at fault. */
  readonly path: readonly (string | number)[];
  /** How far the value got, so that the nearest of several misses can be named. */
  readonly progress: number;
  /** Whether the value is missing, or counts as that. */
  readonly isAbsent: boolean;
  /** Whether it is a relative path, where only a full one can pass. */
  readonly wantsFullPath?: boolean | undefined;
}

export function miss(keyword: RuleMiss["keyword"], demand: () => string, progress = 0): RuleMiss {
  return { keyword, demand, path: [], progress, isAbsent: false };
}

export function absent({ keyword, demand }: RuleMiss): RuleMiss {
  return { keyword, demand, path: [], progress: 0, isAbsent: true };
}

/** The miss of a container, for that of its member or item. */
export function missAt(name: string | number, inner: RuleMiss): RuleMiss {
  const { keyword, demand, path, progress, isAbsent, wantsFullPath } = inner;
  return {
    keyword,
    demand: isAbsent ? () => `given, and be ${demand()}` : demand,
    path: [name, ...path],
    progress: progress + 1,
    isAbsent: false,
    wantsFullPath,
  };
}

export function placeOf({ path }: RuleMiss): Place {
  return path.reduce<Place>((parent, name) => ({ parent, name }), undefined);
}

/** Such as `path must be under /workspace`. */
export function describeMiss(found: RuleMiss): string {
  const name = shorten(writtenPlace(shownPlace(placeOf(found))), 128);
  const shown = /^[\w.[\]…-]+$/.test(name) ? name : JSON.stringify(name);
  return `${found.path.length === 0 ? "the arguments" : shown} must be ${found.demand()}`;
}

const LONGEST_LIST = 400;

/** `a, b or c`, cut short if it is long. */
export function listed(words: readonly string[], conjunction = "or"): string {
  const first = words.slice(0, -1).join(", ");
  const last = words.at(-1) ?? "nothing";
  return shorten(words.length > 1 ? `${first} ${conjunction} ${last}` : last, LONGEST_LIST);
}

export function quoted(texts: readonly string[], conjunction?: string): string {
  return listed(
    texts.map((each) => JSON.stringify(each)),
    conjunction,
  );
}
