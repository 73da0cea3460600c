// The aggregate invocation budget: one count shared by all of a token's grants, or by a whole
// family of delegated tokens. The core checks its evidence; only an authority can count.

import { isSha256Hex } from "../crypto/port.ts";
import type { Fault } from "../fault.ts";
import { isSameJson } from "../json/canonical.ts";
import { hasCumulativeConstraint } from "./cumulative.ts";
import type { AggregateMarker, Token } from "./format.ts";
import {
  type BindingFault,
  bindingDigest,
  bindingFault,
  bindsRoot,
  type ValidationContext,
} from "./root-binding.ts";
import { allowsDelegation } from "./subset.ts";

export function hasAggregateMarker(token: Token): boolean {
  return (
    token.attenuation_proof?.normalizedSubsetProof.aggregateBudget !== undefined ||
    (token.delegation_chain?.some((link) => link.aggregate_budget !== undefined) ?? false)
  );
}

export function aggregateMarkerFault(marker: AggregateMarker | undefined): Fault {
  return marker === undefined || isSha256Hex(marker.root_binding_digest)
    ? undefined
    : "aggregate budget root binding digest must be lowercase SHA-256 hex";
}

/** Whether the budget's kind agrees with its binding and with the scope. */
export function aggregateFormFault({ aggregate_invocation_budget: budget, scope }: Token): Fault {
  if (budget === undefined) return undefined;
  if (hasCumulativeConstraint(scope)) {
    return "aggregate invocation and cumulative approval budgets cannot be combined without a joint root binding";
  }
  if (budget.scope === "delegation_family") {
    return budget.root_binding
      ? undefined
      : "delegation-family aggregate budget requires a root binding";
  }
  if (budget.root_binding)
    return "capability-scoped aggregate budget must not carry a root binding";
  return allowsDelegation(scope)
    ? "capability-scoped aggregate budget cannot authorize delegation"
    : undefined;
}

/** Whether the binding, the links and the witness all speak of this one budget. */
export function aggregateEvidenceFault(context: ValidationContext): BindingFault {
  const { token, crypto } = context;
  const budget = token.aggregate_invocation_budget;
  const binding = budget?.root_binding;
  if (budget === undefined || binding === undefined) {
    if (!hasAggregateMarker(token)) return undefined;
    return budget
      ? "capability-scoped aggregate budget carries delegation-family evidence"
      : "capability without a family budget carries aggregate delegation evidence";
  }

  const { max_invocations } = binding.body;
  if (budget.max_invocations !== max_invocations) {
    return "aggregate budget maximum does not match its root binding";
  }
  const fault = bindingFault(context, binding);
  if (fault !== undefined) return fault;

  const marker = { root_binding_digest: bindingDigest(crypto, binding), max_invocations };
  if (token.delegation_chain?.some((link) => !isSameJson(link.aggregate_budget, marker))) {
    return "delegation chain changed or omitted the aggregate budget marker";
  }
  const witness = token.attenuation_proof?.normalizedSubsetProof;
  if (witness && !isSameJson(witness.aggregateBudget, marker)) {
    return "attenuation witness changed or omitted the aggregate budget marker";
  }
  if (token.delegation_chain !== undefined) return undefined;
  return binding.body.root_scope_hash === context.scopeHash() && bindsRoot(context, binding)
    ? undefined
    : "aggregate budget root binding does not match the direct root token";
}
