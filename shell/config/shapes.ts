// Shapes that the policy, the catalog and the API share.

import { dictionary, expected, oneOf, type Shape } from "#core";
import { matching } from "../../host/kernel/shapes.ts";
import { RISKS } from "../../host/shell-client/action.ts";

export const risk = oneOf(...RISKS);

export const name = matching(/^\w[\w.@+-]{0,127}$/, "name of letters, digits and _ . @ + -");

export const currency = matching(/^[A-Z]{3}$/, "currency code such as USD");

export function shortText(length: number): Shape<string> {
  return matching(new RegExp(`^.{1,${length}}$`, "s"), `string of 1 to ${length} characters`);
}

export function between(least: number, most: number): Shape<number> {
  return (value, place) =>
    Number.isInteger(value) && (value as number) >= least && (value as number) <= most
      ? (value as number)
      : expected(`integer from ${least} to ${most}`, value, place);
}

/** A map, because names from a request are looked up in it, and `constructor` is such a name. */
export function mapOf<T>(key: Shape<string>, item: Shape<T>): Shape<ReadonlyMap<string, T>> {
  return (value, place) => {
    const entries = Object.entries(dictionary(item)(value === undefined ? {} : value, place));
    for (const [name] of entries) key(name, { parent: place, name });
    return new Map(entries);
  };
}

/** A record that may be left out, to take the defaults of all its fields. */
export function section<T>(shape: Shape<T>): Shape<T> {
  return (value, place) => shape(value === undefined ? {} : value, place);
}
