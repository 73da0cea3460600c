// Whether all that one rule passes evidently passes another. No verdict rests on this, and where it
// is not evident the answer is no.

import type { ArgumentMap, ArgumentRule, Keyword, Keywords } from "#core";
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
import { addressSample, commandWords, likeSample, prefixLength } from "./samples.ts";

export function isMapWithin(narrow: ArgumentMap, wide: ArgumentMap): boolean {
  return [...Object.keys(narrow), ...Object.keys(wide)].every((name) => {
    if (requires(wide, name) && !requires(narrow, name)) return false;
    const [own, other] = [ruleFor(narrow, name), ruleFor(wide, name)];
    return own === undefined || (other !== undefined && isWithin(own, other));
  });
}

function isWithin(narrowRule: ArgumentRule, wideRule: ArgumentRule): boolean {
  if (isAnything(wideRule)) return true;
  const [narrow, wide] = [keywordsOf(narrowRule), keywordsOf(wideRule)];
  if (narrow.optional && !meets(null, wideRule)) return false;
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
  not_like: (narrow, wide) => hasAll(narrow.not_like, wide.not_like),
  under: ({ under }, wide) => areAll(under, (folder) => meets(folder, { under: wide.under })),
  except: (narrow, wide) => hasAll(narrow.except, wide.except),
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

function hasAll(own: Patterns, other: Patterns): boolean {
  return listOf(other).every((pattern) => listOf(own).includes(pattern));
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
  return areAll(narrow[keyword], (own) => {
    const asWide = listOf(wide[keyword]).filter((each) => prefixLength(each) <= prefixLength(own));
    return meets(addressSample(keyword, own), { [keyword]: asWide });
  });
}

function hasCommandsWithin(narrow: Keywords, wide: Keywords): boolean {
  const { flags = [], operands = { under: "." } } = wide;
  const hasFurtherWordsWithin =
    listOf(narrow.flags).every((flag) => meets(likeSample(flag), { like: flags })) &&
    isWithin(narrow.operands ?? { under: "." }, operands);
  return areAll(narrow.command, (pattern) => {
    const { fixed, takesMore } = commandWords(pattern);
    const command = listOf(wide.command).filter(
      (each) => !takesMore || commandWords(each).takesMore,
    );
    return (
      meets(fixed.map(likeSample), { command, flags, operands }) &&
      (!takesMore || hasFurtherWordsWithin)
    );
  });
}
