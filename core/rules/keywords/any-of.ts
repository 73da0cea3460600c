// `any_of`.

import { list } from "../../json/shape.ts";
import type { Check, Source } from "../check.ts";
import { listed, miss, type RuleMiss } from "../miss.ts";
import { STEPS_FOR_A_MISS, STEPS_TO_APPLY } from "../work.ts";

export function anyOf(source: Source): Check {
  const rules = source.read("any_of", list(source.rule));
  return (value, work) => {
    const misses: RuleMiss[] = [];
    for (const { check } of rules) {
      work.spend(STEPS_TO_APPLY);
      const found = check(value, work);
      if (found === undefined) return undefined;
      work.spend(STEPS_FOR_A_MISS);
      misses.push(found);
    }
    work.spend(STEPS_FOR_A_MISS);
    return misses.find(({ isAbsent }) => isAbsent) ?? nearestOf(misses);
  };
}

/** The rule that the value got furthest into, or else all of them. */
function nearestOf(misses: readonly RuleMiss[]): RuleMiss {
  const all = miss("any_of", () => `${listed(misses.map(({ demand }) => demand()))} (any_of)`);
  return misses.reduce((nearest, each) => (each.progress > nearest.progress ? each : nearest), all);
}
