// A request's path, query and body as one call's arguments. Whatever a server behind the gate could
// read in another way is refused.

import {
  isPlainObject,
  type Json,
  type Limits,
  type OpaqueArguments,
  quoteName,
} from "capgate/core";
import type { HeaderReader } from "./headers.ts";
import { decodeBody, parseJsonText } from "./json-body.ts";
import { Refusal } from "./refusal.ts";
import type { Pairs, Target } from "./routes.ts";

/** A body, as it may be passed on. */
export interface Content {
  readonly type: string;
  /** Text if it was read as JSON; bytes if it is opaque. */
  readonly body: string | Uint8Array;
  readonly json?: Json;
}

const JSON_TYPE = /^(application|text)\/([\w.-]+\+|x-)?json(?=\s*(;|$))/;

/** `undefined` for an empty body. @throws {Refusal} */
export function readContent(
  bytes: Uint8Array,
  header: HeaderReader,
  { nesting }: Limits,
  mayBeOpaque = false,
): Content | undefined {
  if (bytes.length === 0) return undefined;
  if (!/^(identity)?$/i.test(header("content-encoding") ?? ""))
    throw new Refusal(415, "unsupported_media_type", "send the body without Content-Encoding");
  const declared = header("content-type") ?? "application/octet-stream";
  // Of a list, which a repeated header makes, each server picks another.
  if (declared.replace(/"[^"]*"/g, "").includes(","))
    throw new Refusal(415, "unsupported_media_type", "send one Content-Type");
  // Without its parameters: another charset would make other text of the same bytes.
  const type = JSON_TYPE.exec(declared.toLowerCase())?.[0];
  if (type !== undefined) {
    const body = decodeBody(bytes);
    return { type, body, json: parseJsonText(body, { nesting }) };
  }
  // Some servers look no further than for these letters.
  if (mayBeOpaque && !/[/+]json/i.test(declared)) return { type: declared, body: bytes };
  throw new Refusal(415, "unsupported_media_type", "send the body as application/json");
}

/** @throws {Refusal} */
export function argumentsOf(
  target: Target,
  query: Pairs,
  content: Content | undefined,
  opaqueArguments?: OpaqueArguments,
): unknown {
  const opaque = opaqueArguments?.[`${target.server_id}/${target.tool_name}`];
  const json = content?.json === undefined ? {} : content.json;
  if (target.route === undefined) {
    refuseQuery(query);
    if (isPlainObject(json)) refuseOverride(Object.keys(json));
    refuseTwins(json, opaque);
    return json;
  }
  if (!isPlainObject(json))
    throw new Refusal(400, "invalid_json", "request body: expected an object");
  for (const [name] of query) {
    // To Express, PHP and Rails `to[]` is `to`, and PHP drops a leading space.
    if (/[[\]\0-\x1f]|^ |^chio.capability$/i.test(name)) throw refusedName(name);
  }
  const members = [...target.parameters, ...query, ...Object.entries(json)];
  const names = members.map(([name]) => name);
  refuseOverride(names);
  refuseRepeats(names);
  refusePhpTwins(query, names);
  const merged = Object.fromEntries(members);
  refuseTwins(merged, opaque);
  return merged;
}

/** To PHP, a dot or a space in a query's name is `_`. */
function refusePhpTwins(query: Pairs, names: readonly string[]): void {
  const blurred = query.filter(([name]) => /[. ]/.test(name));
  if (blurred.length > 0)
    refuseRepeats([...names, ...blurred.map(([name]) => name.replace(/[. ]/g, "_"))]);
}

/** Rails, Laravel and Slim would take it for the request's method. To PHP, `.` is `_`. */
function refuseOverride(names: readonly string[]): void {
  const override = names.find((name) => /^ *[_.]method$/i.test(name));
  if (override !== undefined) throw refusedName(override);
}

export function refuseQuery(query: Pairs): void {
  if (query.length > 0)
    throw new Refusal(400, "unexpected_query", "this path takes its arguments in the body alone");
}

/**
 * Go's and .NET's JSON readers take `Name` for `name`, and keep the last. At any depth, the
 * authority would then approve one value and the tool use the other.
 *
 * @param skipped Members of `value` that are not looked into.
 * @throws {Refusal}
 */
export function refuseTwins(value: unknown, skipped?: readonly string[]): void {
  if (typeof value !== "object" || value === null) return;
  if (Array.isArray(value)) {
    for (const item of value) refuseTwins(item);
    return;
  }
  const names = Object.keys(value);
  refuseRepeats(names);
  for (const name of names)
    if (!skipped?.includes(name)) refuseTwins((value as Record<string, unknown>)[name]);
}

function refuseRepeats(names: readonly string[]): void {
  if (names.length < 2) return;
  const seen = new Set<string>();
  for (const name of names) {
    // Lower case first, or the Kelvin sign would stay apart from `k`.
    const folded = name.toLowerCase().toUpperCase();
    if (seen.has(folded))
      throw new Refusal(400, "duplicate_name", `${quoteName(name)} is given twice, case aside`);
    seen.add(folded);
  }
}

function refusedName(name: string): Refusal {
  return new Refusal(400, "invalid_name", `${quoteName(name)} cannot name an argument`);
}
