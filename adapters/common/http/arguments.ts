// A request's path, query and body as one call's arguments. Whatever a server behind the gate could
// read in another way is refused.

import { isPlainObject, type OpaqueArguments, quoteName } from "capgate/core";
import type { Content } from "./content.ts";
import type { Pairs } from "./query.ts";
import { Refusal } from "./refusal.ts";
import type { Target } from "./routes.ts";
import { opaqueNames, refuseRepeats, refuseTwins } from "./twins.ts";

/** @throws {Refusal} */
export function argumentsOf(
  target: Target,
  query: Pairs,
  content: Content | undefined,
  opaqueArguments?: OpaqueArguments,
): unknown {
  const opaque = opaqueNames(opaqueArguments, target);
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

function refusedName(name: string): Refusal {
  return new Refusal(400, "invalid_name", `${quoteName(name)} cannot name an argument`);
}
