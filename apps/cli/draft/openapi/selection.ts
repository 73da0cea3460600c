// Which operations the user chose, and which of those the gate can serve.

import { LimitError, quoteName } from "#core";
import { groupBy } from "../../../../host/issuing/index.ts";
import { Misuse } from "../../exit.ts";
import { type ApiDocument, Unservable } from "./document.ts";
import type { Served } from "./endpoint.ts";
import type { Operation } from "./operations.ts";
import { requestOf } from "./request.ts";
import { routeKeyOf, templateKey } from "./segments.ts";

export interface Choice {
  readonly tags: readonly string[];
  readonly paths: readonly string[];
}

export interface Selection {
  readonly served: readonly Served[];
  /** Those that were chosen and cannot be served. */
  readonly leftOut: readonly { readonly operation: Operation; readonly why: string }[];
  /** All that are not served. */
  readonly closed: readonly Operation[];
}

/** References can stand for far more than they take to write. No policy holds this many. */
const MOST_ARGUMENTS = 250_000;

/** An operation with any of the tags, or under any of the paths. @throws {Misuse} */
export function chosenAmong(all: readonly Operation[], { tags, paths }: Choice): Operation[] {
  const hasTag = (tag: string) => (each: Operation) => each.tags.includes(tag);
  const isUnder = (start: string) => {
    const folder = `/${start}/`.replace(/\/+/g, "/");
    return ({ path, fullPath }: Operation) =>
      [path, fullPath].some((each) => `${each}/`.startsWith(folder));
  };
  const tests = [
    ...tags.map((tag) => [`has the tag ${quoteName(tag)}`, hasTag(tag)] as const),
    ...paths.map((path) => [`is under ${quoteName(path)}`, isUnder(path)] as const),
  ];
  for (const [what, test] of tests)
    if (!all.some(test)) throw new Misuse(`no operation ${what}; ${howToChoose(all)}`);
  return all.filter((each) => tests.length === 0 || tests.some(([, test]) => test(each)));
}

/** The largest tags, or the starts of the paths if tags do not divide the operations. */
export function howToChoose(operations: readonly Operation[]): string {
  const tags = operations.flatMap((each) => each.tags);
  const hasTags = new Set(tags).size > 1;
  const startsAt = (depth: number): string[] =>
    operations.map(({ path }) => path.split("/", depth + 1).join("/"));
  const starts = (): string[] =>
    [1, 2, 3].map(startsAt).find((each) => new Set(each).size > 1) ?? startsAt(4);
  const groups = [...groupBy(hasTags ? tags : starts(), (each) => each)];
  const largest = groups.toSorted(([, one], [, other]) => other.length - one.length).slice(0, 12);
  const shown = largest.map(([name, { length }]) => `${quoteName(name)} (${length})`).join(", ");
  const more = groups.length > largest.length ? ` and ${groups.length - largest.length} more` : "";
  return `choose operations with --tag or --path. The ${hasTags ? "tags" : "paths"} are ${shown}${more}`;
}

/** @throws {LimitError} */
export function select(
  document: ApiDocument,
  all: readonly Operation[],
  chosen: readonly Operation[],
): Selection {
  const leftOut: Selection["leftOut"][number][] = [];
  let room = MOST_ARGUMENTS;
  let served: Served[] = chosen.flatMap((operation) => {
    try {
      const request = requestOf(document, operation);
      room -= request.query.length + request.body.length + request.refused.length;
      if (room < 0) throw new LimitError(`they have more than ${MOST_ARGUMENTS} arguments`);
      return { operation, request };
    } catch (error) {
      if (!(error instanceof Unservable)) throw error;
      leftOut.push({ operation, why: error.message });
      return [];
    }
  });
  const leaveOut = (why: string, test: (each: Served) => boolean): void => {
    for (const { operation } of served.filter(test)) leftOut.push({ operation, why });
    served = served.filter((each) => !test(each));
  };
  const closed = (): Operation[] => {
    const own = new Set(served.map(({ operation }) => operation));
    return all.filter((operation) => !own.has(operation));
  };

  const routeOf = ({ operation }: Served): string =>
    routeKeyOf(operation.method, operation.segments);
  const checked = new Set(served.filter(({ request }) => !request.isUpload).map(routeOf));
  leaveOut(
    "it is an upload, and its route would pass unread bodies to another operation",
    (each) => each.request.isUpload && checked.has(routeOf(each)),
  );
  const shut = new Set(closed().map(requestsKey));
  leaveOut("its requests could be those of another operation, which is not served", (each) =>
    shut.has(requestsKey(each.operation)),
  );
  return { served, leftOut, closed: closed() };
}

/** It is the same for operations that a server may not tell apart. */
function requestsKey({ method, segments }: Operation): string {
  return JSON.stringify([method, segments.map(templateKey)]);
}
