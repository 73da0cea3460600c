// Which tool a method and a path stand for.

import { boolean, expected, list, record, type Shape, text, withDefault } from "capgate/core";
import { Refusal } from "./refusal.ts";

export interface Route {
  readonly method: string;
  /** Such as `/files/:name`. A parameter is one whole segment, and becomes an argument. */
  readonly path: string;
  readonly server_id: string;
  readonly tool_name: string;
  /** Lets a body that is not JSON, such as an upload, through unread. Default `false`. */
  readonly opaque?: boolean;
}

export type Pairs = readonly (readonly [name: string, value: string])[];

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

const TOOL_PATH = "/chio/tools/:server/:tool";
const TOOL_SEGMENTS = /^\/chio\/tools\/([^/]+)\/([^/]+)$/;

export function matching(pattern: RegExp, what: string): Shape<string> {
  return (value, place) =>
    pattern.test(text(value, place)) ? (value as string) : expected(what, value, place);
}

const method = matching(/^[a-z]+$/i, "an HTTP method");

const Route: Shape<Route> = record({
  method: (value, place) => method(value, place).toUpperCase(),
  path: matching(/^(\/(:\w+|[\w.~@-][\w.~@:-]*|$))+$/, "a path such as /files/:name"),
  server_id: text,
  tool_name: text,
  opaque: withDefault(boolean, false),
});

/** In the order in which they are tried: as in most routers, a word comes before a parameter. */
export const Routes: Shape<readonly Route[]> = (value, place) => {
  const rank = ({ path }: Route): number =>
    Number(`0.${path.replace(/\/(:?)[^/]*/g, (_, colon) => (colon ? "1" : "0"))}`);
  return list(Route)(value ?? [], place).toSorted((left, right) => rank(left) - rank(right));
};

/**
 * @param path As it was sent, not decoded.
 * @param reserved A path that is served otherwise, which no route may reach by another spelling.
 * @throws {Refusal}
 */
export function findTarget(
  routes: readonly Route[],
  method: string,
  path: string,
  reserved = TOOL_PATH,
): Target {
  const [, server, tool] = TOOL_SEGMENTS.exec(path) ?? [];
  if (server !== undefined && tool !== undefined) {
    const [server_id, tool_name] = [readSegment(":server", server), readSegment(":tool", tool)];
    const written = `/chio/tools/${encodeURIComponent(server_id)}/${encodeURIComponent(tool_name)}`;
    return { server_id, tool_name, route: undefined, parameters: [], path: written };
  }

  const candidates = routes.filter((route) => route.method === method);
  const route = candidates.find((each) => fits(each.path, path));
  if (route === undefined) throw new Refusal(404, "not_found", "no route has this method and path");
  const found = read(route.path, path);
  const blurred = blur(decode(path));
  const isLike = (pattern: string): boolean => fits(blur(pattern), blurred);
  const likest = candidates.find((each) => isLike(each.path)) ?? route;
  if (!isSameCall(likest, route) || isLike(TOOL_PATH) || isLike(reserved))
    throw new Refusal(400, "invalid_path", "the path could be read as that of another route");
  return { server_id: route.server_id, tool_name: route.tool_name, route, ...found };
}

/** Whether a server that took one route for the other would still run what was checked. */
function isSameCall(left: Route, right: Route): boolean {
  const callOf = ({ server_id, tool_name, opaque, path }: Route): string =>
    JSON.stringify([server_id, tool_name, opaque, blur(path), path.match(/\/:\w+/g)]);
  return left === right || callOf(left) === callOf(right);
}

/** A path as a server sees it that ignores case and spare slashes, and decodes before it routes. */
function blur(path: string): string {
  return `${path}/`.toLowerCase().replace(/[/\\]+/g, "/");
}

function fits(pattern: string, path: string): boolean {
  const parts = pattern.split("/");
  const segments = path.split("/");
  return (
    parts.length === segments.length &&
    parts.every((part, index) =>
      part.startsWith(":") ? segments[index] !== "" : part === segments[index],
    )
  );
}

function read(pattern: string, path: string): Pick<Target, "parameters" | "path"> {
  const segments = path.split("/");
  const parameters: [string, string][] = [];
  const written = pattern.split("/").map((part, index) => {
    if (!part.startsWith(":")) return part;
    const value = readSegment(part, segments[index] as string);
    parameters.push([part.slice(1), value]);
    return encodeURIComponent(value);
  });
  return { parameters, path: written.join("/") };
}

function readSegment(parameter: string, segment: string): string {
  const value = decode(segment);
  if (!/(^|[/\\])\.\.?($|[/\\;])|[\0-\x1f\x7f]/.test(value)) return value;
  throw new Refusal(400, "invalid_path", `${parameter} has a dot segment or a control character`);
}

/** Stricter than `URLSearchParams`, which guesses at a bad escape. @throws {Refusal} */
export function parseQuery(query: string): Pairs {
  if (query === "") return [];
  return query
    .replaceAll("+", " ")
    .split("&")
    .filter((pair) => pair !== "")
    .map((pair) => {
      const [name = "", ...value] = pair.split("=");
      return [decode(name), decode(value.join("="))];
    });
}

export function writeQuery(query: Pairs): string {
  return query.map((pair) => pair.map(encodeURIComponent).join("=")).join("&");
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw new Refusal(400, "invalid_encoding", "the URL has an escape that is not UTF-8");
  }
}
