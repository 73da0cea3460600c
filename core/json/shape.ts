// A shape is the one description of a piece of Chio's format. Calling it checks a value and returns
// a copy in normal form, which is what gets signed; its return type is the TypeScript type.

import { quoteName } from "../text.ts";
import { errorAt, isPlainObject, type Json, MAX_U64, type Place } from "./value.ts";

/** @throws {InputError} naming the cause and the place. */
export type Shape<T> = (value: unknown, place?: Place) => T;

export type TypeOf<S> = S extends Shape<infer T> ? T : never;

/** An unsigned 64-bit integer: a `number` up to 2^53 - 1 and a `bigint` above. */
export type U64 = number | bigint;

export type Fields = Readonly<Record<string, Shape<unknown>>>;

type Flat<T> = { readonly [K in keyof T]: T[K] } & {};

/** A field whose shape can give `undefined` is left out of the normal form, so it is optional. */
type RecordOf<F extends Fields> = Flat<
  { [K in keyof F as undefined extends TypeOf<F[K]> ? never : K]: TypeOf<F[K]> } & {
    [K in keyof F as undefined extends TypeOf<F[K]> ? K : never]?: TypeOf<F[K]>;
  }
>;

type VariantOf<Tag extends string, V extends Readonly<Record<string, Fields>>> = {
  [Name in keyof V]: Flat<Record<Tag, Name> & RecordOf<V[Name]>>;
}[keyof V];

export function expected(what: string, value: unknown, place: Place): never {
  throw errorAt(place, value === undefined ? `missing ${what}` : `expected ${what}`);
}

export const text: Shape<string> = (value, place) =>
  typeof value === "string" && value.isWellFormed() ? value : expected("string", value, place);

export const boolean: Shape<boolean> = (value, place) =>
  typeof value === "boolean" ? value : expected("boolean", value, place);

export const onlyTrue: Shape<true> = (value, place) =>
  value === true ? value : expected("true", value, place);

export const u64: Shape<U64> = (value, place) => {
  if (typeof value === "bigint" && value >= 0 && value <= MAX_U64) {
    return value <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
  }
  return Number.isSafeInteger(value) && (value as number) >= 0
    ? (value as number)
    : expected("exact integer from 0 to 2^64 - 1", value, place);
};

/* @__NO_SIDE_EFFECTS__ */
export function unsigned(max: number): Shape<number> {
  return (value, place) =>
    typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= max
      ? value
      : expected(`integer from 0 to ${max}`, value, place);
}

export const u16: Shape<number> = unsigned(0xffff);
export const u32: Shape<number> = unsigned(0xffff_ffff);

/** Any value, `null` included, but present. It is checked when it is written or walked. */
export const anyJson: Shape<Json> = (value, place) =>
  value === undefined ? expected("value", value, place) : (value as Json);

/** A member that carries nothing: absent or `null`, and never written. */
export const nothing: Shape<undefined> = (value, place) =>
  value === undefined || value === null ? undefined : expected("no value", value, place);

/* @__NO_SIDE_EFFECTS__ */
export function oneOf<const Names extends readonly string[]>(
  ...names: Names
): Shape<Names[number]> {
  return (value, place) =>
    names[names.indexOf(value as string)] ?? expected(`one of ${names.join(", ")}`, value, place);
}

/** Absent or `null` is unset, and unset is not written. */
/* @__NO_SIDE_EFFECTS__ */
export function optional<T>(shape: Shape<T>): Shape<T | undefined> {
  return (value, place) =>
    value === undefined || value === null ? undefined : shape(value, place);
}

/** Absent is unset. `null` is an error, for a member whose absence allows more. */
/* @__NO_SIDE_EFFECTS__ */
export function omissible<T>(shape: Shape<T>): Shape<T | undefined> {
  return withDefault<T | undefined>(shape, undefined);
}

/** Absent or `null` is unset, and unset is written as `null`. */
/* @__NO_SIDE_EFFECTS__ */
export function nullable<T>(shape: Shape<T>): Shape<T | null> {
  return (value, place) => optional(shape)(value, place) ?? null;
}

/** Absent is the default, which is written; `null` is an error. */
/* @__NO_SIDE_EFFECTS__ */
export function withDefault<T>(shape: Shape<T>, fallback: T): Shape<T> {
  return (value, place) => (value === undefined ? fallback : shape(value, place));
}

