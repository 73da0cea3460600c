// Which tool a method and a path stand for.

import { compareUtf8 } from "#core";
import { RequestError } from "../request-error.ts";
import { decodeEscapes, type Pairs } from "./query.ts";

export interface Route {
  readonly method: string;
  /** Such as `/files/:name`. A parameter is one whole segment, and becomes an argument. */
  readonly path: string;
  readonly server_id: string;
  readonly tool_name: string;
  /** Lets a body that is not JSON, such as an upload, through unread. Default `false`. */
  readonly opaque?: boolean;
  /** Lets a parameter hold an encoded `/` or `\`. Default `false`. */
  readonly slashes?: boolean;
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
const LENIENT_TOOL_PATH = /* @__PURE__ */ lenientSegments(TOOL_PATH);
const TOOL_SEGMENTS = /^\/chio\/tools\/([^/]+)\/([^/]+)$/;

/** A route with its path split, both as it is written and as a lenient server would read it. */
export interface PreparedRoute extends Route {
  readonly parts: readonly string[];
  readonly lenientParts: readonly string[];
}

/** In the order in which they are tried: as in most routers, a word comes before a parameter. */
export function prepareRoutes(routes: readonly Route[]): PreparedRoute[] {
  // One letter for each segment: `/files/:name` is "ab".
  const kindsIn = ({ path }: Route): string =>
    path.replace(/\/(:?)[^/]*/g, (_, colon) => (colon ? "b" : "a"));
  return routes
    .toSorted((left, right) => compareUtf8(kindsIn(left), kindsIn(right)))
    .map((route) => ({
      parts: route.path.split("/"),
      lenientParts: lenientSegments(route.path),
      ...route,
    }));
}

/**
 * @param path As it was sent, not decoded.
 * @param reserved Paths that are served otherwise, which no route may reach by another spelling.
 * @throws {RequestError}
 */
export function findTarget(
  routes: readonly PreparedRoute[],
  method: string,
  path: string,
  reserved: readonly string[] = [],
): Target {
  const [, server, tool] = TOOL_SEGMENTS.exec(path) ?? [];
  if (server !== undefined && tool !== undefined) {
    const [server_id, tool_name] = [readName(":server", server), readName(":tool", tool)];
    const written = `/chio/tools/${encodeURIComponent(server_id)}/${encodeURIComponent(tool_name)}`;
    return { server_id, tool_name, route: undefined, parameters: [], path: written };
  }

  const segments = path.split("/");
  const route = routes.find((each) => each.method === method && fits(each.parts, segments));
  if (route === undefined)
    throw new RequestError(404, "not_found", "no route has this method and path");
  const found = read(route, segments);
  const lenient = lenientSegments(decodeEscapes(path));
  const closest = routes.find((each) => each.method === method && fits(each.lenientParts, lenient));
  const isLikeReserved =
    fits(LENIENT_TOOL_PATH, lenient) ||
    reserved.some((each) => fits(lenientSegments(each), lenient));
  if (isLikeReserved || !isSameCall(closest ?? route, route))
    throw new RequestError(400, "invalid_path", "the path could be read as that of another route");
  return { server_id: route.server_id, tool_name: route.tool_name, route, ...found };
}

/** Whether a server that took one route for the other would still run what was checked. */
function isSameCall(left: Route, right: Route): boolean {
  const callOf = ({ server_id, tool_name, opaque, path }: Route): string =>
    JSON.stringify([server_id, tool_name, opaque, lenientSegments(path), path.match(/\/:\w+/g)]);
  return left === right || callOf(left) === callOf(right);
}

/** The segments that a server sees which ignores case and spare slashes. */
export function lenientSegments(path: string): string[] {
  return `${path}/`.toLowerCase().split(/[/\\]+/);
}

export function fits(parts: readonly string[], segments: readonly string[]): boolean {
  return (
    parts.length === segments.length &&
    parts.every((part, index) =>
      part.startsWith(":") ? segments[index] !== "" : part === segments[index],
    )
  );
}

function read(
  { parts, slashes }: PreparedRoute,
  segments: readonly string[],
): Pick<Target, "parameters" | "path"> {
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
  return { parameters, path: written.join("/") };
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
