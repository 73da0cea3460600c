// The one evaluator, and Chio's names for it. None of these throws.

import type { BudgetAdmission } from "./budget-registry.ts";
import type { CryptoFloor } from "./crypto/floor.ts";
import { quoteKey } from "./crypto/keys.ts";
import { type Denial, deny, denyThrown, subcodeOf, withSubcode } from "./denial.ts";
import { firstFault } from "./fault.ts";
import { type Guard, type GuardContext, runGuard } from "./guard.ts";
import { deepFreeze } from "./json/value.ts";
import {
  type Ancestor,
  ancestorsOf,
  descendantsOf,
  NO_RELATIVES,
  type Relative,
  rootGrantIndex,
} from "./lineage.ts";
import type { OpaqueArguments, ScopeMatch } from "./scope/match.ts";
import { outOfScope } from "./scope/out-of-scope.ts";
import type { ExaminedToken } from "./token/examined.ts";
import { Verdict } from "./verdict.ts";
import type { Evidence, Policy, Step, VerifyInput } from "./verify/context.ts";
import { refuseProof } from "./verify/delegation.ts";
import {
  admit,
  FULL_STEPS,
  ROOTLESS_STEPS,
  type Verification,
  type Verified,
  type VerifiedCapability,
  verifyBy,
} from "./verify/pipeline.ts";

export interface EvaluateInput extends VerifyInput {
  readonly request: GuardContext["request"];
  readonly guards?: readonly Guard[];
  /** Passed to the guards; the core does not read it. */
  readonly sessionFilesystemRoots?: readonly string[];
  readonly opaqueArguments?: OpaqueArguments;
}

export const EVALUATION_STEPS = ["verify", "subject", "scope", "guards", "admission"] as const;
export type EvaluationStep = (typeof EVALUATION_STEPS)[number];

export interface AllowEvaluation {
  readonly verdict: typeof Verdict.Allow;
  readonly matched_grant_index: number;
  readonly verified: VerifiedCapability;
  /** Whether the token was delegated in Chio's way, and so claims a share of its parent. */
  readonly delegated: boolean;
  /** Whether any of the token's grants has `delegate`. */
  readonly delegable: boolean;
  /** The tokens before the one that `verified` describes, root first. */
  readonly ancestors: readonly Ancestor[];
  /** The tokens that holders delegated after it. The last is the presented one. */
  readonly descendants: readonly Relative[];
  readonly match: ScopeMatch;
}

export interface DenyEvaluation extends Denial {
  readonly verdict: typeof Verdict.Deny;
  readonly step: EvaluationStep;
  /** Set once the scope has matched. */
  readonly matched_grant_index?: number | undefined;
  /** Set once verification has passed. */
  readonly verified?: VerifiedCapability | undefined;
  /** Empty, like `descendants`, until verification has passed. */
  readonly ancestors: readonly Ancestor[];
  readonly descendants: readonly Relative[];
  /** Set once the scope step has run: how each grant on the tool fared. */
  readonly match?: ScopeMatch | undefined;
}

/** There is no third case: the core never says `pending_approval`. */
export type Evaluation = AllowEvaluation | DenyEvaluation;

const ADMIT_ALL: BudgetAdmission = { verifyChildAdmission: () => undefined };

/** Classical signatures, no attenuation proofs, and sibling shares not counted. */
export function evaluate(input: EvaluateInput): Evaluation {
  return evaluateWithCryptoFloor(input, "allow_classical");
}

export function evaluateWithCryptoFloor(
  input: EvaluateInput,
  cryptoFloor: CryptoFloor,
): Evaluation {
  return evaluateWithCryptoFloorAndBudgets(input, cryptoFloor, ADMIT_ALL);
}

export function evaluateWithCryptoFloorAndBudgets(
  input: EvaluateInput,
  cryptoFloor: CryptoFloor,
  budgets: BudgetAdmission,
): Evaluation {
  const steps: readonly Step[] = [refuseProof, ...ROOTLESS_STEPS];
  return decide(verifyBy(steps, input, { cryptoFloor }), input, budgets);
}

/** Also takes attenuation proofs, trust roots and a peer's features. */
export function evaluateWithFullFloor(input: EvaluateInput, policy: Policy = {}): Evaluation {
  return evaluateWithFullFloorAndRoot(input, policy, {});
}

/** `evaluateWithFullFloor` with the token's root or parent. */
export function evaluateWithFullFloorAndRoot(
  input: EvaluateInput,
  policy: Policy,
  evidence: Evidence,
): Evaluation {
  return decide(verifyBy(FULL_STEPS, input, policy, evidence), input, policy?.budgets);
}

