// Reads a rule and prepares it, in one pass, so that what is well formed is what can be checked.

import { onlyTrue } from "../json/shape.ts";
import { errorAt, isPlainObject, type Place } from "../json/value.ts";
import { quoteName } from "../text.ts";
import type { Check, PreparedRule, Source } from "./check.ts";
import type { Keyword } from "./grammar.ts";
import { anyOf } from "./keywords/any-of.ts";
import { command } from "./keywords/command.ts";
import { email } from "./keywords/email.ts";
import { host } from "./keywords/host.ts";
import { bareValues, is } from "./keywords/is.ts";
import { items } from "./keywords/items.ts";
import { like, notLike } from "./keywords/like.ts";
import { maxLength } from "./keywords/max-length.ts";
import { keys, members } from "./keywords/members.ts";
import { range } from "./keywords/range.ts";
import { under } from "./keywords/under.ts";
import { url } from "./keywords/url.ts";
import { PreparedMap } from "./map.ts";
import { STEPS_TO_APPLY } from "./work.ts";

/** In the order of checking. The first three can find that a value counts as absent. */
const READERS: Readonly<Record<Keyword, ((source: Source) => Check) | undefined>> = {
  email,
  each: items,
  max_items: items,
  any_of: anyOf,
  is,
  min: range,
  max: range,
  max_length: maxLength,
  like,
  not_like: notLike,
  under,
  except: under,
  url,
  host,
  command,
  flags: command,
  operands: command,
  members,
  keys,
  optional: undefined,
};

export const KEYWORDS = /* @__PURE__ */ Object.keys(READERS) as readonly Keyword[];

const NEEDS: Readonly<Partial<Record<Keyword, Keyword>>> = {
  except: "under",
  flags: "command",
  operands: "command",
};

/** An argument's own rule is the first. */
const DEEPEST = 16;

const ANYTHING: PreparedRule = { check: () => undefined, mayBeAbsent: true };

/** @throws {InputError} naming the cause and the place. */
export function readArgumentMap(value: unknown, place?: Place): PreparedMap {
  return new PreparedMap(value, place, "arguments", (rule, at) => readRule(rule, at, 1));
}

function readRule(value: unknown, place: Place, depth: number): PreparedRule {
  if (depth > DEEPEST) throw errorAt(place, `rules nest more than ${DEEPEST} deep`);
  if (!isPlainObject(value)) return allOf([bareValues(value, place)], false);

  const names = Object.keys(value) as Keyword[];
  if (names.length === 0) return ANYTHING;
  for (const name of names) {
    const needed = Object.hasOwn(NEEDS, name) ? NEEDS[name] : undefined;
    const here = { parent: place, name };
    if (!KEYWORDS.includes(name)) throw errorAt(here, `unknown keyword ${quoteName(name)}`);
    if (needed && !names.includes(needed)) throw errorAt(here, `${name} needs ${needed}`);
  }
  const source: Source = {
    has: (keyword) => names.includes(keyword),
    read: (name, shape) => shape(value[name], { parent: place, name }),
    rule: (inner, at) => readRule(inner, at, depth + 1),
  };
  const readers = new Set(KEYWORDS.filter(source.has).map((keyword) => READERS[keyword]));
  const checks = [...readers].flatMap((read) => read?.(source) ?? []);
  return allOf(checks, source.has("optional") && source.read("optional", onlyTrue));
}

function allOf(checks: readonly Check[], isOptional: boolean): PreparedRule {
  // Most rules are one check, and a call less for each argument is a tenth of their time.
  const [only] = checks;
  if (only && checks.length === 1 && !isOptional) return { check: only, mayBeAbsent: false };
  const check: Check = (value, work) => {
    if (isOptional && value === null) return undefined;
    for (const each of checks) {
      work.spend(STEPS_TO_APPLY);
      const miss = each(value, work);
      if (miss !== undefined) return isOptional && miss.isAbsent ? undefined : miss;
    }
    return undefined;
  };
  return { check, mayBeAbsent: isOptional };
}
