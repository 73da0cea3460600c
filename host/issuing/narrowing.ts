// Fitting a child's scope to its parent's in Chio's schema, and saying where it does not fit.

import {
  type Constraint,
  type Coverage,
  canonicalize,
  coverageOf,
  cumulativeTerms,
  delegates,
  InputError,
  isCumulative,
  namesTool,
  quoteName,
  type Scope,
  type ToolGrant,
  widerField,
} from "#core";

/** A root binding is the parent's to give, so a child's threshold takes that of the same budget. */
export function withInheritedBindings(child: Scope, parent: Scope): Scope {
  const inherit = (constraint: Constraint, grant: ToolGrant): Constraint => {
    if (!isCumulative(constraint) || constraint.value.cumulative_approval_root_binding)
      return constraint;
    const source = parentsOf(grant, parent)
      .filter(delegates)
      .flatMap(cumulativeTerms)
      .find((terms) => terms.approval_budget_id === constraint.value.approval_budget_id);
    const { cumulative_approval_root_binding } = source ?? {};
    return { ...constraint, value: { ...constraint.value, cumulative_approval_root_binding } };
  };
  const grants = child.grants?.map((grant) =>
    grant.constraints?.some(isCumulative)
      ? { ...grant, constraints: grant.constraints.map((each) => inherit(each, grant)) }
      : grant,
  );
  return { ...child, grants };
}

/**
 * For each of the child's grants, the first of the parent's that covers it.
 *
 * @throws {InputError} naming the grant and the field that go beyond what the parent may delegate.
 */
export function coveringGrants(child: Scope, parent: Scope): Coverage[] {
  const coverage = coverageOf(child, parent);
  const gap = coverageOf(child, parent, delegates).findIndex(({ parentIndex }) => parentIndex < 0);
  if (gap < 0) return coverage;

  const { grantKind, childIndex, parentIndex } = coverage[gap] as Coverage;
  const grant = grantKind === "tool" ? child.grants?.[childIndex] : undefined;
  const name = grant
    ? `grants[${childIndex}] (${quoteName(`${grant.server_id}/${grant.tool_name}`)})`
    : `${grantKind}_grants[${childIndex}]`;
  if (parentIndex >= 0)
    throw new InputError(`${name}: the parent's grant for it lacks delegate in its operations`);
  const pattern = grantKind === "resource" ? "uri_pattern" : "prompt_name";
  throw new InputError(
    `${name} is wider than the parent: ${grant ? excessOf(grant, parent) : `no grant covers its ${pattern} and operations`}`,
  );
}

function excessOf(grant: ToolGrant, parent: Scope): string {
  const candidates = parentsOf(grant, parent);
  const nearest = candidates.find(delegates) ?? candidates[0];
  if (nearest === undefined) {
    const hasServer = parent.grants?.some(
      ({ server_id }) => server_id === grant.server_id || server_id === "*",
    );
    return `no grant has its ${hasServer ? "tool_name" : "server_id"}`;
  }
  const field = widerField(grant, nearest) as keyof ToolGrant;
  if (field !== "constraints") return `its ${field} must be within ${canonicalize(nearest[field])}`;
  const own = new Set(grant.constraints?.map((each) => canonicalize(each)));
  const missing = nearest.constraints?.find(
    (each) => !isCumulative(each) && !own.has(canonicalize(each)),
  );
  return missing
    ? `its constraints must repeat ${canonicalize(missing)}; a narrower one goes beside it`
    : "its constraints must keep the parent's require_cumulative_approval_above, no higher, and add none";
}

function parentsOf({ server_id, tool_name }: ToolGrant, parent: Scope): ToolGrant[] {
  return parent.grants?.filter((grant) => namesTool(grant, server_id, tool_name as string)) ?? [];
}
