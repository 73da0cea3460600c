// The draft that `capgate init` writes for an HTTP API.

import { readsQuery } from "../../../../host/gate/index.ts";
import { groupBy } from "../../../../host/issuing/index.ts";
import type { PolicyRoute } from "../../../../host/issuing/policy/public.ts";
import { entriesFor } from "../init/entries.ts";
import { testsFor } from "../init/tests.ts";
import type { Tool } from "../init/tools.ts";
import { type Comments, type Draft, HEADING } from "../yaml-text.ts";
import { type Endpoint, endpointOf, type Group, routePaths, type Served } from "./endpoint.ts";
import { LEFT_OUT_TOOL, labelOf, type Operation } from "./operations.ts";
import { type Guard, guardsFor } from "./overlaps.ts";
import { routeKeyOf } from "./segments.ts";
import type { Selection } from "./selection.ts";

const COMMENTS = [
  "A draft by `capgate init --openapi`. Read it, edit it, and run `capgate test` on it.",
  "An operation or an argument that is not listed is denied. {} passes any value, or none.",
  "Arguments come from the path, the query and the JSON body. No rule sees a header or a cookie.",
  "To deny an operation, remove its tool and keep its route, or another route may take its requests.",
];

type Route = PolicyRoute & Comments;

export function draftFor(selection: Selection, server: string): Draft & { tools: Tool[] } {
  const { served, closed } = selection;
  const guards = guardsFor(operationsOf(served), closed);
  const asRules = groupBy(
    guards.filter(({ hasRoute }) => !hasRoute),
    (guard) => guard.served,
  );
  const groups = groupBy(served, ({ operation }) =>
    routeKeyOf(operation.method, operation.segments),
  );
  const endpoints = new Map<Operation, Endpoint>();
  const routes: Route[] = [];
  const tools = [...groups.values()].map((group) => {
    const operations = operationsOf(group);
    const endpoint = endpointOf(
      group,
      operations.flatMap((each) => asRules.get(each) ?? []),
    );
    for (const each of operations) endpoints.set(each, endpoint);
    routes.push(...routesOf(group, endpoint, server));
    return endpoint.tool;
  });

  // Nor may the requests of an operation that asks pass as those of one that does not.
  const byAsking = groupBy([...endpoints.keys()], (each) => !!endpoints.get(each)?.tool.whyAsk);
  const onAsking = guardsFor(byAsking.get(false) ?? [], byAsking.get(true) ?? []);
  const guardRoutes = new Map<string, Route>();
  for (const guard of [...guards, ...onAsking].filter(({ hasRoute }) => hasRoute)) {
    const { method, segments } = guard.served;
    const narrowed = segments.map((each, at) => guard.narrower.get(at) ?? each);
    const key = routeKeyOf(method, narrowed);
    // An operation that is served there has guards of its own.
    if (!groups.has(key))
      guardRoutes.set(key, guardRoute(guard, endpoints.get(guard.served) as Endpoint, server));
  }

  const denial = {
    [HEADING]: ["For the last routes, whose requests would otherwise pass as another route's."],
    tools: LEFT_OUT_TOOL,
    deny: true,
  };
  const entries = [...entriesFor(tools, noFolders), ...(guardRoutes.size > 0 ? [denial] : [])];
  return {
    tools,
    comments: COMMENTS,
    anchors: [],
    servers: new Map([[server, entries]]),
    afterServers: notesOn(selection),
    routes: [...routes, ...guardRoutes.values()],
    tests: testsFor(server, tools, noFolders),
  };
}

function operationsOf(served: readonly Served[]): Operation[] {
  return served.map(({ operation }) => operation);
}

function noFolders(): never {
  throw new Error("no argument of an HTTP API is drafted as a local path");
}

function routesOf(group: Group, endpoint: Endpoint, server_id: string): Route[] {
  const paths = new Set(group.flatMap(({ operation }) => routePaths(operation, endpoint)));
  const { operation, request } = group[0];
  const { isUpload: opaque, array: body } = request;
  const lists = [...new Set(group.flatMap((each) => each.request.lists))];
  const query = [...new Set(group.flatMap((each) => each.request.query.map(({ name }) => name)))];
  // Otherwise the route would look for some argument in the wrong place.
  const isUsual = readsQuery({ method: operation.method, opaque, body })
    ? group.every((each) => each.request.body.every(({ name }) => name === body))
    : query.length === 0;
  return [...paths].map((path) => ({
    ...(opaque && { [HEADING]: ["An upload, whose body the gate passes on unread."] }),
    method: operation.method,
    path,
    server_id,
    tool_name: endpoint.tool.name,
    ...(!isUsual && { query }),
    ...(lists.length > 0 && { lists }),
    ...(body && { body }),
    ...(opaque && { opaque }),
  }));
}

function guardRoute(guard: Guard, endpoint: Endpoint, server_id: string): Route {
  const { closed, served, narrower } = guard;
  const [path = ""] = routePaths(served, endpoint, narrower);
  return {
    [HEADING]: [`Keeps ${labelOf(closed)} from passing as ${endpoint.tool.name}.`],
    method: served.method,
    path,
    server_id,
    tool_name: LEFT_OUT_TOOL,
  };
}

function notesOn({ served, leftOut }: Selection): string[] {
  const parts = served.flatMap(({ operation, request }: Served) =>
    [...groupBy(request.refused, ([, why]) => why)].map(([why, all]) => ({
      heading: `Not served in full, because ${why}:`,
      line: `- ${labelOf(operation)}: ${[...new Set(all.map(([name]) => name))].join(", ")}`,
    })),
  );
  const whole = leftOut.map(({ operation, why }) => ({
    heading: `Left out, because ${why}:`,
    line: `- ${labelOf(operation)}`,
  }));
  return [...groupBy([...whole, ...parts], ({ heading }) => heading)].flatMap(([heading, all]) => [
    heading,
    ...all.map(({ line }) => line),
  ]);
}
