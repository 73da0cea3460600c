// A request's path, query and body as one call's arguments. Whatever a server behind the gate could
// read in another way is refused.

import { isPlainObject, type Json, type Limits, quoteName } from "capgate/core";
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
  // Without its parameters: another charset would make other text of the same bytes.
  const type = /^application\/([\w.-]+\+)?json(?=\s*(;|$))/.exec(declared.toLowerCase())?.[0];
  if (type !== undefined) {
    const body = decodeBody(bytes);
    return { type, body, json: parseJsonText(body, { nesting }) };
  }
  if (mayBeOpaque) return { type: declared, body: bytes };
  throw new Refusal(415, "unsupported_media_type", "send the body as application/json");
}

/** @throws {Refusal} */
export function argumentsOf(target: Target, query: Pairs, content: Content | undefined): unknown {
  const json = content?.json === undefined ? {} : content.json;
  if (target.route === undefined) {
    refuseQuery(query);
    refuseTwins(json);
    return json;
  }
  if (!isPlainObject(json))
    throw new Refusal(400, "invalid_json", "request body: expected an object");
  for (const [name] of query) {
    // To Express, PHP and Rails `to[]` is `to`, and PHP drops a leading space.
    if (/[[\]\0-\x1f]|^ |^chio_capability$/.test(name)) throw refusedName(name);
  }
  const members = [...target.parameters, ...query, ...Object.entries(json)];
  // Rails and Laravel would take it for the request's method.
  if (members.some(([name]) => name === "_method")) throw refusedName("_method");
  refuseRepeats(members.map(([name]) => name));
  for (const [, value] of members) refuseTwins(value);
  return Object.fromEntries(members);
}

export function refuseQuery(query: Pairs): void {
  if (query.length > 0)
    throw new Refusal(400, "unexpected_query", "this path takes its arguments in the body alone");
}

/** Go's and .NET's JSON readers take `Name` for `name`, and keep the last. @throws {Refusal} */
export function refuseTwins(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) refuseRepeats(Object.keys(value));
  for (const member of Object.values(value)) refuseTwins(member);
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