/* @__NO_SIDE_EFFECTS__ */
export function list<T>(item: Shape<T>): Shape<readonly T[]> {
  return (value, place) => {
    if (!Array.isArray(value)) return expected("array", value, place);
    // Unlike `map`, a loop visits holes, and it is quicker than `Array.from`.
    const items = new Array<T>(value.length);
    for (let name = 0; name < value.length; name++) {
      items[name] = item(value[name], { parent: place, name });
    }
    return items;
  };
}

/** A list, or one item that stands for a list of it. */
/* @__NO_SIDE_EFFECTS__ */
export function oneOrMany<T>(item: Shape<T>): Shape<readonly T[]> {
  return (value, place) => (Array.isArray(value) ? list(item)(value, place) : [item(value, place)]);
}

/** A list that is not written when empty. Absent is empty; `null` is an error. */
/* @__NO_SIDE_EFFECTS__ */
export function many<T>(item: Shape<T>): Shape<readonly T[] | undefined> {
  const read = list(item);
  return (value, place) => {
    const items = value === undefined ? undefined : read(value, place);
    return items?.length ? items : undefined;
  };
}

/* @__NO_SIDE_EFFECTS__ */
export function pair<T>(item: Shape<T>): Shape<readonly [T, T]> {
  return (value, place) =>
    Array.isArray(value) && value.length === 2
      ? (list(item)(value, place) as readonly [T, T])
      : expected("array of two", value, place);
}

/** An object with free keys. */
/* @__NO_SIDE_EFFECTS__ */
export function dictionary<T>(item: Shape<T>): Shape<Readonly<Record<string, T>>> {
  return (value, place) => {
    if (!isPlainObject(value)) return expected("object", value, place);
    const read = ([name, member]: [string, unknown]): [string, T] => [
      name,
      item(member, { parent: place, name }),
    ];
    return Object.fromEntries(Object.entries(value).map(read));
  };
}

type UnknownFields = "refuse" | "drop";

/**
 * An object with these fields. Chio drops an unknown field unsigned and unenforced, which lets a
 * token seem to carry a restriction that it does not; so by default one is refused.
 */
/* @__NO_SIDE_EFFECTS__ */
export function record<F extends Fields>(
  fields: F,
  unknownFields: UnknownFields = "refuse",
): Shape<RecordOf<F>> {
  // In canonical order, so that writing the normal form needs no sort.
  const names = Object.keys(fields).sort();
  const shapes = names.map((name) => fields[name] as Shape<unknown>);
  return (value, place) => {
    if (!isPlainObject(value)) return expected("object", value, place);
    // By index, which is quicker than a map for each object.
    const members = new Array<unknown>(names.length);
    for (const name of Object.keys(value)) {
      const index = names.indexOf(name);
      if (index >= 0) members[index] = value[name];
      else if (unknownFields === "refuse") throw errorAt(place, `unknown field ${quoteName(name)}`);
    }
    const normal: Record<string, unknown> = {};
    for (let index = 0; index < names.length; index++) {
      const name = names[index] as string;
      const member = (shapes[index] as Shape<unknown>)(members[index], { parent: place, name });
      if (member !== undefined) normal[name] = member;
    }
    return normal as RecordOf<F>;
  };
}

/** One of several records, told apart by the member `tag`. */
/* @__NO_SIDE_EFFECTS__ */
export function tagged<Tag extends string, V extends Readonly<Record<string, Fields>>>(
  tag: Tag,
  variants: V,
  unknownFields?: UnknownFields,
): Shape<VariantOf<Tag, V>> {
  const records = new Map<string, Shape<unknown>>();
  for (const [name, fields] of Object.entries(variants)) {
    records.set(name, record({ ...fields, [tag]: oneOf(name) }, unknownFields));
  }
  return (value, place) => {
    if (!isPlainObject(value)) return expected("object", value, place);
    const name = text(value[tag], { parent: place, name: tag });
    const read = records.get(name);
    if (read === undefined) throw errorAt(place, `unknown ${tag} ${quoteName(name)}`);
    return read(value, place) as VariantOf<Tag, V>;
  };
}
