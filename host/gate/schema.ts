// Valibot, set up for options and configuration. Its errors read as the kernel's do: the cause and
// the place, and never the value, which may be a secret. A schema's message is what it expects.

import * as v from "valibot";
import {
  errorAt,
  expected,
  isPlainObject,
  type Place,
  PlacedError,
  quoteName,
  type Shape,
} from "#core";

/** @throws {InputError} for the first fault. */
export function parse<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [{ type, message, input, path = [] }] = result.issues;
  const place = path.reduce<Place>((parent, { key }) => ({ parent, name: String(key) }), undefined);
  // These two have a whole cause as their message.
  if (type === "check" || type === "raw_transform") throw errorAt(place, message);
  return expected(message, input, place);
}

export const plainObject = v.custom<Readonly<Record<string, unknown>>>(isPlainObject, "object");

/**
 * An unknown member is an error: a misspelt option must not quietly mean its default. As in the
 * core's `record`, the members come out in order of name, without those that are unset.
 */
export function record<const Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, RecordOf<Entries>> {
  const names = Object.keys(entries).sort();
  const inOrder = <T>(members: Readonly<Record<string, T>>) =>
    Object.fromEntries(names.map((name) => [name, members[name] as T]));
  const unknownIn = (members: object): string | undefined =>
    Object.keys(members).find((name) => !Object.hasOwn(entries, name));
  return v.pipe(
    plainObject,
    v.check(
      (members) => unknownIn(members) === undefined,
      ({ input }) => `unknown field ${quoteName(`${unknownIn(input)}`)}`,
    ),
    // A missing member goes to its own schema as `undefined`, so that it can say what it expects.
    v.transform(inOrder),
    v.object(inOrder(entries)),
    v.transform((members) => {
      const set = Object.entries(members).filter(([, value]) => value !== undefined);
      return Object.fromEntries(set) as RecordOf<Entries>;
    }),
  );
}

export type RecordOf<Entries extends v.ObjectEntries> = v.InferOutput<
  v.ObjectSchema<Entries, undefined>
>;

/** Absent or `null` is unset, since JSON has no other way to say so. */
export function optional<Schema extends v.GenericSchema>(schema: Schema) {
  return v.optional(
    v.pipe(
      v.nullable(schema),
      v.transform((value) => value ?? undefined),
    ),
  );
}

export const text = v.custom<string>(
  (value) => typeof value === "string" && value.isWellFormed(),
  "string",
);

export const boolean = v.boolean("boolean");

export function matching(pattern: RegExp, what: string) {
  return v.pipe(text, v.regex(pattern, what));
}

export function integer(least: number, most = Number.MAX_SAFE_INTEGER) {
  const what = `integer from ${least} to ${most}`;
  return v.pipe(v.number(what), v.integer(what), v.minValue(least, what), v.maxValue(most, what));
}

export function oneOf<const Names extends readonly string[]>(names: Names) {
  return v.picklist(names, `one of ${names.join(", ")}`);
}

export function list<Item extends v.GenericSchema>(item: Item) {
  return v.array(item, "array");
}

export function callback<Callback>() {
  return v.custom<Callback>((value) => typeof value === "function", "function");
}

/** For a value that the core or the kernel already describes, such as an amount of money. */
export function fromShape<T>(shape: Shape<T>) {
  return v.pipe(
    v.unknown(),
    v.rawTransform<unknown, T>(({ dataset, addIssue, NEVER }) => {
      try {
        return shape(dataset.value);
      } catch (error) {
        if (!(error instanceof PlacedError)) throw error;
        addIssue({ message: error.fault, path: pathTo(error.place) });
        return NEVER;
      }
    }),
  );
}

function pathTo(place: Place): [v.IssuePathItem, ...v.IssuePathItem[]] | undefined {
  if (place === undefined) return undefined;
  const item = {
    type: "unknown",
    origin: "value",
    input: undefined,
    key: place.name,
    value: undefined,
  } as const;
  const parents = pathTo(place.parent);
  return parents ? [...parents, item] : [item];
}
