// Numbers by their value. A double stands for the decimal that JSON writes for it, which is also
// what a signature covers: `0.1` is one tenth.

import { scalarFault, WholeDouble } from "../../json/value.ts";
import type { Work } from "../work.ts";

type JsonNumber = number | bigint | WholeDouble;

export function isNumber(value: unknown): value is JsonNumber {
  if (typeof value === "number") return Number.isFinite(value);
  return typeof value === "bigint"
    ? scalarFault(value) === undefined
    : value instanceof WholeDouble;
}

/** Equal numbers have one form: a `bigint` for a whole one past 2^53 - 1, and otherwise a `number`. */
export function oneFormOf(value: JsonNumber, work?: Work): number | bigint {
  const number = Number(value);
  if (Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  if (typeof value === "bigint") return value;
  // It may have 309 digits.
  work?.spend(256);
  return BigInt(plainDecimal(number));
}

/** `10` or `-2.5`. Readers differ on `010`, `1e3` and `+1`. */
export function isPlainDecimal(value: unknown, work: Work): value is string {
  if (typeof value !== "string") return false;
  work.spend(8 * value.length);
  return /^-?(?:0|[1-9]\d*?)(?:\.\d+?)?$/.test(value);
}

/** Negative, zero or positive. A string must be plain decimal. */
export function compareNumbers(
  left: number | bigint | string,
  right: number | bigint,
  work: Work,
): number {
  // Rounding keeps the order, so only a tie needs the digits.
  const [nearLeft, nearRight] = [Number(left), Number(right)];
  if (nearLeft !== nearRight) return nearLeft < nearRight ? -1 : 1;
  if (typeof left === "number" && typeof right === "number") return 0;
  const [a, b] = [plainDecimal(left), plainDecimal(right)];
  work.spend(64 + 4 * (a.length + b.length));
  const [signA, signB] = [signOf(a), signOf(b)];
  return signA === signB ? signA * compareMagnitudes(a, b) : signA - signB;
}

function signOf(decimal: string): number {
  if (!/[1-9]/.test(decimal)) return 0;
  return decimal.startsWith("-") ? -1 : 1;
}

function compareMagnitudes(left: string, right: string): number {
  const width = Math.max(left.length, right.length);
  const aligned = (decimal: string): string => {
    const [whole = "", fraction = ""] = decimal.replace("-", "").split(".");
    return whole.padStart(width, "0") + fraction.padEnd(width, "0");
  };
  const [a, b] = [aligned(left), aligned(right)];
  return Number(a > b) - Number(a < b);
}

/** Without an exponent. */
function plainDecimal(value: number | bigint | string): string {
  const written = String(value);
  const [, sign, first, others = "", exponent] =
    /^(-?)(\d)(?:\.(\d+))?e(.+)/.exec(typeof value === "number" ? written : "") ?? [];
  if (exponent === undefined) return written;
  const shift = Number(exponent);
  return shift > 0
    ? `${sign}${first}${others.padEnd(shift, "0")}`
    : `${sign}0.${"0".repeat(-shift - 1)}${first}${others}`;
}
