// Whether one scope of Chio's schema grants nothing that another does not.

import type { Fault } from "../fault.ts";
import { canonicalize, isSameJson } from "../json/canonical.ts";
import { climbs } from "../scope/text/parent-segment.ts";
import { type CumulativeTerms, cumulativeTerms, isCumulative, narrowsTerms } from "./cumulative.ts";
import { delegates, type Money, type Operation, type Scope, type ToolGrant } from "./format.ts";

export type GrantKind = "tool" | "resource" | "prompt";

/** A child's grant, and the parent's first grant that covers it: -1 when none does. */
export interface Coverage {
  readonly grantKind: GrantKind;
  readonly childIndex: number;
  readonly parentIndex: number;
}

interface Grant {
  readonly operations: readonly Operation[];
}

const isUncovered = (coverage: Coverage): boolean => coverage.parentIndex < 0;

export function allowsDelegation(scope: Scope): boolean {
  return [scope.grants, scope.resource_grants, scope.prompt_grants].some((grants) =>
    grants?.some(delegates),
  );
}

export function subsetFault(child: Scope, parent: Scope): Fault {
  return coverageOf(child, parent).some(isUncovered)
    ? "child scope is not a subset of parent scope"
    : undefined;
}

/** As `subsetFault`, but only the parent's grants that have `delegate` count. */
export function delegableSubsetFault(child: Scope, parent: Scope): Fault {
  if (!allowsDelegation(parent)) return "parent capability scope does not authorize delegation";
  const gap = coverageOf(child, parent, delegates).find(isUncovered);
  if (gap === undefined) return undefined;
  return (
    subsetFault(child, parent) ??
    `${gap.grantKind} grant ${gap.childIndex} is not covered by a parent grant that authorizes delegation`
  );
}

export function coverageOf(
  child: Scope,
  parent: Scope,
  counts: (grant: Grant) => boolean = () => true,
): Coverage[] {
  const cover = <G>(
    grantKind: GrantKind,
    grants: readonly G[] = [],
    find: (grant: G) => number,
  ): Coverage[] =>
    grants.map((grant, childIndex) => ({ grantKind, childIndex, parentIndex: find(grant) }));
  const byPattern =
    <G extends Grant>(parents: readonly G[] = [], patternOf: (grant: G) => string) =>
    (grant: G): number => {
      const isCoveredBy = patternTest(patternOf(grant));
      return parents.findIndex(
        (wide) => isCoveredBy(patternOf(wide)) && counts(wide) && hasOperationsOf(wide, grant),
      );
    };
  return [
    ...cover("tool", child.grants, toolGrantFinder(parent.grants ?? [], counts)),
    ...cover(
      "resource",
      child.resource_grants,
      byPattern(parent.resource_grants, (grant) => grant.uri_pattern),
    ),
    ...cover(
      "prompt",
      child.prompt_grants,
      byPattern(parent.prompt_grants, (grant) => grant.prompt_name),
    ),
  ];
}

function hasOperationsOf(wide: Grant, narrow: Grant): boolean {
  return narrow.operations.every((operation) => wide.operations.includes(operation));
}

/** Stricter than Chio, where `a**` covers the wider `a*`, and `w/*` covers `w/../*`. */
function patternTest(narrow: string): (wide: string) => boolean {
  const stem = narrow.endsWith("*") ? narrow.slice(0, -1) : narrow;
  const climbsOut = climbs(stem);
  return (wide) =>
    wide === narrow ||
    wide === "*" ||
    (!climbsOut && wide.endsWith("*") && stem.startsWith(wide.slice(0, -1)));
}

/**
 * Files each parent grant under its server, its tool and one of its constraints, all of which a
 * child that it covers must repeat. Without that, large scopes would compare every pair of grants.
 */
