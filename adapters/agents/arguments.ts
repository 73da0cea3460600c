// A schema's transforms can give a tool any value, and rules read JSON. This is the JSON that they read.

import { errorAt, isPlainObject, LimitError, type Place } from "#core";
import { encodeBase64 } from "../../host/crypto/bytes.ts";

/** A copy, so that it stays as it was checked. A lone value stands under `input`. @throws {InputError} */
export function argumentsOf(input: unknown, nesting: number): Readonly<Record<string, unknown>> {
  function jsonOf(value: unknown, place: Place, depth: number): unknown {
    if (typeof value === "bigint") return fitsJson(value) ? value : `${value}`;
    if (typeof value === "function" || typeof value === "symbol")
      throw errorAt(place, `a ${typeof value} cannot be checked`);
    if (typeof value !== "object" || value === null) return value;
    // This also ends a cycle.
    if (depth > nesting) throw new LimitError(`nested deeper than ${nesting}`);
    if (Array.isArray(value)) {
      const items = [...value];
      for (let name = 0; name < items.length; name++)
        items[name] = jsonOf(items[name], { parent: place, name }, depth + 1) ?? null;
      return items;
    }
    if (!isPlainObject(value)) return jsonOf(contentOf(value, place), place, depth + 1);
    const members: Record<string, unknown> = { ...value };
    for (const name of Object.keys(members)) {
      if (members[name] === undefined) delete members[name];
      else members[name] = jsonOf(members[name], { parent: place, name }, depth + 1);
    }
    return members;
  }
  const json = jsonOf(input, undefined, 1);
  if (json === undefined) return {};
  return isPlainObject(json) ? json : { input: json };
}

function fitsJson(value: bigint): boolean {
  return BigInt.asIntN(64, value) === value || BigInt.asUintN(64, value) === value;
}

function contentOf(instance: object, place: Place): unknown {
  if (instance instanceof Set) return [...instance];
  if (instance instanceof Map) {
    const isByName = [...instance.keys()].every((key) => typeof key === "string");
    return isByName ? Object.fromEntries(instance) : [...instance];
  }
  if (instance instanceof ArrayBuffer) return encodeBase64(new Uint8Array(instance));
  if (instance instanceof Uint8Array) return encodeBase64(instance);
  if (instance instanceof RegExp || instance instanceof URLSearchParams) return `${instance}`;
  if ("toJSON" in instance && typeof instance.toJSON === "function") return instance.toJSON();
  const members = [...Object.entries(instance), ...gettersOf(instance)];
  if (members.length > 0) return Object.fromEntries(members);
  if (instance.toString !== Object.prototype.toString) return `${instance}`;
  throw errorAt(place, "an object that shows nothing of itself cannot be checked; give it toJSON");
}

/** A class with private fields shows them this way. */
function* gettersOf(instance: object): Generator<[string, unknown]> {
  let owner = Object.getPrototypeOf(instance);
  for (; Object.getPrototypeOf(owner) !== null; owner = Object.getPrototypeOf(owner)) {
    for (const [name, { get }] of Object.entries(Object.getOwnPropertyDescriptors(owner)))
      if (get) yield [name, Reflect.get(instance, name)];
  }
}

/** Whether `argumentsOf` would give `json` for this input. @throws {InputError} */
export function readsAs(input: unknown, json: unknown, nesting: number): boolean {
  // Most inputs are JSON already, and need no copy.
  return isSame(input, json) || isSame(argumentsOf(input, nesting), json);
}

/** Unlike a comparison of their texts, it reads no long string. */
function isSame(value: unknown, json: unknown): boolean {
  if (typeof json !== "object" || json === null) return Object.is(value, json);
  if (Array.isArray(json))
    return (
      Array.isArray(value) &&
      value.length === json.length &&
      json.every((item, index) => isSame(value[index], item))
    );
  if (!isPlainObject(value)) return false;
  const members = json as Record<string, unknown>;
  const names = Object.keys(value);
  return (
    names.length === Object.keys(members).length &&
    names.every((name) => Object.hasOwn(members, name) && isSame(value[name], members[name]))
  );
}
