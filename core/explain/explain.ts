// Puts an evaluation into words. It decides nothing: each finding is read off the evaluator's result.

import { EVALUATION_STEPS, type EvaluationStep } from "../evaluate.ts";
import { matchesFromRoot } from "../scope/match.ts";
import type { ExaminedToken } from "../token/examined.ts";
import type { Token } from "../token/format.ts";
import type { Evaluated } from "./evaluated.ts";
import { findingsOf, type GrantFinding, type TokenOutcome } from "./findings.ts";
import { hintsFor } from "./hints.ts";
import { explainRejections } from "./rejections.ts";
import { fullPathHint } from "./scope-hints.ts";

export type { GrantFinding };

export interface Check {
  readonly step: EvaluationStep;
  readonly status: "passed" | "failed" | "not_reached";
}

/** What the token says of itself, whether or not it verified. Times are Unix seconds. */
export interface TokenSummary {
  readonly id: string;
  readonly issuer: string;
  readonly subject: string;
  readonly issued_at: number;
  readonly expires_at: number;
  /** The parent's id, if it is delegated. */
  readonly parent_id: string | null;
}

/** Plain JSON, with no signature in it, and no argument's value but an offending path or host. */
export interface Explanation {
  readonly checks: readonly Check[];
  /** The clock's reading, if the evaluation got as far as that. */
  readonly now: number | null;
  readonly token: TokenSummary | null;
  /** Each grant on the call's tool, once the scope step has run. */
  readonly grants: readonly GrantFinding[];
  /** On a deny, the smallest change that gets past the step that failed. It is for the operator. */
  readonly hint: string | null;
  /** What the caller can change in its own call, if that would help. Fit to show to a model. */
  readonly caller_hint: string | null;
}

export function explain(evaluated: Evaluated): Explanation {
  const { evaluation, capability, call, now } = evaluated;
  const failedAt =
    evaluation.verdict === "deny"
      ? EVALUATION_STEPS.indexOf(evaluation.step)
      : Number.POSITIVE_INFINITY;
  const outcomes = outcomesOf(evaluated);
  const grants = call ? outcomes.flatMap((outcome) => findingsOf(outcome, call)) : [];
  const failed = outcomes.find(({ matches }) => matches.length === 0);
  const hints = evaluation.verdict === "deny" ? hintsFor(evaluation, evaluated, failed) : undefined;
  return {
    checks: EVALUATION_STEPS.map((step, index) => ({ step, status: statusOf(index, failedAt) })),
    now: now ?? null,
    token: capability ? summarize(capability.token) : null,
    grants,
    hint: hints?.operator ?? null,
    caller_hint: (hints ? hints.caller : fullPathHint(outcomes)) ?? null,
  };
}

/** Root first. There are none until the scope step has run. */
function outcomesOf({
  evaluation: { match },
  capability,
  call,
  options,
}: Evaluated): TokenOutcome[] {
  if (match === undefined || capability === undefined || call === undefined) return [];
  return matchesFromRoot(match).map(({ matches, rejections }, depth) => {
    const examined = capability.lineage[depth] as ExaminedToken;
    const explained = explainRejections(rejections, call, options);
    return { examined, isAncestor: examined !== capability, matches, rejections: explained };
  });
}

function statusOf(index: number, failedAt: number): Check["status"] {
  if (index === failedAt) return "failed";
  return index < failedAt ? "passed" : "not_reached";
}

function summarize({
  id,
  issuer,
  subject,
  issued_at,
  expires_at,
  delegation_chain,
  parent,
}: Token): TokenSummary {
  const parent_id = parent?.id ?? delegation_chain?.at(-1)?.capability_id ?? null;
  return {
    id,
    issuer,
    subject,
    issued_at: Number(issued_at),
    expires_at: Number(expires_at),
    parent_id,
  };
}
