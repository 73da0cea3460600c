// Schemas that the policy, the catalog and the API share.

import * as v from "valibot";
import { messageOf } from "#core";
import { integer, list, matching, oneOf, plainObject, text } from "../../host/gate/schema.ts";
import { RISKS } from "../../host/shell-client/action.ts";
import { compilePattern } from "../patterns.ts";

export const risk = oneOf(RISKS);

export const name = matching(/^\w[\w.@+-]{0,127}$/, "name of letters, digits and _ . @ + -");

export const count = integer(0);

export function shortText(length: number) {
  return matching(new RegExp(`^.{1,${length}}$`, "s"), `string of 1 to ${length} characters`);
}

const pattern = v.pipe(
  text,
  v.rawTransform(({ dataset, addIssue, NEVER }) => {
    try {
      return compilePattern(dataset.value);
    } catch (error) {
      addIssue({ message: messageOf(error) });
      return NEVER;
    }
  }),
);

export function listOrEmpty<Item extends v.GenericSchema>(item: Item) {
  return v.optional(list(item), []);
}

/** RE2 patterns, compiled. */
export const patternList = listOrEmpty(pattern);

/**
 * An object with free keys, as a map. Names from a request are looked up in it, and `constructor`
 * is such a name, which `v.record` would drop.
 */
export function mapOf<Item extends v.GenericSchema>(key: v.GenericSchema<string>, item: Item) {
  const entries: v.GenericSchema<unknown, ReadonlyMap<string, v.InferOutput<Item>>> = v.pipe(
    plainObject,
    v.transform((members) => new Map(Object.entries(members))),
    v.map(key, item as v.GenericSchema<unknown, v.InferOutput<Item>>),
  );
  return section(entries);
}

/** An object that may be left out, to take the defaults of all its members. */
export function section<Output>(schema: v.GenericSchema<unknown, Output>) {
  return v.optional(schema, {});
}
