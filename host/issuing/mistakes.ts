// Grants that are well formed but cannot mean what their author meant. A verifier reads them as they
// are written, so the time to say so is before they are signed.

import {
  CAPGATE_SCHEMA,
  canonicalize,
  conflictsAmong,
  coverageOf,
  delegates,
  type Operation,
  quoteName,
  type Scope,
  shorten,
  type ToolGrant,
  toolsOf,
} from "#core";
import { nameFault, valueFault } from "./constraint-faults.ts";
import { withInheritedBindings } from "./narrowing.ts";

export interface Mistake {
  readonly cause: string;
  /** The grant's field, or the constraint's type. */
  readonly field: string;
  /** A JSON pointer into the scope. */
  readonly pointer: string;
}

type Grant = NonNullable<Scope[keyof Scope]>[number];

/** A grant needs one of these to be of any use. */
const USES: Readonly<Record<keyof Scope, readonly Operation[]>> = {
  grants: ["invoke", "read_result"],
  resource_grants: ["read", "subscribe"],
  prompt_grants: ["get"],
};

/** A child has to repeat its parent's terms, so it is not blamed for those. */
export function* mistakesIn(
  scope: Scope,
  schema: string,
  parent: Scope = {},
): Generator<Mistake, undefined> {
  const coverage = coverageOf(withInheritedBindings(scope, parent), parent, delegates);
  for (const { grantKind, childIndex, parentIndex } of coverage) {
    const list = grantKind === "tool" ? "grants" : (`${grantKind}_grants` as const);
    const grant = scope[list]?.[childIndex] as Grant;
    const covering = parent[list]?.[parentIndex];
    const pointer = `/${list}/${childIndex}`;

    const inherited = new Set(Object.entries(covering ?? {}).map((entry) => canonicalize(entry)));
    for (const [field, cause] of Object.entries(fieldFaults(grant, USES[list], schema))) {
      if (cause && !inherited.has(canonicalize([field, grant[field as keyof Grant]])))
        yield { cause, field, pointer: `${pointer}/${field}` };
    }
    if ("server_id" in grant)
      yield* constraintMistakes(grant, covering as ToolGrant | undefined, pointer);
  }
}

function fieldFaults(
  grant: Grant,
  uses: readonly Operation[],
  schema: string,
): Record<string, string | undefined> {
  const operations = uses.some((use) => grant.operations.includes(use))
    ? undefined
    : `a grant without ${uses[0]} matches nothing`;
  if ("uri_pattern" in grant) return { uri_pattern: patternFault(grant.uri_pattern), operations };
  if ("prompt_name" in grant) return { prompt_name: patternFault(grant.prompt_name), operations };
  const { server_id, max_cost_per_invocation: each, max_total_cost: total } = grant;
  return {
    server_id: wildcardFault(server_id),
    tool_name: toolsOf(grant).map(wildcardFault).find(Boolean),
    // In our schema, such a grant denies its tools.
    operations: schema === CAPGATE_SCHEMA ? undefined : operations,
    max_cost_per_invocation: each && nameFault(each.currency),
    max_total_cost: total && nameFault(total.currency),
  };
}

function wildcardFault(name: string): string | undefined {
  return name !== "*" && name.includes("*")
    ? `${quoteName(name)} is no pattern: a star stands for any name only when it is alone`
    : nameFault(name);
}

function patternFault(pattern: string): string | undefined {
  return pattern.slice(0, -1).includes("*")
    ? `${quoteName(pattern)} has a star before its end, where it is no wildcard`
    : nameFault(pattern);
}

function* constraintMistakes(
  { constraints = [] }: ToolGrant,
  covering: ToolGrant | undefined,
  pointer: string,
): Generator<Mistake> {
  const inherited = new Set(covering?.constraints?.map((each) => canonicalize(each)));
  const all = constraints.map((constraint, index) => ({
    constraint,
    index,
    isOwn: !inherited.has(canonicalize(constraint)),
  }));
  const mistake = (index: number, cause: string): Mistake => ({
    cause,
    field: constraints[index]?.type as string,
    pointer: `${pointer}/constraints/${index}`,
  });

  for (const { constraint, index, isOwn } of all) {
    const cause = isOwn ? valueFault(constraint) : undefined;
    if (cause !== undefined) yield mistake(index, cause);
  }
  for (const [first, second] of conflictsAmong(all)) {
    if (!first.isOwn && !second.isOwn) continue;
    const values = [first, second].map(({ constraint }) =>
      shorten(canonicalize(constraint.value), 128),
    );
    yield mistake(
      second.isOwn ? second.index : first.index,
      `no call can meet both ${values.join(" and ")}; to allow either, give each a grant of its own`,
    );
  }
}
