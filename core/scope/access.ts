// Resource and prompt grants. They name no server, case counts, and nothing is normalized.

import type { Operation, Scope, Token } from "../token/format.ts";
import { climbs } from "./text/parent-segment.ts";
import { decodeTwice } from "./text/percent-decode.ts";

/** Reading or subscribing to the resource with this URI, or getting the prompt with this name. */
export interface Access {
  readonly operation: Extract<Operation, "read" | "subscribe" | "get">;
  readonly name: string;
}

/** Whether the token covers it, and so does each that it carries, by a grant that has `delegate`. */
export function coversAccess(token: Pick<Token, "scope" | "parent">, access: Access): boolean {
  const { name } = access;
  const ofEachToken = [patternsIn(token.scope, access, access.operation)];
  for (let above = token.parent; above !== undefined; above = above.parent)
    ofEachToken.push(patternsIn(above.scope, access, "delegate"));

  const inexact = ofEachToken.filter((patterns) => !patterns.includes(name));
  if (inexact.length === 0) return true;
  const isUnder = (pattern: string): boolean =>
    pattern.endsWith("*") && name.startsWith(pattern.slice(0, -1));
  // Decoding a long name is slow, so it is done once for the whole chain.
  return inexact.every((patterns) => patterns.some(isUnder)) && !mayLeave(name);
}

function patternsIn(scope: Scope, { operation }: Access, also: Operation): string[] {
  const needed = [operation, also];
  return operation === "get"
    ? patternsFor(needed, scope.prompt_grants, (grant) => grant.prompt_name)
    : patternsFor(needed, scope.resource_grants, (grant) => grant.uri_pattern);
}

function patternsFor<Grant extends { readonly operations: readonly Operation[] }>(
  needed: readonly Operation[],
  grants: readonly Grant[] = [],
  patternOf: (grant: Grant) => string,
): string[] {
  return grants
    .filter(({ operations }) => needed.every((each) => operations.includes(each)))
    .map(patternOf);
}

/** Stricter than Chio. A URL's reader takes a backslash for a slash, and drops tabs and newlines. */
function mayLeave(name: string): boolean {
  return climbs(name) || /[\\\0-\x1f]/.test(decodeTwice(name));
}
