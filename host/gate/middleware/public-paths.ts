// The option `public`: the requests that an application serves with no token.

import { InputError, quoteName } from "#core";
import { decodeEscapes } from "../http/query.ts";
import { DOTS_OR_CONTROL, lenientSegments } from "../http/routes.ts";

/** A path that needs a token, by one method or by all. */
export interface CheckedPath {
  readonly method?: string;
  readonly path: string;
}

/** @throws {RequestError} for a broken escape. */
export type IsPublic = (method: string, path: string) => boolean;

export const PUBLIC_ENTRY = /^([A-Z]+ )?(?=\/)(\/[\w.~@-][\w.~@:-]*)*(\/\*?)?$/;

/** @throws {InputError} for an entry through which a checked path could be reached. */
export function readPublicPaths(
  entries: readonly string[],
  checked: readonly CheckedPath[],
): IsPublic {
  const tests = entries.map((entry): IsPublic => {
    const [given, named] = entry.split(" ").reverse() as [string, string?];
    const covers = given.endsWith("/*")
      ? folderTest(entry, given.slice(0, -2), checked)
      : pathTest(given, named, checked);
    return (method, path) =>
      (named === undefined || named === method || named === answeredAs(method)) &&
      covers(method, path);
  });
  return (method, path) => tests.some((covers) => covers(method, path));
}

/** Every framework gives a `HEAD` to the handler of `GET`. */
function answeredAs(method: string): string {
  return method === "HEAD" ? "GET" : method;
}

/** It wins over a route for its own method, but `/notes/help` must not open `DELETE /notes/:id`. */
function pathTest(own: string, named = "GET", checked: readonly CheckedPath[]): IsPublic {
  const segments = lenientSegments(own);
  const closed = checked
    .filter(({ path }) => fits(lenientSegments(path), segments))
    .map(({ method }) => method && answeredAs(method))
    .filter((method) => method !== answeredAs(named));
  return (method, path) =>
    path === own && !closed.includes(undefined) && !closed.includes(answeredAs(method));
}

/** A file that is not there falls through to the next handler, so no route may lie in the folder. */
function folderTest(entry: string, folder: string, checked: readonly CheckedPath[]): IsPublic {
  const segments = lenientSegments(folder);
  const inside = checked.find(({ path }) =>
    fits(lenientSegments(path).slice(0, segments.length), segments),
  );
  if (inside)
    throw new InputError(
      `the public ${quoteName(entry)} could reach ${quoteName(inside.path)}, which needs a token; list its paths one by one`,
    );
  return (_, path) =>
    (path === folder || path.startsWith(`${folder}/`)) &&
    !DOTS_OR_CONTROL.test(decodeEscapes(path));
}

function fits(parts: readonly string[], segments: readonly string[]): boolean {
  return (
    parts.length === segments.length &&
    parts.every((part, index) => part.startsWith(":") || part === segments[index])
  );
}