/** Steps two to five, on the outcome of the first. */
function decide(
  verification: Verification,
  input: EvaluateInput,
  budgets: BudgetAdmission | undefined,
): Evaluation {
  if (!verification.ok) return denyAt("verify", verification);
  const { capability, verified } = verification;
  const unsupported = refuseStatefulFeatures(capability);
  if (unsupported !== undefined) return denyAt("verify", unsupported, verification);

  let step: EvaluationStep = "subject";
  let match: ScopeMatch | undefined;
  let index: number | undefined;
  let ancestors: readonly Ancestor[];
  try {
    const { request, guards } = input;
    const mismatch = subjectDenial(request.agent_id, capability);
    if (mismatch !== undefined) return denyAt(step, mismatch, verification);

    step = "scope";
    match = capability.matcher.match(request, input);
    const undecidable = match.refusal ?? inheritedRefusal(verification, input);
    index = rootGrantIndex(match);
    if (undecidable !== undefined)
      return denyAt(step, deny("constraint_unsupported", undecidable), verification, match);
    if (index === undefined) return denyAt(step, outOfScope(request, match), verification, match);
    ancestors = ancestorsOf(verification, request, input);

    step = "guards";
    const objection = guards && runGuards(guards, guardContext(input, verified, index));
    if (objection !== undefined) return denyAt(step, objection, verification, match, index);
  } catch (error) {
    return denyAt(step, denyThrown(error, "call"), verification, match, index);
  }

  const denial = admit(capability.token, budgets);
  if (denial !== undefined) return denyAt("admission", denial, verification, match, index);
  return allowWith(verification, ancestors, match, index);
}

export function subjectDenial(agent: string, { token }: ExaminedToken): Denial | undefined {
  if (agent === token.subject) return undefined;
  const detail = `${quoteKey(String(agent))} does not match capability subject ${token.subject}`;
  return deny("subject_mismatch", detail);
}

/**
 * An ancestor's grant that the child left behind may have stopped this very call. A proof shows the
 * scope of the token before it, whether or not that token was presented.
 */
function inheritedRefusal(
  { capability, parent }: Verified,
  input: EvaluateInput,
): ScopeMatch["refusal"] {
  return (
    parent?.matcher.refusalOf(input.request, input) ??
    (parent ?? capability).provenParentMatcher()?.refusalOf(input.request, input)
  );
}

/** These verify, but enforcing them takes a counter that the core does not have. */
function refuseStatefulFeatures(capability: ExaminedToken): Denial | undefined {
  if (capability.usesAggregateBudget)
    return deny("feature_unsupported", "aggregate invocation enforcement");
  return capability.usesCumulativeApproval
    ? deny("feature_unsupported", "cumulative approval enforcement")
    : undefined;
}

function runGuards(guards: readonly Guard[], context: GuardContext): Denial | undefined {
  // A `Set`, say, would otherwise pass for an empty list.
  if (!Array.isArray(guards)) throw new TypeError("guards must be an array");
  return firstFault(guards, (guard) => runGuard(guard, context));
}

function guardContext(
  input: EvaluateInput,
  verified: VerifiedCapability,
  index: number,
): GuardContext {
  return Object.freeze({
    request: input.request,
    // The token may be cached, and a guard must not be able to widen it for later calls.
    scope: deepFreeze(verified.scope),
    agent_id: input.request.agent_id,
    server_id: input.request.server_id,
    session_filesystem_roots: input.sessionFilesystemRoots,
    matched_grant_index: index,
  });
}

export function allowWith(
  { verified, capability }: Verified,
  ancestors: readonly Ancestor[],
  match: ScopeMatch,
  matched_grant_index: number,
): AllowEvaluation {
  return {
    verdict: Verdict.Allow,
    matched_grant_index,
    verified,
    delegated: ancestors.length > 0,
    delegable: capability.isDelegable,
    ancestors,
    descendants: descendantsOf(capability, match),
    match,
  };
}

export function denyAt(
  step: EvaluationStep,
  denial: Denial,
  verification?: Verified,
  match?: ScopeMatch,
  matched_grant_index?: number,
): DenyEvaluation {
  const covering = matched_grant_index === undefined ? undefined : match;
  const evaluation: DenyEvaluation = {
    verdict: Verdict.Deny,
    code: denial.code,
    reason: denial.reason,
    step,
    matched_grant_index,
    verified: verification?.verified,
    ancestors: verification ? ancestorsOf(verification) : NO_RELATIVES,
    descendants: verification ? descendantsOf(verification.capability, covering) : NO_RELATIVES,
    match,
  };
  return withSubcode(evaluation, subcodeOf(denial));
}
