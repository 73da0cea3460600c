// Shapes for options and requests, beside those that the core has for Chio's format.

import { expected, type Place, type Shape, unsigned } from "#core";

export const wholeNumber: Shape<number> = unsigned(Number.MAX_SAFE_INTEGER);

export function callback<F>(value: unknown, place: Place): F {
  return typeof value === "function" ? (value as F) : expected("function", value, place);
}