function toolGrantFinder(
  parents: readonly ToolGrant[],
  counts: (grant: Grant) => boolean,
): (child: ToolGrant) => number {
  const fixedConstraints = rememberFixedConstraints();
  const shelves = new Map<string, Map<string, number[]>>();
  parents.forEach((parent, index) => {
    if (!counts(parent)) return;
    const [constraint = ""] = fixedConstraints(parent);
    const tool = toolKey(parent.server_id, parent.tool_name);
    const shelf = shelves.get(tool) ?? new Map<string, number[]>();
    const indexes = shelf.get(constraint) ?? [];
    indexes.push(index);
    shelves.set(tool, shelf.set(constraint, indexes));
  });

  return (child) => {
    const { server_id: server, tool_name: tool } = child;
    const constraints = ["", ...fixedConstraints(child)];
    const covers = (index: number): boolean =>
      widerField(child, parents[index] as ToolGrant, fixedConstraints) === undefined;
    let first = Number.POSITIVE_INFINITY;
    for (const key of [toolKey(server, tool), toolKey(server, "*"), toolKey("*", tool), ANY_TOOL]) {
      const shelf = shelves.get(key);
      if (shelf === undefined) continue;
      for (const constraint of constraints)
        first = Math.min(first, shelf.get(constraint)?.find(covers) ?? first);
    }
    return Number.isFinite(first) ? first : -1;
  };
}

function toolKey(server: string, tool: ToolGrant["tool_name"]): string {
  return `${server.length} ${server}${tool}`;
}

const ANY_TOOL = /* @__PURE__ */ toolKey("*", "*");

/** Gives the canonical JSON of each of a grant's constraints that a child has to repeat exactly. */
export type FixedConstraints = (grant: ToolGrant) => ReadonlySet<string>;

/** Each grant is written out once, however many others it is compared with. */
export function rememberFixedConstraints(): FixedConstraints {
  const known = new Map<ToolGrant, ReadonlySet<string>>();
  return (grant) => {
    const fixed =
      known.get(grant) ??
      new Set(
        grant.constraints?.filter((each) => !isCumulative(each)).map((each) => canonicalize(each)),
      );
    known.set(grant, fixed);
    return fixed;
  };
}

/** The first field in which `child` grants more than `parent`, if there is one. */
export function widerField(
  child: ToolGrant,
  parent: ToolGrant,
  fixedConstraints = rememberFixedConstraints(),
): keyof ToolGrant | undefined {
  if (parent.server_id !== "*" && parent.server_id !== child.server_id) return "server_id";
  if (parent.tool_name !== "*" && parent.tool_name !== child.tool_name) return "tool_name";
  if (!hasOperationsOf(parent, child)) return "operations";
  if (!isWithinCount(child.max_invocations, parent.max_invocations)) return "max_invocations";
  if (!isWithinCost(child.max_cost_per_invocation, parent.max_cost_per_invocation))
    return "max_cost_per_invocation";
  if (!isWithinCost(child.max_total_cost, parent.max_total_cost)) return "max_total_cost";
  if (parent.dpop_required === true && child.dpop_required !== true) return "dpop_required";
  return keepsConstraints(child, parent, fixedConstraints) ? undefined : "constraints";
}

/** An unset cap is no cap. */
export function isWithinCount(count: number | undefined, cap: number | undefined): boolean {
  return cap === undefined || (count !== undefined && count <= cap);
}

export function isWithinCost(cost: Money | undefined, cap: Money | undefined): boolean {
  return (
    cap === undefined ||
    (cost !== undefined && cost.currency === cap.currency && cost.units <= cap.units)
  );
}

function keepsConstraints(
  child: ToolGrant,
  parent: ToolGrant,
  fixedConstraints: FixedConstraints,
): boolean {
  const repeated = fixedConstraints(child);
  for (const constraint of fixedConstraints(parent)) if (!repeated.has(constraint)) return false;

  // Few grants have a threshold, and the lists below take time even when empty.
  if (!child.constraints?.some(isCumulative) && !parent.constraints?.some(isCumulative))
    return true;
  const childTerms = cumulativeTerms(child);
  const parentTerms = cumulativeTerms(parent);
  return (
    parentTerms.every((wide) => childTerms.some((narrow) => keepsTerms(narrow, wide))) &&
    childTerms.every((narrow) => parentTerms.some((wide) => keepsTerms(narrow, wide)))
  );
}

function keepsTerms(narrow: CumulativeTerms, wide: CumulativeTerms): boolean {
  return (
    narrowsTerms(narrow, wide) &&
    isSameJson(narrow.cumulative_approval_root_binding, wide.cumulative_approval_root_binding)
  );
}
