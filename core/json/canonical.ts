import { DEFAULT_LIMITS } from "../limits.ts";
import { parseJson } from "./parse.ts";
import {
  InputError,
  isPlainObject,
  type Json,
  LimitError,
  nestingError,
  scalarFault,
  WholeDouble,
} from "./value.ts";

/**
 * Writes a value as canonical JSON: RFC 8785, except that 64-bit integers (`bigint`) print exactly.
 * A member that is `undefined` is left out. For JSON text, call `canonicalize(parseJson(text))`.
 *
 * @param maxLength Gives up once the output is longer than this many characters.
 * @throws {InputError} for a value with no JSON form, such as `NaN`, a `Date` or a cycle.
 */
export function canonicalize(value: unknown, maxLength = Number.POSITIVE_INFINITY): string {
  return write(value, CANONICAL, DEFAULT_LIMITS.nesting, maxLength);
}

/**
 * Like `JSON.stringify`, but `parseJson` reads the same value back: 64-bit integers stay exact, and
 * `1.0` stays a double.
 *
 * @throws {InputError} for a value with no JSON form.
 */
export function stringifyJson(value: unknown, maxLength = Number.POSITIVE_INFINITY): string {
  return write(value, AS_GIVEN, DEFAULT_LIMITS.nesting, maxLength);
}

interface Style {
  keysOf(object: object): string[];
  wholeDouble(value: number): string;
}

const CANONICAL: Style = { keysOf: sortedKeys, wholeDouble: String };
const AS_GIVEN: Style = {
  keysOf: (object) => Object.keys(object),
  wholeDouble: (value) =>
    Object.is(value, -0) ? "-0.0" : String(value).replace(/^-?\d+$/, "$&.0"),
};

/** The canonical JSON of an object, but for some of its own members: what a signature covers. */
export function canonicalizeWithout(object: object, ...omitted: readonly string[]): string {
  return writeObject(object, CANONICAL, DEFAULT_LIMITS.nesting, Number.POSITIVE_INFINITY, omitted);
}

const NEEDS_ESCAPE_OR_CHECK = /["\\\0-\x1f\ud800-\udfff]/;

/** `levels` and `room` are the nesting and the characters that are left. */
function write(value: unknown, style: Style, levels: number, room: number): string {
  let text: string;
  if (Array.isArray(value)) text = writeArray(value, style, levels, room);
  else if (isPlainObject(value)) text = writeObject(value, style, levels, room);
  else text = value instanceof WholeDouble ? style.wholeDouble(value.value) : writeScalar(value);
  if (text.length > room) throw new LimitError("too long as JSON");
  return text;
}

function writeArray(items: readonly unknown[], style: Style, levels: number, room: number): string {
  if (levels === 0) throw nestingError(DEFAULT_LIMITS.nesting);
  let text = "[";
  for (let index = 0; index < items.length; index++) {
    if (index > 0) text += ",";
    text += write(items[index], style, levels - 1, room - text.length);
  }
  return `${text}]`;
}

function writeObject(
  object: object,
  style: Style,
  levels: number,
  room: number,
  omitted?: readonly string[],
): string {
  if (levels === 0) throw nestingError(DEFAULT_LIMITS.nesting);
  let text = "{";
  for (const key of style.keysOf(object)) {
    const member = (object as Record<string, unknown>)[key];
    if (member === undefined || omitted?.includes(key)) continue;
    if (text.length > 1) text += ",";
    text += writeKey(key);
    text += write(member, style, levels - 1, room - text.length);
  }
  return `${text}}`;
}

const writtenKeys = /* @__PURE__ */ new Map<string, string>();

/** Every token has the same few dozen keys, and writing them was much of what checking one allocated. */
function writeKey(key: string): string {
  let written = writtenKeys.get(key);
  if (written === undefined) {
    written = `${writeScalar(key)}:`;
    if (writtenKeys.size >= 256) writtenKeys.clear();
    if (key.length <= 32) writtenKeys.set(key, written);
  }
  return written;
}

function sortedKeys(object: object): string[] {
  const keys = Object.keys(object);
  // Most objects arrive sorted, and a call to `sort` costs more than finding that out.
  for (let index = 1; index < keys.length; index++) {
    if ((keys[index - 1] as string) > (keys[index] as string)) return keys.sort();
  }
  return keys;
}

function writeScalar(value: unknown): string {
  // For a short string, calling the engine's writer costs more than looking at each character.
  if (typeof value === "string" && value.length <= 256 && !NEEDS_ESCAPE_OR_CHECK.test(value))
    return `"${value}"`;
  const fault = scalarFault(value);
  if (fault !== undefined) throw new InputError(fault);
  return typeof value === "bigint" ? String(value) : JSON.stringify(value);
}

/**
 * Chio's strict text mode, for signing JSON text from an untrusted source: canonical JSON, refusing
 * any number that another reader could take for a different one.
 */
export function canonicalizeStrict(text: string): string {
  return canonicalize(parseJson(text, { numberFault: ambiguousNumberFault }));
}

function ambiguousNumberFault(value: Json, literal: string): string | undefined {
  if (typeof value === "bigint") return "integer beyond 2^53 - 1";
  if (value instanceof WholeDouble) return "whole number not written as a safe integer";
  return significantDigits(literal) === significantDigits(String(value))
    ? undefined
    : "fraction with more digits than a double keeps";
}

function significantDigits(literal: string): string {
  const digits = literal.replace(/e.*|[-.]/gi, "");
  return /[1-9](?:.*[1-9])?/.exec(digits)?.[0] ?? "";
}

/** Whether two values, either of which may be unset, have the same canonical JSON. */
export function isSameJson(left: unknown, right: unknown): boolean {
  return canonicalize(left ?? null) === canonicalize(right ?? null);
}
