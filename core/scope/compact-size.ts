// The size of a scalar in Chio's compact JSON, which `max_args_size` measures.

import { MAX_U64, MIN_I64, WholeDouble } from "../json/value.ts";
import { utf8Length } from "../text.ts";

export function compactSize(scalar: unknown): number {
  if (typeof scalar === "string") return stringSize(scalar);
  if (scalar instanceof WholeDouble) return doubleSize(scalar.value);
  const isDouble =
    typeof scalar === "number" && !Number.isSafeInteger(scalar) && !isWrittenAsInteger(scalar);
  return isDouble ? doubleSize(scalar) : String(scalar).length;
}

/** A `number` counts as the text that `JSON.stringify` would send. */
function isWrittenAsInteger(value: number): boolean {
  return Number.isInteger(value) && value > MIN_I64 && value <= MAX_U64;
}

export function stringSize(text: string): number {
  if (!/[^ !#-[\]-\x7f]/.test(text)) return text.length + 2;
  let escapes = 0;
  for (let index = 0; index < text.length; index++) {
    const unit = text.charCodeAt(index);
    if (unit === 0x22 || unit === 0x5c) escapes += 1;
    // \b, \t, \n, \f and \r have short escapes; the other controls are written \u00xx.
    else if (unit < 0x20) escapes += unit >= 0x08 && unit <= 0x0d && unit !== 0x0b ? 1 : 5;
  }
  return utf8Length(text) + escapes + 2;
}

/** Written out with a fraction digit (`100.0`) for exponents from -5 to 15, else as `1.5e+16`. */
function doubleSize(value: number): number {
  const magnitude = Math.abs(value);
  if (magnitude !== 0 && (magnitude < 1e-5 || magnitude >= 1e16))
    return value.toExponential().length;
  const sign = Object.is(value, -0) ? 1 : 0;
  return sign + String(value).length + (Number.isInteger(value) ? ".0".length : 0);
}
