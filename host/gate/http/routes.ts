// Which tool a method and a path stand for.

import { RequestError } from "../request-error.ts";
import { PathTree } from "./path-tree.ts";
import { decodeEscapes, type Pairs } from "./query.ts";

export interface Route {
  readonly method: string;
  /** Such as `/files/:name`. A parameter is one whole segment, and becomes an argument. */
  readonly path: string;
  readonly server_id: string;
  readonly tool_name: string;
  /** The arguments that the API reads from the query. Default: all, but none for a POST, PUT or PATCH of a JSON object. */
  readonly query?: readonly string[] | undefined;
  /** Names that the query may repeat. Such an argument is always a list. */
  readonly lists?: readonly string[] | undefined;
  /** For a body that is a JSON array: the argument that holds it. */
  readonly body?: string | undefined;
  /** Lets a body that is not JSON, such as an upload, through unread. Default `false`. */
  readonly opaque?: boolean | undefined;
  /** Lets a parameter hold an encoded `/` or `\`. Default `false`. */
  readonly slashes?: boolean | undefined;
}

/** The tool that a request is for. */
export interface Target {
  readonly server_id: string;
  readonly tool_name: string;
  /** Unset under `/chio/tools/`, where the body alone is the arguments. */
  readonly route: Route | undefined;
  readonly parameters: Pairs;
  /** Written afresh from what was read, so that it has one spelling. */
  readonly path: string;
}

export const TOOL_PATH = "/chio/tools/:server/:tool";
const TOOL_SEGMENTS = /^\/chio\/tools\/([^/]+)\/([^/]+)$/;

interface SplitRoute extends Route {
  readonly parts: readonly string[];
}

/** The routes, both as they are written and as a lenient server would read them. */
export class RouteTable {
  readonly #exact = new PathTree<SplitRoute>();
  readonly #lenient = new PathTree<Route>();
  readonly #reserved = new PathTree<string>();

  /** @param reserved Paths that are served otherwise, which no route may reach by another spelling. */
  constructor(routes: readonly Route[], reserved: readonly string[] = []) {
    // Of `/a` and `/a/`, which are one to a lenient server, `/a` counts.
    const rank = ({ path }: Route): number => Number(path.endsWith("/"));
    for (const given of routes.toSorted((left, right) => rank(left) - rank(right))) {
      const route = { parts: given.path.split("/"), ...given };
      this.#exact.add(route.method, route.parts, route);
      this.#lenient.add(route.method, lenientSegments(route.path), route);
    }
    for (const path of [TOOL_PATH, ...reserved])
      this.#reserved.add("", lenientSegments(path), path);
  }

  /** @param path As it was sent, not decoded. @throws {RequestError} */
  findTarget(method: string, path: string): Target {
    const segments = path.split("/");
    const tool = TOOL_SEGMENTS.exec(path);
    if (tool) {
      // A server with the route `/:a/:b/:c/:d` would run that.
      if (this.#lenient.find(method, lenientSegments(path))?.path.startsWith("/:"))
        throw ambiguous();
      return namedTool(tool[1] as string, tool[2] as string);
    }

    const route = this.#exact.find(method, segments);
    if (route === undefined)
      throw new RequestError(404, "not_found", "no route has this method and path");
    const target = targetOf(route, segments);
    const lenient = isLenientAlready(path) ? segments : lenientSegments(decodeEscapes(path));
    const closest = this.#lenient.find(method, lenient) ?? route;
    if (this.#reserved.find("", lenient) !== undefined || !isSameCall(closest, route))
      throw ambiguous();
    return target;
  }
}

function ambiguous(): RequestError {
  return new RequestError(400, "invalid_path", "the path could be read as that of another route");
}

function namedTool(server: string, tool: string): Target {
  const [server_id, tool_name] = [readName(":server", server), readName(":tool", tool)];
  const path = `/chio/tools/${encodeURIComponent(server_id)}/${encodeURIComponent(tool_name)}`;
  return { server_id, tool_name, route: undefined, parameters: [], path };
}

/** Whether a server that took one route for the other would still run what was checked. */
function isSameCall(left: Route, right: Route): boolean {
  if (left === right) return true;
  const callOf = ({ server_id, tool_name, query, lists, body, opaque, path }: Route): string =>
    JSON.stringify([
      server_id,
      tool_name,
      query,
      lists,
      body,
      opaque,
      lenientSegments(path),
      path.match(/\/:\w+/g),
    ]);
  return callOf(left) === callOf(right);
}

/** The segments that a server sees which ignores case and spare slashes. */
export function lenientSegments(path: string): string[] {
  return `${path}/`
    .toLowerCase()
    .split(/[/\\]+/)
    .slice(0, -1);
}

/** Most paths are, and splitting one again would double the cost of finding its route. */
function isLenientAlready(path: string): boolean {
  return !/[^a-z\d_./-]|\/\/|\/$/.test(path);
}

function targetOf(route: SplitRoute, segments: readonly string[]): Target {
  const { server_id, tool_name, parts, slashes } = route;
  const parameters: [string, string][] = [];
  const written = parts.map((part, index) => {
    if (!part.startsWith(":")) return part;
    const value = readSegment(part, segments[index] as string);
    // A server that decodes before it routes, as WSGI's do, could reach a route that is not listed.
    if (!slashes && /[/\\]/.test(value))
      throw new RequestError(
        400,
        "invalid_path",
        `${part} has a slash, and its route has no slashes: true`,
      );
    parameters.push([part.slice(1), value]);
    return encodeURIComponent(value);
  });
  return { server_id, tool_name, route, parameters, path: written.join("/") };
}

/** A server that decodes the path and drops spare slashes would read `/a` and `a/` as the name `a`. */
function readName(parameter: string, segment: string): string {
  const name = readSegment(parameter, segment);
  if (!/^[/\\]|[/\\]$/.test(name)) return name;
  throw new RequestError(400, "invalid_path", `${parameter} starts or ends with a slash`);
}

export const DOTS_OR_CONTROL = /(^|[/\\])\.\.?($|[/\\;])|[\0-\x1f\x7f]/;

function readSegment(parameter: string, segment: string): string {
  const value = decodeEscapes(segment);
  if (!DOTS_OR_CONTROL.test(value)) return value;
  throw new RequestError(
    400,
    "invalid_path",
    `${parameter} has a dot segment or a control character`,
  );
}
