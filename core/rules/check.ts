// What the files in keywords/ have in common. Each reads its keywords, and gives a `Check`.

import { expected, oneOrMany, type Shape, text } from "../json/shape.ts";
import { errorAt, type Place, WholeDouble } from "../json/value.ts";
import type { Keyword } from "./grammar.ts";
import type { RuleMiss } from "./miss.ts";
import type { Work } from "./work.ts";

/**
 * A value of the wrong type fails, and so does `undefined`.
 *
 * @throws {LimitError} when the work runs out.
 */
export type Check = (value: unknown, work: Work) => RuleMiss | undefined;

export interface PreparedRule {
  readonly check: Check;
  /** Whether a map that lists the argument passes without it. */
  readonly mayBeAbsent: boolean;
}

/** One rule's keywords, while they are being read. */
export interface Source {
  has(keyword: Keyword): boolean;
  /** @throws {InputError} naming the keyword's place. */
  read<T>(keyword: Keyword, shape: Shape<T>): T;
  /** Reads a rule inside this one. */
  readonly rule: Shape<PreparedRule>;
}

/** A pattern as it was written, for messages, and as it was prepared. */
export interface Pattern<T> {
  readonly text: string;
  readonly prepared: T;
}

/** @param prepare Gives a string, which says why, for text that is no pattern. */
export function patterns<T extends object>(
  prepare: (text: string) => T | string,
): Shape<readonly Pattern<T>[]> {
  return oneOrMany((value, place) => {
    const written = text(value, place);
    const prepared = prepare(written);
    if (typeof prepared === "string") throw errorAt(place, prepared);
    return { text: written, prepared };
  });
}

export function textsOf(all: readonly Pattern<unknown>[]): string[] {
  return all.map((pattern) => pattern.text);
}

/** `5.0` is signed as `5`, so it has to be read as that. */
export function count(value: unknown, place?: Place): number {
  const number = value instanceof WholeDouble ? value.value : value;
  return Number.isSafeInteger(number) && (number as number) >= 0
    ? (number as number)
    : expected("whole number", value, place);
}

/** Pays for a few searches of the string. One with a lone surrogate is no text. */
export function isText(value: unknown, work: Work): value is string {
  if (typeof value !== "string") return false;
  work.spend(value.length);
  return value.isWellFormed();
}
