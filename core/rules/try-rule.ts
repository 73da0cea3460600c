// Tries one rule on values, outside any grant. No verdict rests on this.

import type { ArgumentRule } from "./grammar.ts";
import { wordsOf } from "./keywords/command.ts";
import { readArgumentMap } from "./read-rule.ts";
import { Work } from "./work.ts";

/**
 * Gives the test of whether a value meets the rule, as it would have to in a call.
 *
 * @throws {InputError} for a rule that breaks the grammar.
 */
export function ruleTest(rule: ArgumentRule): (value: unknown) => boolean {
  const map = readArgumentMap({ value: rule });
  return (value) => map.misses({ value }, new Work(), 1) === undefined;
}

/** The words that `command` reads in a value, or `undefined` if it is no simple command. */
export function wordsOfCommand(value: unknown): readonly string[] | undefined {
  return wordsOf(value, new Work());
}
