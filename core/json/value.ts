import { shorten } from "../text.ts";

/**
 * JSON as Chio holds it. An integer is a `number` when that is exact and a `bigint` otherwise, so
 * each integer has one form and `===` compares them.
 */
export type Json =
  null | boolean | string | number | bigint | WholeDouble | readonly Json[] | JsonObject;

export interface JsonObject {
  readonly [key: string]: Json;
}

/**
 * A whole number that was not written as an integer: `1.0`, `1e2`, `-0`. Chio refuses one in an
 * integer field and counts it as longer in `max_args_size`, so it cannot be a plain `number`.
 */
export class WholeDouble {
  readonly value: number;

  constructor(value: number) {
    this.value = value;
  }

  /** So that a guard's `amount > 100` is not false for `1000.0`. */
  valueOf(): number {
    return this.value;
  }

  toJSON(): number {
    return this.value;
  }
}

export const MAX_U64 = 0xffff_ffff_ffff_ffffn;
export const MIN_I64 = -0x8000_0000_0000_0000n;

/** Input that cannot be read. The message names the place and the cause, and quotes no value. */
export class InputError extends Error {
  override name = "InputError";
}

/** Input that is past one of the `Limits`. */
export class LimitError extends InputError {
  override name = "LimitError";
}

export function nestingError(nesting: number): LimitError {
  return new LimitError(`nested more than ${nesting} levels deep`);
}

/** True for `{}` from any realm and for prototype-less objects; false for a `Date` or a `Map`. */
export function isPlainObject(value: unknown): value is Readonly<Record<string, unknown>> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return (
    // The last test covers this one, but is slower.
    prototype === Object.prototype ||
    prototype === null ||
    Object.getPrototypeOf(prototype) === null
  );
}

/** Why a value that is not an array or a plain object has no JSON form, if it has none. */
export function scalarFault(value: unknown): string | undefined {
  switch (typeof value) {
    case "string":
      return value.isWellFormed() ? undefined : "a string with a lone surrogate is not JSON";
    case "number":
      return Number.isFinite(value) ? undefined : `${value} is not JSON`;
    case "bigint":
      return value >= MIN_I64 && value <= MAX_U64 ? undefined : "an integer is beyond 64 bits";
    case "boolean":
      return undefined;
    case "object":
      return value === null || value instanceof WholeDouble
        ? undefined
        : "an object that is not plain, such as a Date or a Map, is not JSON";
    default:
      return `a value of type ${typeof value} is not JSON`;
  }
}

/** Where a value stands in a document: a chain of keys and indexes that ends at the top. */
export type Place = { readonly parent: Place; readonly name: string | number } | undefined;

/** The place as a JSON pointer (RFC 6901). A key longer than `keyLength` is cut short. */
export function pointerTo(place: Place, keyLength = Number.POSITIVE_INFINITY): string {
  if (place === undefined) return "";
  const name = shorten(String(place.name), keyLength).replaceAll("~", "~0").replaceAll("/", "~1");
  return `${pointerTo(place.parent, keyLength)}/${name}`;
}

/** The place as a program would write it, such as `edits[0].path`. */
export function writtenPlace(place: Place): string {
  if (place === undefined) return "";
  const { parent, name } = place;
  if (typeof name === "number") return `${writtenPlace(parent)}[${name}]`;
  return parent === undefined ? name : `${writtenPlace(parent)}.${name}`;
}

/** Input with a fault at one place in it. */
export class PlacedError extends InputError {
  // Private, or a log of the error would print each key whole, and a key may be a secret.
  readonly #place: Place;
  readonly #fault: string;

  constructor(place: Place, fault: string) {
    const pointer = JSON.stringify(pointerTo(place, 64)).slice(1, -1);
    super(pointer === "" ? fault : `${fault} at ${pointer}`);
    this.#place = place;
    this.#fault = fault;
  }

  get place(): Place {
    return this.#place;
  }

  get fault(): string {
    return this.#fault;
  }
}

export function errorAt(place: Place, fault: string): InputError {
  return new PlacedError(place, fault);
}

/** Freezing is slow, and so is reading what is frozen: only for data that goes to others' code. */
export function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value !== null && !Object.isFrozen(value)) {
    for (const member of Object.values(Object.freeze(value))) deepFreeze(member);
  }
  return value;
}

/** Assignment, but that `__proto__` is an ordinary key. */
export function setMember(members: Record<string, unknown>, key: string, value: Json): void {
  if (key !== "__proto__") members[key] = value;
  else
    Object.defineProperty(members, key, {
      value,
      enumerable: true,
      writable: true,
      configurable: true,
    });
}
