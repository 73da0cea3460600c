// Patterns from tokens and policies. They run on RE2, whose time is linear in the text.

import { RE2JS } from "re2js";
import { BoundedMap, InputError, isPlainObject, messageOf } from "#core";

/** Spelt out, so that the package's types do not need the engine's. */
export interface Pattern {
  test(text: string): boolean;
  programSize(): number;
}

const PATTERN_LENGTH = 1024;

/** Instructions times characters: the most that RE2 can be made to do for one call. */
const STEPS = 2 ** 27;

/** To compile an instruction takes about as long as to run it on so many characters. */
const STEPS_TO_COMPILE = 256;

const compiled = new BoundedMap<string, Pattern>(65_536, (pattern) => 256 + pattern.programSize());

/** @throws {InputError} */
export function compilePattern(source: string): Pattern {
  if (source.length > PATTERN_LENGTH)
    throw new InputError(`a pattern is longer than ${PATTERN_LENGTH} characters`);
  try {
    const pattern = compiled.get(source) ?? RE2JS.compile(source);
    compiled.set(source, pattern);
    return pattern;
  } catch (error) {
    throw new InputError(messageOf(error));
  }
}

const STEPS_FOR_A_UNICODE_CLASS = 65_536;
const STEPS_TO_FOLD_A_CHARACTER = 32;

/**
 * A class of characters is one instruction, however long it takes to build. Without case, RE2 goes
 * through each character of a range, so a range costs as if it started at zero.
 */
function stepsForClasses(source: string): number {
  if (source.length > PATTERN_LENGTH) return 0;
  let steps = STEPS_FOR_A_UNICODE_CLASS * (source.match(/\\p/gi)?.length ?? 0);
  if (!/\(\?[a-zU]*i/.test(source)) return steps;
  for (const [, hex, literal] of source.matchAll(/-(?=\\x\{([\da-f]+)\}|\\?(.))/gisu)) {
    const last = hex === undefined ? (literal?.codePointAt(0) ?? 0) : Number.parseInt(hex, 16);
    steps += STEPS_TO_FOLD_A_CHARACTER * Math.min(last, 0x1_ffff);
  }
  return steps;
}

/** Searches within one allowance of work, however many patterns a token has. */
export class PatternSearch {
  #stepsLeft = STEPS;

  /** Each is paid for before the next is compiled. @throws {InputError} */
  compile(source: string): Pattern {
    this.#spend(stepsForClasses(source));
    const pattern = compilePattern(source);
    this.#spend(pattern.programSize() * STEPS_TO_COMPILE);
    return pattern;
  }

  /** How many of the texts match. @throws {InputError} when the allowance does not cover it. */
  count(pattern: Pattern, texts: readonly string[]): number {
    const characters = texts.reduce((sum, each) => sum + each.length + 1, 0);
    this.#spend(pattern.programSize() * characters);
    return texts.filter((each) => pattern.test(each)).length;
  }

  #spend(steps: number): void {
    this.#stepsLeft -= steps;
    if (this.#stepsLeft < 0) throw new InputError("the patterns are too large for this much text");
  }
}

/** Every string value, at any depth. Object keys go to `keys`, if it is given. */
export function stringsIn(value: unknown, keys?: string[], found: string[] = []): string[] {
  if (typeof value === "string") found.push(value);
  else if (Array.isArray(value)) for (const item of value) stringsIn(item, keys, found);
  else if (isPlainObject(value)) {
    for (const [key, member] of Object.entries(value)) {
      keys?.push(key);
      stringsIn(member, keys, found);
    }
  }
  return found;
}
