// The denial of a call that no grant covers.

import { type Denial, deny } from "../denial.ts";
import { describeMiss, type RuleMiss } from "../rules/miss.ts";
import type { ToolCall } from "../tool-call.ts";
import type { GrantRejection } from "./candidate.ts";
import type { ScopeMatch } from "./match.ts";

/** Chio's words, and then what the nearest grant's argument rules would have passed. */
export function outOfScope({ server_id, tool_name }: ToolCall, match: ScopeMatch): Denial {
  const detail = `${tool_name} on server ${server_id} is not in capability scope`;
  const miss = nearestByRules(failedMatch(match).rejections)?.miss.rules?.[0];
  return deny("out_of_scope", miss === undefined ? detail : `${detail}: ${describeMiss(miss)}`);
}

/** In a chain, that of the first token that does not cover the call. */
export function failedMatch(match: ScopeMatch): ScopeMatch {
  return match.parent?.matches.length === 0 ? failedMatch(match.parent) : match;
}

/**
 * The grant with the fewest arguments at fault, and of those the one that they got furthest into.
 * It is unset if some grant's argument rules all hold, since that grant is nearer than any.
 */
export function nearestByRules<T extends GrantRejection>(rejections: readonly T[]): T | undefined {
  let nearest: T | undefined;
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
