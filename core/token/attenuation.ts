// Chio lets a token declare narrowing steps and never compares them with the token, so a link can
// say "remove_tool" over a scope that still has the tool. Here each step has to show.

import { type Fault, firstFault } from "../fault.ts";
import { canonicalize, isSameJson } from "../json/canonical.ts";
import { cumulativeTerms, isCumulative } from "./cumulative.ts";
import type { Attenuation, Token, ToolGrant } from "./format.ts";
import {
  type FixedConstraints,
  isWithinCost,
  isWithinCount,
  rememberFixedConstraints,
} from "./subset.ts";

type GrantStep = Exclude<Attenuation, { type: "shorten_expiry" }>;

export function declaredStepFault(token: Token): Fault {
  // Most tokens declare no step, and then need none of what is made below.
  if (token.delegation_chain === undefined && token.scope_attenuations === undefined)
    return undefined;
  const fixedConstraints = rememberFixedConstraints();
  const stepFault = (step: Attenuation): Fault => {
    if (step.type === "shorten_expiry") {
      return token.expires_at <= step.new_expires_at
        ? undefined
        : "declared attenuation shorten_expiry does not show in expires_at";
    }
    const showsIn = testFor(step, fixedConstraints);
    return firstFault(token.scope.grants, (grant, index) =>
      overlaps(step.server_id, grant.server_id) &&
      overlaps(step.tool_name, grant.tool_name) &&
      !showsIn(grant)
        ? `declared attenuation ${step.type} does not show in tool grant ${index}`
        : undefined,
    );
  };
  return (
    firstFault(token.delegation_chain, (link) => firstFault(link.attenuations, stepFault)) ??
    firstFault(token.scope_attenuations, stepFault)
  );
}

function overlaps(left: string, right: ToolGrant["tool_name"]): boolean {
  return left === right || left === "*" || right === "*";
}

function testFor(
  step: GrantStep,
  fixedConstraints: FixedConstraints,
): (grant: ToolGrant) => boolean {
  switch (step.type) {
    case "remove_tool":
      return () => false;
    case "remove_operation":
      return (grant) => !grant.operations.includes(step.operation);
    case "add_constraint": {
      const { constraint } = step;
      const written = canonicalize(constraint);
      return isCumulative(constraint)
        ? (grant) => cumulativeTerms(grant).some((terms) => isSameJson(terms, constraint.value))
        : (grant) => fixedConstraints(grant).has(written);
    }
    case "reduce_budget":
      return (grant) => isWithinCount(grant.max_invocations, step.max_invocations);
    case "reduce_cost_per_invocation":
      return (grant) => isWithinCost(grant.max_cost_per_invocation, step.max_cost_per_invocation);
    case "reduce_total_cost":
      return (grant) => isWithinCost(grant.max_total_cost, step.max_total_cost);
  }
}
