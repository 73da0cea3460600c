// Which argument to blame. A match stops at any string that fails, but a plain path or URL that
// fails says more than text that was only taken for one.

import { LimitError } from "../json/value.ts";
import { DEFAULT_LIMITS } from "../limits.ts";
import type { GrantRejection, MatchOptions } from "../scope/match.ts";
import type { Argument, Miss, Rule } from "../scope/rule.ts";
import { ruleFor } from "../scope/rules.ts";
import { Survey, type TextFilter } from "../scope/survey.ts";
import type { Constraint } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import { describeOffender, isLikely, type Offender, readingOf } from "./offender.ts";

export interface Blame extends GrantRejection {
  readonly offender: Offender | undefined;
}

export function blamesFor(
  rejections: readonly GrantRejection[],
  call: ToolCall,
  options: MatchOptions,
): Blame[] {
  // Many grants trip on one argument, and it may be long.
  const offenders = new Map<Argument, Offender>();
  const blame = (rejection: GrantRejection, miss: Miss): Blame => {
    const { constraint } = rejection;
    if (miss.at === undefined) return { ...rejection, miss, offender: undefined };
    const offender =
      offenders.get(miss.at) ?? describeOffender(miss.at, constraint && readingOf(constraint));
    offenders.set(miss.at, offender);
    return { ...rejection, miss, offender };
  };

  const blames = new Map(rejections.map((each) => [each.grantIndex, blame(each, each.miss)]));
  for (const reading of ["path", "host"] as const) {
    const guesses = [...blames.values()].filter(
      ({ offender, constraint }) =>
        offender?.isGuess && constraint && readingOf(constraint) === reading,
    );
    const constraints = guesses.map(({ constraint }) => constraint as Constraint);
    const misses = missesOf(constraints, call, options, (text, role) =>
      isLikely(reading, text, role),
    );
    guesses.forEach((guess, index) => {
      const miss = misses[index];
      if (miss?.at !== undefined) blames.set(guess.grantIndex, blame(guess, miss));
    });
  }
  return [...blames.values()];
}

/** How the call misses each of these decidable constraints, by an argument if there is one to name. */
export function missesOf(
  constraints: readonly Constraint[],
  call: ToolCall,
  options: MatchOptions,
  reads?: TextFilter,
): (Miss | undefined)[] {
  if (constraints.length === 0) return [];
  const rules = constraints.map((constraint) => ruleFor(constraint) as Rule);
  const survey = new Survey(options.limits ?? DEFAULT_LIMITS, reads);
  for (const rule of rules) rule.ask(survey);
  try {
    survey.walk(call.arguments, options.opaqueArguments?.[`${call.server_id}/${call.tool_name}`]);
  } catch (error) {
    // Without the host that ended most trials early, there can be too many. The misses so far stand.
    if (!(error instanceof LimitError)) throw error;
  }
  return rules.map((rule) => {
    const misses = [rule.chioMiss(survey), rule.addedMiss(survey)];
    return misses.find((miss) => miss?.at !== undefined) ?? misses[0] ?? misses[1];
  });
}
