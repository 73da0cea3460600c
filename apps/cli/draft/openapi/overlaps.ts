// An operation that is not granted must not have its requests pass as another's. With only
// `/files/:name` for a route, `/files/export` would.

import { LimitError } from "#core";
import type { Operation } from "./operations.ts";
import { covers, isRoutable, isWord, overlap, routeKey, type Segment, VALUE } from "./segments.ts";

/** How the requests of `closed` are kept from the route of `served`. */
export interface Guard {
  readonly closed: Operation;
  readonly served: Operation;
  /** By position, the segments of `closed` that the other has a parameter for. */
  readonly narrower: ReadonlyMap<number, Segment>;
  /** Whether a route can have them all. If not, the parameter needs a rule. */
  readonly hasRoute: boolean;
}

interface Branch {
  readonly next: Map<string, Branch>;
  readonly operations: Operation[];
}

/** Each operation of one list may overlap each of the other. No policy holds this many routes. */
const MOST_GUARDS = 50_000;

/** @throws {LimitError} */
export function guardsFor(served: readonly Operation[], closed: readonly Operation[]): Guard[] {
  const tree = treeOf(served);
  const guards: Guard[] = [];
  for (const operation of closed)
    for (const other of candidatesFor(operation, tree)) {
      const guard = guardOf(operation, other);
      if (guard && guards.push(guard) > MOST_GUARDS)
        throw new LimitError(`their paths overlap others in more than ${MOST_GUARDS} ways`);
    }
  return guards;
}

function guardOf(closed: Operation, served: Operation): Guard | undefined {
  const narrower = new Map<number, Segment>();
  for (const [at, segment] of closed.segments.entries()) {
    const other = served.segments[at] as Segment;
    if (!overlap(segment, other)) return undefined;
    if (!covers(segment, other)) narrower.set(at, segment);
  }
  // OpenAPI gives a request to the more concrete path.
  if (narrower.size === 0) return undefined;
  const hasRoute = [...narrower.values()].every((each) => isWord(each) && isRoutable(each));
  return { closed, served, narrower, hasRoute };
}

/** By method and then by segment, so that not every pair of operations is compared. */
function treeOf(operations: readonly Operation[]): Branch {
  const root: Branch = { next: new Map(), operations: [] };
  for (const operation of operations) {
    let branch = root;
    for (const key of [operation.method, ...operation.segments.map(routeKey)]) {
      if (!branch.next.has(key)) branch.next.set(key, { next: new Map(), operations: [] });
      branch = branch.next.get(key) as Branch;
    }
    branch.operations.push(operation);
  }
  return root;
}

function candidatesFor({ method, segments }: Operation, tree: Branch): Operation[] {
  const below = ({ next }: Branch, keys: readonly string[]): Branch[] =>
    keys.flatMap((key) => next.get(key) ?? []);
  // Most servers answer a HEAD with the handler of a GET.
  let branches = below(tree, method === "GET" ? ["GET", "HEAD"] : [method]);
  for (const segment of segments)
    branches = branches.flatMap((branch) =>
      isWord(segment) ? below(branch, [routeKey(segment), VALUE]) : [...branch.next.values()],
    );
  return branches.flatMap(({ operations }) => operations);
}
