// Tries constraints on a call one by one, outside any grant. No verdict rests on this.

import { type Json, LimitError } from "../json/value.ts";
import { DEFAULT_LIMITS } from "../limits.ts";
import { Work } from "../rules/work.ts";
import type { Constraint } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import { ArgumentWalk, type TextFilter } from "./argument-walk.ts";
import type { Rule } from "./constraints/rule.ts";
import { ruleFor } from "./constraints/rule-for.ts";
import type { MatchOptions } from "./match.ts";
import type { Miss } from "./miss.ts";

/** How the call misses each of these decidable constraints, by an argument if there is one to name. */
export function missesOf(
  constraints: readonly Constraint[],
  call: ToolCall,
  options: MatchOptions,
  reads?: TextFilter,
): (Miss | undefined)[] {
  if (constraints.length === 0) return [];
  const rules = constraints.map((constraint) => ruleFor(constraint) as Rule);
  const walk = new ArgumentWalk(options.limits ?? DEFAULT_LIMITS, reads);
  walk.work = new Work();
  for (const rule of rules) rule.prepare(walk);
  try {
    walk.run(call.arguments, options.opaqueArguments?.[`${call.server_id}/${call.tool_name}`]);
  } catch (error) {
    // Without the host that ended most trials early, there can be too many. The misses so far stand.
    if (!(error instanceof LimitError)) throw error;
  }
  return rules.map((rule) => {
    const misses = [rule.chioMiss(walk), rule.addedMiss(walk)];
    return misses.find((miss) => miss?.at !== undefined) ?? misses[0] ?? misses[1];
  });
}

/** Asks the rules themselves, so that what fails here is what a match would deny. */
export function passesAll(constraints: readonly Constraint[], args: Json): boolean {
  const call = { server_id: "", tool_name: "", arguments: args };
  return missesOf(constraints, call, {}).every((miss) => miss === undefined);
}
