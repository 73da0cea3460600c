// The evaluator's steps for a request that calls no tool. This never throws.

import type { Denial } from "./denial.ts";
import { allowWith, denyAt, type Evaluation, subjectDenial } from "./evaluate.ts";
import { ancestorsOf } from "./lineage.ts";
import { type Access, coversAccess } from "./scope/access.ts";
import type { ScopeMatch } from "./scope/match.ts";
import type { Evidence, Policy, VerifyInput } from "./verify/context.ts";
import { admit, FULL_STEPS, verifyBy } from "./verify/pipeline.ts";

export interface AccessInput extends VerifyInput {
  readonly agent_id: string;
  /** All must be covered. With none, a valid token is enough. */
  readonly accesses: readonly Access[];
}

const NO_TOOL_GRANT = -1;
const NO_MATCH: ScopeMatch = { matches: [], rejections: [], refusal: undefined };

export function evaluateAccess(input: AccessInput, policy: Policy, evidence: Evidence): Evaluation {
  const verification = verifyBy(FULL_STEPS, input, policy, evidence);
  if (!verification.ok) return denyAt("verify", verification);
  const { capability } = verification;

  const mismatch = subjectDenial(input.agent_id, capability);
  if (mismatch !== undefined) return denyAt("subject", mismatch, verification);

  const uncovered = input.accesses.find((access) => !coversAccess(capability.token, access));
  if (uncovered !== undefined) return denyAt("scope", outOfScope(uncovered), verification);

  const denial = admit(capability.token, policy.budgets);
  if (denial !== undefined) return denyAt("admission", denial, verification);
  return allowWith(verification, ancestorsOf(verification), NO_MATCH, NO_TOOL_GRANT);
}

/** Without the URI, which may hold a secret as an argument may. */
function outOfScope({ operation }: Access): Denial {
  const kind = operation === "get" ? "prompt" : "resource";
  return { code: "out_of_scope", reason: `requested ${kind} is not in capability scope` };
}
