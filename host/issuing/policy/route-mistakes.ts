// Routes that would keep a gate from starting, or that no request could use.

import { errorAt, type Place, quoteName } from "#core";
import { ROUTE_METHOD, ROUTE_PATH } from "../../kernel/route-syntax.ts";
import type { Policy } from "./format.ts";

const ROUTES: Place = { parent: undefined, name: "routes" };

/** A tool with no entry is no mistake: its route keeps its requests from another route. */
export function refuseRouteMistakes({ routes = [], servers = {} }: Policy): void {
  const taken = new Set<string>();
  for (const [index, { method, path, server_id }] of routes.entries()) {
    const at = (name: string): Place => ({ parent: { parent: ROUTES, name: index }, name });
    if (!ROUTE_METHOD.test(method))
      throw errorAt(at("method"), "expected one HTTP method, such as GET");
    if (!ROUTE_PATH.test(path)) throw errorAt(at("path"), "expected a path such as /files/:name");
    if (!Object.hasOwn(servers, server_id))
      throw errorAt(at("server_id"), `the policy has no server ${quoteName(server_id)}`);
    const requests = `${method.toUpperCase()} ${path.replace(/\/:\w+/g, "/:")}`;
    if (taken.has(requests))
      throw errorAt(at("path"), "an earlier route takes all of these requests; remove one of them");
    taken.add(requests);
  }
}
