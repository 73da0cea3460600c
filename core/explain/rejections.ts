// Which argument to name for each rejected grant. A match stops at any string that fails, but a
// plain path or URL that fails says more than text that was only taken for one.

import type { GrantRejection } from "../scope/candidate.ts";
import type { MatchOptions } from "../scope/match.ts";
import type { Argument, Miss } from "../scope/miss.ts";
import { missesOf } from "../scope/try-constraints.ts";
import type { Constraint } from "../token/format.ts";
import type { ToolCall } from "../tool-call.ts";
import {
  type ArgumentDescription,
  describeArgument,
  isLikely,
  readingOf,
} from "./describe-argument.ts";

export interface ExplainedRejection extends GrantRejection {
  /** The argument at fault, when it is one in particular. */
  readonly argument: ArgumentDescription | undefined;
}

export function explainRejections(
  rejections: readonly GrantRejection[],
  call: ToolCall,
  options: MatchOptions,
): ExplainedRejection[] {
  // Many grants trip on one argument, and it may be long.
  const descriptions = new Map<Argument, ArgumentDescription>();
  const withArgument = (rejection: GrantRejection, miss: Miss): ExplainedRejection => {
    const { constraint } = rejection;
    if (miss.at === undefined) return { ...rejection, miss, argument: undefined };
    const argument =
      descriptions.get(miss.at) ?? describeArgument(miss.at, constraint && readingOf(constraint));
    descriptions.set(miss.at, argument);
    return { ...rejection, miss, argument };
  };

  const byGrant = new Map(
    rejections.map((each) => [each.grantIndex, withArgument(each, each.miss)]),
  );
  for (const reading of ["path", "host"] as const) {
    const guesses = [...byGrant.values()].filter(
      ({ argument, constraint }) =>
        argument?.isGuess && constraint && readingOf(constraint) === reading,
    );
    const constraints = guesses.map(({ constraint }) => constraint as Constraint);
    const misses = missesOf(constraints, call, options, (text, role) =>
      isLikely(reading, text, role),
    );
    guesses.forEach((guess, index) => {
      const miss = misses[index];
      if (miss?.at !== undefined) byGrant.set(guess.grantIndex, withArgument(guess, miss));
    });
  }
  return [...byGrant.values()];
}
