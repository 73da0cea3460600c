// The denial of a call that no grant covers.

import { type Denial, deny } from "../denial.ts";
import { describeMiss, type RuleMiss } from "../rules/miss.ts";
import type { ToolCall } from "../tool-call.ts";
import type { GrantRejection } from "./candidate.ts";
import type { ScopeMatch } from "./match.ts";

/** Chio's words, and then what the nearest grant's argument rules would have passed. */
export function outOfScope({ server_id, tool_name }: ToolCall, match: ScopeMatch): Denial {
  const detail = `${tool_name} on server ${server_id} is not in capability scope`;
  const [demand] = nearestDemands(failedMatch(match).rejections, 1);
  return deny("out_of_scope", demand === undefined ? detail : `${detail}: ${demand}`);
}

const MOST_ALTERNATIVES = 4;

/**
 * What the nearest grant asks of each argument at fault. If that is one argument, other grants that
 * are as near on it are offered too, or the limit of a grant that runs would pass for the only one.
 */
export function nearestDemands(
  rejections: readonly GrantRejection[],
  most = Number.POSITIVE_INFINITY,
): string[] {
  const nearest = nearestByRules(rejections)?.miss.rules ?? [];
  const [only] = nearest;
  if (only === undefined || nearest.length > 1 || rejections.length === 1)
    return nearest.slice(0, most).map(describeMiss);
  const alike = rejections
    .filter(
      ({ miss: { rules = [] } }) =>
        rules.length === 1 && !isNearer(nearest, rules) && isSamePlace(rules[0] as RuleMiss, only),
    )
    .sort((left, right) => Number(left.miss.asks) - Number(right.miss.asks))
    .slice(0, MOST_ALTERNATIVES)
    .map(({ miss: { rules = [], asks } }) => ({ asks, demand: (rules[0] as RuleMiss).demand() }));
  const distinct = alike.filter(
    ({ demand }, at) => alike.findIndex((each) => each.demand === demand) === at,
  );
  const words = distinct.map(({ asks, demand }, at) => {
    if (at === 0) return demand;
    return asks && !distinct[0]?.asks
      ? `, or with a person's approval be ${demand}`
      : `, or ${demand}`;
  });
  return [describeMiss({ ...only, demand: () => words.join("") })];
}

function isSamePlace({ path }: RuleMiss, other: RuleMiss): boolean {
  return path.length === other.path.length && path.every((name, at) => name === other.path[at]);
}

/** In a chain, that of the first token that does not cover the call. */
export function failedMatch(match: ScopeMatch): ScopeMatch {
  return match.parent?.matches.length === 0 ? failedMatch(match.parent) : match;
}

/**
 * The grant with the fewest arguments at fault, and of those the one that they got furthest into.
 * It is unset if some grant's argument rules all hold, since that grant is nearer than any.
 */
function nearestByRules(rejections: readonly GrantRejection[]): GrantRejection | undefined {
  let nearest: GrantRejection | undefined;
  for (const each of rejections) {
    const { cause, rules } = each.miss;
    if (cause === "zero_invocations") continue;
    if (rules === undefined) return undefined;
    if (nearest === undefined || isNearer(rules, nearest.miss.rules ?? [])) nearest = each;
  }
  return nearest;
}

function isNearer(left: readonly RuleMiss[], right: readonly RuleMiss[]): boolean {
  const progress = (misses: readonly RuleMiss[]): number =>
    misses.reduce((sum, each) => sum + each.progress, 0);
  return (left.length - right.length || progress(right) - progress(left)) < 0;
}
