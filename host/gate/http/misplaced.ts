// A call has the query's arguments and the body's together, but an API reads each from one place. If one
// came in the other, the API would use a default, and not the value that was checked or approved.

import {
  CAPGATE_SCHEMA,
  type ExaminedToken,
  isPlainObject,
  quoteName,
  type ToolGrant,
} from "#core";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import type { Caller } from "../caller.ts";
import { RequestError } from "../request-error.ts";
import { bestGrants } from "../unclear-arguments.ts";
import { membersOf } from "./arguments.ts";
import type { Content } from "./content.ts";
import type { Pairs } from "./query.ts";
import type { Route, Target } from "./routes.ts";

/** Where the arguments belong on a route that does not list its `query`. */
export function readsQuery(route: Pick<Route, "method" | "opaque" | "body">): boolean {
  const { method, opaque, body } = route;
  if (opaque || body !== undefined) return true;
  return !(method === "POST" || method === "PUT" || method === "PATCH");
}

function belongsInQuery(route: Route, name: string): boolean {
  if (name === route.body) return false;
  return route.lists?.includes(name) || (route.query?.includes(name) ?? readsQuery(route));
}

/**
 * `undefined` if all the arguments are in their places. Otherwise, a function that throws a
 * `RequestError` if its verdict rests on one that is not.
 */
export function misplacementCheck(
  { route, parameters }: Target,
  query: Pairs,
  content: Content | undefined,
  caller: Caller,
): ((verdict: WireVerdict) => void) | undefined {
  if (route === undefined) return undefined;
  const body = membersOf(route, content);
  const misplaced: string[] = [];
  for (const [name] of query)
    if (!belongsInQuery(route, name) && !Object.hasOwn(body, name)) misplaced.push(name);
  let inUrl: ReadonlyMap<string, string> | undefined;
  for (const name in body) {
    if (!belongsInQuery(route, name)) continue;
    inUrl ??= new Map([...parameters, ...query]);
    if (!inUrl.has(name)) misplaced.push(name);
  }
  if (misplaced.length === 0) return undefined;
  return (verdict) => {
    const name = route.query ? misplaced[0] : reliedOn(misplaced, caller.examine(), verdict);
    if (name !== undefined) throw outOfPlace(route, name);
  };
}

/** On a route with no `query` the places are only a guess, so most arguments may come in either. */
function reliedOn(
  names: readonly string[],
  token: ExaminedToken | undefined,
  verdict: WireVerdict,
): string | undefined {
  // Chio's constraints say nothing of names.
  if (token?.token.schema !== CAPGATE_SCHEMA) return undefined;
  // A person is shown them all.
  if (verdict.unenforced.some((name) => name === "approval")) return names[0];
  const grants = bestGrants(token, verdict);
  return names.find((name) => grants.some((grant) => mayRequire(grant, name)));
}

function outOfPlace(route: Route, name: string): RequestError {
  const [right, remedy] = belongsInQuery(route, name)
    ? ["query", "give the route a query that does not list it"]
    : ["body", "list it in the route's query"];
  const why = `send ${quoteName(name)} in the ${right}; if the API reads it elsewhere, ${remedy}`;
  return new RequestError(400, "misplaced_argument", why);
}

function mayRequire(grant: ToolGrant | undefined, name: string): boolean {
  if (grant === undefined || grant.constraints?.length) return true;
  const rules = grant.arguments ?? {};
  if (!Object.hasOwn(rules, name) || name === "*") return false;
  const rule = rules[name];
  return !isPlainObject(rule) || !(rule.optional === true || Object.keys(rule).length === 0);
}
