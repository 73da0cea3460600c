// A token travels in a header, and servers limit those. People write an entry for each tool or each
// repository, so grants that say the same thing are joined where that makes no difference to a call.

import {
  type ArgumentMap,
  canonicalize,
  hasLimits,
  isPlainObject,
  type Scope,
  type ToolGrant,
  toolsOf,
} from "#core";
import { groupBy } from "./group-by.ts";
import { listOf } from "./rules.ts";

/** With the rest of a token, and as base64url, this is a header of about 4 KB. */
const MOST_LEFT_AS_WRITTEN = 2400;

/** A small scope stays as it is, so that each grant is its entry. */
export function withGrantsJoined(scope: Scope): Scope {
  const { grants } = scope;
  if (grants === undefined || canonicalize(scope).length <= MOST_LEFT_AS_WRITTEN) return scope;
  // With constraints, the order of a server's grants can decide whether a call is held.
  const ordered = new Set(grants.filter((each) => each.constraints).map((each) => each.server_id));
  // Each grant with a limit has a count of its own.
  const isJoinable = (grant: ToolGrant): boolean =>
    !ordered.has(grant.server_id) && !hasLimits(grant);

  let joined = join(grants, isJoinable, BY_TOOLS);
  for (const name of listedValueNames(joined)) joined = join(joined, isJoinable, byValuesOf(name));
  return { ...scope, grants: join(joined, isJoinable, BY_TOOLS) };
}

/** The one list in which two grants may differ. */
interface Axis {
  /** `undefined` if the grant has no such list. */
  read(grant: ToolGrant): readonly unknown[] | undefined;
  write(grant: ToolGrant, items: readonly unknown[]): ToolGrant;
}

const BY_TOOLS: Axis = {
  read: (grant) => (grant.tool_name === "*" ? undefined : toolsOf(grant)),
  write: (grant, names) => ({ ...grant, tool_name: names as readonly string[] }),
};

function byValuesOf(name: string): Axis {
  return {
    read: ({ arguments: map = {} }) => (listsValues(map, name) ? listOf(map[name]) : undefined),
    write: (grant, values) => ({
      ...grant,
      arguments: { ...grant.arguments, [name]: values } as ArgumentMap,
    }),
  };
}

/** Under `"*"`, a joined list would pass a mix of values that neither grant passes. */
function listsValues(map: ArgumentMap, name: string): boolean {
  return name !== "*" && Object.hasOwn(map, name) && !isPlainObject(map[name]);
}

/** Each name takes a pass over the grants, so only the commonest few are tried. */
function listedValueNames(grants: readonly ToolGrant[]): string[] {
  const counts = new Map<string, number>();
  for (const { arguments: map = {} } of grants)
    for (const name of Object.keys(map).filter((each) => listsValues(map, each)))
      counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts]
    .sort(([, left], [, right]) => right - left)
    .slice(0, 8)
    .map(([name]) => name);
}

/** A joined grant stands where the first of its parts stood. */
function join(
  grants: readonly ToolGrant[],
  isJoinable: (grant: ToolGrant) => boolean,
  axis: Axis,
): ToolGrant[] {
  const groups = groupBy(grants, (grant, index) =>
    isJoinable(grant) && axis.read(grant) ? canonicalize(axis.write(grant, [])) : index,
  );
  return [...groups.values()].map((group) =>
    group.length === 1
      ? group[0]
      : axis.write(group[0], [...new Set(group.flatMap((grant) => axis.read(grant) ?? []))]),
  );
}
