// Once a peer negotiates a budget that a family of tokens shares, every delegated token has to show
// its root, or a child could leave the budget behind.

import { type Denial, denyOn } from "../denial.ts";
import type { Fault } from "../fault.ts";
import { isSameJson } from "../json/canonical.ts";
import { cumulativeMarkerOf, hasEntryOutside } from "../token/cumulative.ts";
import type { ExaminedToken } from "../token/examined.ts";
import type { Link } from "../token/format.ts";
import { delegableSubsetFault } from "../token/subset.ts";
import { type BudgetFeature, type Context, isNegotiated, type Policy } from "./context.ts";
import { chainEndFault, violation } from "./delegation.ts";

interface Family {
  readonly feature: BudgetFeature;
  /** Chio words the same failures a little differently for each feature. */
  readonly name: string;
  readonly rootName: string;
  readonly missingRoot: string;
  isUsedBy(member: ExaminedToken): boolean;
  inheritanceFault(child: ExaminedToken, root: ExaminedToken): Fault;
}

const AGGREGATE: Family = {
  feature: "aggregate_invocation_budget",
  name: "aggregate",
  rootName: "aggregate budget",
  missingRoot: "delegated capability requires an authenticated direct-root token",
  isUsedBy: (member) => member.usesAggregateBudget,
  inheritanceFault: (child, root) =>
    inheritedBudgetFault(child, root) ?? delegableSubsetFault(child.token.scope, root.token.scope),
};

const CUMULATIVE: Family = {
  feature: "cumulative_approval_budget",
  name: "cumulative approval",
  rootName: "cumulative approval",
  missingRoot: "delegated cumulative approval capability requires direct-root evidence",
  isUsedBy: ({ usesCumulativeApproval, token }) =>
    usesCumulativeApproval ||
    (token.delegation_chain ?? []).some((link) => link.cumulative_approval),
  inheritanceFault({ token, crypto }, { token: root }) {
    if (
      hasEntryOutside(
        token.delegation_chain?.[0]?.cumulative_approval,
        cumulativeMarkerOf(crypto, root.scope),
      )
    ) {
      return "first delegation link carries cumulative approval bindings outside the authenticated root";
    }
    return (
      delegableSubsetFault(token.scope, root.scope) ??
      (token.expires_at > root.expires_at
        ? "delegated capability expires after its cumulative approval root"
        : undefined)
    );
  },
};

export function checkFamilies({
  capability,
  directRoot,
  parent,
  policy,
}: Context): Denial | undefined {
  const root = directRoot ?? (capability.token.delegation_chain && parent);
  return (
    checkFamily(AGGREGATE, policy, capability, root) ??
    checkFamily(CUMULATIVE, policy, capability, root)
  );
}

function checkFamily(
  family: Family,
  policy: Policy,
  child: ExaminedToken,
  root: ExaminedToken | undefined,
): Denial | undefined {
  if (!isNegotiated(policy, family.feature)) return undefined;
  const chain = child.token.delegation_chain;
  if (chain === undefined)
    return root && violation(`direct ${family.name} capability received unexpected root evidence`);
  const broken = child.chainFault();
  if (broken !== undefined) return violation(broken.text);
  if (root === undefined) return violation(family.missingRoot, "no_ancestor");
  return denyOn("attenuation_violation", descentFault(family, child, chain, root));
}

function descentFault(
  family: Family,
  child: ExaminedToken,
  chain: readonly Link[],
  root: ExaminedToken,
): Fault {
  if (root.token.delegation_chain !== undefined)
    return `${family.rootName} root evidence is not a direct token`;

  const fault = chainEndFault(child.token) ?? originFault(chain[0] as Link, root);
  if (fault !== undefined) return fault;
  if (child.token.issued_at < (chain.at(-1) as Link).timestamp) {
    return "delegated capability was issued before its final delegation link";
  }
  if (chain.length > 1 && (family.isUsedBy(root) || family.isUsedBy(child))) {
    return `multi-hop ${family.name} family delegation requires per-hop signed child-scope witnesses`;
  }
  return family.inheritanceFault(child, root);
}

function originFault(first: Link, examined: ExaminedToken): Fault {
  const root = examined.token;
  if (first.capability_id !== root.id || first.delegator !== root.subject) {
    return "delegation chain does not originate from the authenticated root token";
  }
  if (first.scope_hash !== examined.scopeHash()) {
    return "first delegation link scope hash does not match the authenticated root token";
  }
  return first.timestamp < root.issued_at || first.timestamp >= root.expires_at
    ? "first delegation link is outside the authenticated root validity window"
    : undefined;
}

function inheritedBudgetFault({ token }: ExaminedToken, { token: root }: ExaminedToken): Fault {
  const budget = token.aggregate_invocation_budget;
  const rootBudget = root.aggregate_invocation_budget;
  const outlivesRoot = token.expires_at > root.expires_at;
  if (rootBudget === undefined) {
    if (budget !== undefined)
      return "delegated capability created an aggregate family below an unbound root";
    return outlivesRoot ? "delegated capability expires after its authenticated root" : undefined;
  }
  if (rootBudget.scope === "capability")
    return "capability-scoped aggregate budget cannot be delegated";
  if (budget === undefined) return "delegated capability omitted its family aggregate budget";
  if (!isSameJson(budget, rootBudget))
    return "delegated capability changed its family aggregate budget";
  return outlivesRoot ? "delegated capability expires after its aggregate budget root" : undefined;
}
