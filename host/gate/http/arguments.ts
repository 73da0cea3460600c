// A request's path, query and body as one call's arguments. Whatever a server behind the gate could
// read in another way is refused.

import { isPlainObject, quoteName, setMember } from "#core";
import { foldQueryName, givenTwice, namesOf, withoutCase } from "../duplicate-names.ts";
import { RequestError } from "../request-error.ts";
import type { Content } from "./content.ts";
import { hasMethodField } from "./form.ts";
import { type Pairs, refuseLongQuery } from "./query.ts";
import type { Route, Target } from "./routes.ts";

type Values = readonly (readonly [name: string, value: string | readonly string[]])[];

/** @throws {RequestError} */
export function argumentsOf(target: Target, query: Pairs, content: Content | undefined): unknown {
  const { route } = target;
  if (route === undefined) {
    const json = content?.json === undefined ? {} : content.json;
    refuseQuery(query);
    if (isPlainObject(json)) refuseOverride(namesOf(json));
    return json;
  }
  const json = membersOf(route, content);
  refuseLongQuery(query);
  for (const [name] of query) {
    // To Express, PHP and Rails `to[]` is `to`, and PHP drops a leading space.
    if (/[[\]\0-\x1f]|^ |^chio.capability$/i.test(name)) throw refusedName(name);
  }
  const inQuery = route.lists ? withLists(query, route.lists) : query;
  const inUrl = [...target.parameters, ...inQuery];
  const names = [...inUrl.map(([name]) => name), ...namesOf(json)];
  refuseOverride(names);
  if (content && hasMethodField(content)) throw refusedName("_method");
  refusePhpDuplicates(inQuery, names);
  const seen = new Set<string>();
  // Added to the body's own object, since a copy of the largest would not fit a Worker.
  for (const [name, value] of inUrl) {
    // A server takes the first, the last, a list of all, or all joined by commas.
    if (seen.has(name))
      throw repeated(name, "is given twice in the URL, and is not among its route's lists");
    if (Object.hasOwn(json, name) && !isSameValue(json[name], value))
      throw repeated(name, "has one value in the URL and another in the body");
    seen.add(name);
    setMember(json, name, value);
  }
  return json;
}

/** The arguments that the body gives. @throws {RequestError} */
export function membersOf({ body }: Route, content: Content | undefined): Record<string, unknown> {
  const json = content?.json;
  if (json === undefined) return {};
  if (body === undefined && isPlainObject(json)) return json;
  if (body !== undefined && Array.isArray(json)) return { [body]: json };
  const kind = body === undefined ? "an object" : "an array";
  throw new RequestError(400, "invalid_json", `request body: expected ${kind}`);
}

/** The query's values, with those of each of the route's lists put together. */
function withLists(query: Pairs, names: readonly string[]): Values {
  const lists = new Map(names.map((name): [string, string[]] => [name, []]));
  for (const [name, text] of query) lists.get(name)?.push(text);
  const others = query.filter(([name]) => !lists.has(name));
  return [...others, ...[...lists].filter(([, items]) => items.length > 0)];
}

/** Not `1.0`, `-0` or an integer past 2^53, of which some readers make another text or number. */
function isSameValue(inBody: unknown, inUrl: string | readonly string[]): boolean {
  const isPlain =
    typeof inBody === "string" ||
    typeof inBody === "boolean" ||
    (Number.isSafeInteger(inBody) && !Object.is(inBody, -0));
  return isPlain && String(inBody) === inUrl;
}

function repeated(name: string, how: string): RequestError {
  return new RequestError(400, "duplicate_name", `${quoteName(name)} ${how}`);
}

/** To PHP, a dot or a space in a query's name is `_`. */
function refusePhpDuplicates(query: Values, names: readonly string[]): void {
  const readByPhp = new Set<string>();
  for (const [name] of query.filter(([name]) => /[. ]/.test(name))) {
    const read = foldQueryName(name);
    if (readByPhp.has(read)) throw givenTwice(name);
    readByPhp.add(read);
  }
  const duplicate = readByPhp.size > 0 && names.find((name) => readByPhp.has(withoutCase(name)));
  if (duplicate) throw givenTwice(duplicate);
}

/** Rails, Laravel and Slim would take it for the request's method. To PHP, `.` is `_`. */
function refuseOverride(names: readonly string[]): void {
  const override = names.find((name) => /^ *[_.]method$/i.test(name));
  if (override !== undefined) throw refusedName(override);
}

export function refuseQuery(query: Pairs): void {
  if (query.length > 0)
    throw new RequestError(
      400,
      "unexpected_query",
      "this path takes its arguments in the body alone",
    );
}

export function refusedName(name: string): RequestError {
  return new RequestError(400, "invalid_name", `${quoteName(name)} cannot name an argument`);
}
