// A call has the query's arguments and the body's together, but an API reads each from one place. If a
// required one came in the other, the API would use a default that nobody checked.

import { CAPGATE_SCHEMA, isPlainObject, quoteName, type ToolGrant } from "#core";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import type { Caller } from "../caller.ts";
import { RequestError } from "../request-error.ts";
import { bestGrants } from "../unclear-arguments.ts";
import { membersOf } from "./arguments.ts";
import type { Content } from "./content.ts";
import type { Pairs } from "./query.ts";
import type { Route, Target } from "./routes.ts";

/** Where the arguments belong on a route that does not list its `query`. */
export function readsQuery({ method, opaque }: Pick<Route, "method" | "opaque">): boolean {
  return opaque === true || !(method === "POST" || method === "PUT" || method === "PATCH");
}

function belongsInQuery(route: Route, name: string): boolean {
  if (name === route.body) return false;
  return route.lists?.includes(name) || (route.query?.includes(name) ?? readsQuery(route));
}

/**
 * `undefined` if all the arguments are in their places. Otherwise, a function that throws a
 * `RequestError` if its verdict's grants need one that is not.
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
    const token = caller.examine();
    // Chio's constraints say nothing of names, so with its tokens only the route can tell.
    if (token?.token.schema !== CAPGATE_SCHEMA && route.query === undefined) return;
    const grants = bestGrants(token, verdict);
    const name = misplaced.find((each) => grants.some((grant) => mayRequire(grant, each)));
    if (name === undefined) return;
    const [right, remedy] = belongsInQuery(route, name)
      ? ["query", "give the route a query that does not list it"]
      : ["body", "list it in the route's query"];
    const why = `send ${quoteName(name)} in the ${right}; if the API reads it elsewhere, ${remedy}`;
    throw new RequestError(400, "misplaced_argument", why);
  };
}

function mayRequire(grant: ToolGrant | undefined, name: string): boolean {
  if (grant === undefined || grant.constraints?.length) return true;
  const rules = grant.arguments ?? {};
  if (!Object.hasOwn(rules, name) || name === "*") return false;
  const rule = rules[name];
  return !isPlainObject(rule) || !(rule.optional === true || Object.keys(rule).length === 0);
}
