// Shapes for options and requests, beside those that the core has for Chio's format.

import { expected, type Place, type Shape, text, unsigned } from "#core";

export const wholeNumber: Shape<number> = unsigned(Number.MAX_SAFE_INTEGER);

export function matching(pattern: RegExp, what: string): Shape<string> {
  return (value, place) =>
    pattern.test(text(value, place)) ? (value as string) : expected(what, value, place);
}

export function callback<F>(value: unknown, place: Place): F {
  return typeof value === "function" ? (value as F) : expected("function", value, place);
}
