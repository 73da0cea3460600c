// Whether all that one rule passes evidently passes another. No verdict rests on this, and where it
// is not evident the answer is no.

import {
  type ArgumentMap,
  type ArgumentRule,
  commandWords,
  type Keyword,
  type Keywords,
} from "#core";
import { hasFoldersWithin, keepsExceptions } from "./folders.ts";
import {
  hasRange,
  isAnything,
  keywordsOf,
  listedValues,
  listOf,
  meets,
  rangeOf,
  requires,
  ruleFor,
} from "./rules.ts";
import { addressSample, likeSample, prefixLength } from "./samples.ts";

/** An argument in another spelling than the listed one is left aside. */
export function isMapWithin(narrow: ArgumentMap, wide: ArgumentMap): boolean {
  return widerArgument(narrow, wide) === undefined;
}

/** The first name, or `*`, of which `narrow` may pass something that `wide` does not. */
export function widerArgument(narrow: ArgumentMap, wide: ArgumentMap): string | undefined {
  return [...Object.keys(narrow), ...Object.keys(wide)].find((name) => {
    if (requires(wide, name) && !requires(narrow, name)) return true;
    const [own, other] = [ruleFor(narrow, name), ruleFor(wide, name)];
    return own !== undefined && (other === undefined || !isWithin(own, other));
  });
}

function isWithin(narrowRule: ArgumentRule, wideRule: ArgumentRule): boolean {
  if (isAnything(wideRule)) return true;
  const [narrow, wide] = [keywordsOf(narrowRule), keywordsOf(wideRule)];
  const isLost = (absent: unknown): boolean =>
    meets(absent, narrowRule) && !meets(absent, wideRule);
  if (narrow.optional && [null, "", []].some(isLost)) return false;
  const values = listedValues(narrow);
  if (values !== undefined) return values.every((value) => meets(value, wideRule));
  if (narrow.any_of?.every((branch) => isWithin(branch, wideRule))) return true;
  return (Object.keys(wide) as Keyword[]).every((keyword) => IMPLIES[keyword](narrow, wide));
}

/** Whether `narrow` evidently meets this keyword of `wide`. */
type Implies = (narrow: Keywords, wide: Keywords) => boolean;

const IMPLIES: Readonly<Record<Keyword, Implies>> = {
  is: () => false,
  min: hasRangeWithin,
  max: hasRangeWithin,
  max_length: (narrow, wide) => Number(narrow.max_length) <= Number(wide.max_length),
  like: ({ like }, wide) => areAll(like, (each) => meets(likeSample(each), { like: wide.like })),
  not_like: ({ like, not_like }, wide) =>
    areAll(
      wide.not_like,
      (forbidden) =>
        listOf(not_like).includes(forbidden) ||
        areAll(like, (each) => startsOtherwise(each, forbidden)),
    ),
  under: hasFoldersWithin,
  except: keepsExceptions,
  url: (narrow, wide) => hasAddressesWithin("url", narrow, wide),
  host: (narrow, wide) => hasAddressesWithin("host", narrow, wide),
  email: (narrow, wide) => hasAddressesWithin("email", narrow, wide),
  command: hasCommandsWithin,
  // These two are judged with `command`, and `optional` before any keyword.
  flags: () => true,
  operands: () => true,
  optional: () => true,
  each: (narrow, wide) => narrow.each !== undefined && isWithin(narrow.each, wide.each ?? {}),
  max_items: (narrow, wide) => Number(narrow.max_items) <= Number(wide.max_items),
  members: ({ members }, wide) => members !== undefined && isMapWithin(members, wide.members ?? {}),
  keys: (narrow, wide) => narrow.keys !== undefined && isWithin(narrow.keys, wide.keys ?? {}),
  any_of: ({ optional: _, ...narrow }, wide) =>
    listOf(wide.any_of).some((branch) => isWithin(narrow, branch)),
};

type Patterns = string | readonly string[] | undefined;

function areAll(patterns: Patterns, test: (pattern: string) => boolean): boolean {
  return patterns !== undefined && listOf(patterns).every(test);
}

/** By their first plain characters, which folding and trimming leave as they are but for case. */
function startsOtherwise(left: string, right: string): boolean {
  const [one = "", other = ""] = [left, right].map((each) =>
    /^[\w./-]*/.exec(each)?.[0].toLowerCase(),
  );
  return !one.startsWith(other) && !other.startsWith(one);
}

function hasRangeWithin(narrow: Keywords, wide: Keywords): boolean {
  const [[min, max], [least, most]] = [rangeOf(narrow), rangeOf(wide)];
  return hasRange(narrow) && min >= least && max <= most;
}

function hasAddressesWithin(
  keyword: "host" | "url" | "email",
  narrow: Keywords,
  wide: Keywords,
): boolean {
  // A range's sample is one address, so it is tried only on ranges that are at least as wide.
  const own = listOf(narrow[keyword]);
  const isWithinAt = (length: number): boolean => {
    const asWide = {
      [keyword]: listOf(wide[keyword]).filter((each) => prefixLength(each) <= length),
    };
    return own.every(
      (each) => prefixLength(each) !== length || meets(addressSample(keyword, each), asWide),
    );
  };
  return own.length > 0 && [...new Set(own.map(prefixLength))].every(isWithinAt);
}

function hasCommandsWithin(narrow: Keywords, wide: Keywords): boolean {
  const { flags = [], operands = { under: "." } } = wide;
  const hasFurtherWordsWithin =
    listOf(narrow.flags).every((flag) => meets(likeSample(flag), { like: flags })) &&
    isWithin(narrow.operands ?? { under: "." }, operands);
  return areAll(narrow.command, (pattern) => {
    const { fixed, takesMore } = commandWords(pattern);
    const command = listOf(wide.command).filter((each) => {
      const other = commandWords(each);
      // A star may stand for a word that `...` does not.
      const hasStarLeft = fixed.slice(other.fixed.length).some((word) => word.includes("*"));
      return !hasStarLeft && (!takesMore || other.takesMore);
    });
    return (
      meets(fixed.map(likeSample), { command, flags, operands }) &&
      (!takesMore || hasFurtherWordsWithin)
    );
  });
}
