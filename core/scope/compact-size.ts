// The size of arguments as Chio's compact JSON, which the limit and `max_args_size` measure.

import { LimitError, MAX_U64, MIN_I64, WholeDouble } from "../json/value.ts";
import { utf8Length } from "../text.ts";

/** `\u0000`. */
const MOST_BYTES_PER_UNIT = 6;
/** `-0.000012345678901234567`, or `-1.2345678901234567e-100`. */
const MOST_BYTES_OF_OTHERS = 24;
const MOST_PUT_ASIDE = 65_536;

/**
 * Measuring a scalar means reading all of it, and most calls are far from any limit. So each is put
 * aside until the most that they could measure is past the limit, or a rule asks for the total.
 */
export class CompactSize {
  readonly #limit: number;
  #measured = 0;
  #unmeasured: unknown[] = [];
  #mostUnmeasured = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  /** @throws {LimitError} */
  addScalar(scalar: unknown): void {
    if (this.#unmeasured.length === MOST_PUT_ASIDE) this.total();
    this.#unmeasured.push(scalar);
    this.#mostUnmeasured +=
      typeof scalar === "string" ? scalar.length * MOST_BYTES_PER_UNIT + 2 : MOST_BYTES_OF_OTHERS;
    this.#checkLimit();
  }

  /** @throws {LimitError} */
  addBytes(bytes: number): void {
    this.#measured += bytes;
    this.#checkLimit();
  }

  #checkLimit(): void {
    const mayBePast = this.#measured + this.#mostUnmeasured > this.#limit;
    if (mayBePast && this.total() > this.#limit)
      throw new LimitError(`larger than ${this.#limit} bytes`);
  }

  total(): number {
    for (const scalar of this.#unmeasured) this.#measured += sizeOf(scalar);
    this.#unmeasured = [];
    this.#mostUnmeasured = 0;
    return this.#measured;
  }
}

function sizeOf(scalar: unknown): number {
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

function stringSize(text: string): number {
  // For plain ASCII, one search is several times quicker than the loop.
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
