// Cumulative approval: a spending threshold shared by a root token and its children. The core
// checks its evidence; only an authority can keep the account.

import { type CryptoPort, hashJson, isSha256Hex, labelled } from "../crypto/port.ts";
import { type Fault, firstFault } from "../fault.ts";
import { canonicalize, isSameJson } from "../json/canonical.ts";
import { compareUtf8, exceedsBytes } from "../text.ts";
import {
  type Constraint,
  type CumulativeMarker,
  delegates,
  type Scope,
  type ToolGrant,
} from "./format.ts";
import {
  type BindingFault,
  bindingDigest,
  bindingFault,
  bindsRoot,
  type ValidationContext,
} from "./root-binding.ts";

type CumulativeConstraint = Extract<Constraint, { type: "require_cumulative_approval_above" }>;
export type CumulativeTerms = CumulativeConstraint["value"];
type MarkerEntry = CumulativeMarker["bindings"][number];

export function isCumulative(constraint: Constraint): constraint is CumulativeConstraint {
  return constraint.type === "require_cumulative_approval_above";
}

export function cumulativeTerms(grant: ToolGrant): CumulativeTerms[] {
  return grant.constraints?.filter(isCumulative).map((constraint) => constraint.value) ?? [];
}

export function hasCumulativeConstraint(scope: Scope): boolean {
  return scope.grants?.some((grant) => grant.constraints?.some(isCumulative)) ?? false;
}

export function cumulativeBindings(
  scope: Scope,
): NonNullable<CumulativeTerms["cumulative_approval_root_binding"]>[] {
  return (scope.grants ?? [])
    .flatMap(cumulativeTerms)
    .flatMap((terms) => terms.cumulative_approval_root_binding ?? []);
}

/** What a link or a witness must carry for this scope: an entry for each binding, in order. */
export function cumulativeMarkerOf(crypto: CryptoPort, scope: Scope): CumulativeMarker | undefined {
  const entries = new Map<string, MarkerEntry>();
  for (const binding of cumulativeBindings(scope)) {
    const { approval_budget_id, approval_budget_epoch, threshold } = binding.body;
    const root_binding_digest = bindingDigest(crypto, binding);
    entries.set(root_binding_digest, {
      approval_budget_id,
      approval_budget_epoch,
      currency: threshold.currency,
      root_binding_digest,
    });
  }
  return entries.size === 0 ? undefined : { bindings: [...entries.values()].sort(compareEntries) };
}

function compareEntries(left: MarkerEntry, right: MarkerEntry): number {
  return (
    compareUtf8(left.approval_budget_id, right.approval_budget_id) ||
    Number(BigInt(left.approval_budget_epoch) - BigInt(right.approval_budget_epoch)) ||
    compareUtf8(left.currency, right.currency) ||
    compareUtf8(left.root_binding_digest, right.root_binding_digest)
  );
}

export function hasEntryOutside(
  marker: CumulativeMarker | undefined,
  outer: CumulativeMarker | undefined,
): boolean {
  if (marker === undefined) return false;
  const known = new Set(outer?.bindings.map((entry) => canonicalize(entry)));
  return marker.bindings.some((entry) => !known.has(canonicalize(entry)));
}

export function cumulativeMarkerFault(marker: CumulativeMarker | undefined): Fault {
  if (marker === undefined) return undefined;
  const { bindings } = marker;
  if (bindings.length < 1 || bindings.length > 64) {
    return "cumulative approval delegation marker must contain 1 to 64 bindings";
  }
  const isInOrder = (entry: MarkerEntry, index: number): boolean =>
    index === 0 || compareEntries(bindings[index - 1] as MarkerEntry, entry) < 0;
  return (
    firstFault(bindings, markerEntryFault) ??
    (bindings.every(isInOrder)
      ? undefined
      : "cumulative approval delegation bindings must be sorted and unique")
  );
}

function markerEntryFault(entry: MarkerEntry): Fault {
  return (
    budgetIdFault(entry.approval_budget_id) ??
    currencyFault(entry.currency) ??
    (isSha256Hex(entry.root_binding_digest)
      ? undefined
      : "cumulative approval root binding digest must be lowercase SHA-256 hex")
  );
}

function budgetIdFault(id: string): Fault {
  return id === "" || exceedsBytes(id, 128)
    ? "cumulative approval budget id must contain 1 to 128 bytes"
    : undefined;
}

function currencyFault(currency: string): Fault {
  return /^[A-Z]{3}$/.test(currency)
    ? undefined
    : "cumulative approval threshold currency must be an uppercase ISO 4217 code";
}

function termsFormFault({ threshold, approval_budget_id }: CumulativeTerms): Fault {
  return currencyFault(threshold.currency) ?? budgetIdFault(approval_budget_id);
}

export function thresholdFormFault(scope: Scope): Fault {
  return firstFault(scope.grants, (grant) => firstFault(cumulativeTerms(grant), termsFormFault));
}

/** Whether the constraints, their bindings, the links and the witness all agree. */
export function cumulativeFault(context: ValidationContext): BindingFault {
  const grantFault = (grant: ToolGrant): BindingFault => {
    const isDelegable = context.token.delegation_chain !== undefined || delegates(grant);
    return firstFault(cumulativeTerms(grant), (terms) => termsFault(context, terms, isDelegable));
  };
  // The checks below hash each grant, which few tokens need.
  if (!context.usesCumulativeApproval) return markersFault(context, undefined);
  return (
    firstFault(context.token.scope.grants, grantFault) ??
    directRootFault(context) ??
    markersFault(context, cumulativeMarkerOf(context.crypto, context.token.scope))
  );
}

function termsFault(
  context: ValidationContext,
  terms: CumulativeTerms,
  isDelegable: boolean,
): BindingFault {
  const formFault = termsFormFault(terms);
  if (formFault !== undefined) return formFault;

  const binding = terms.cumulative_approval_root_binding;
  if (binding === undefined) {
    return isDelegable
      ? "delegable or delegated cumulative approval constraint requires a root binding"
      : undefined;
  }
  if (!isDelegable)
    return "nondelegable direct cumulative approval constraint must not carry a root binding";

  const keepsBinding =
    narrowsTerms(terms, binding.body) && context.token.expires_at <= binding.body.root_expires_at;
  return (
    bindingFault(context, binding) ??
    (keepsBinding
      ? undefined
      : "cumulative approval constraint changed fields fixed by its root binding")
  );
}

/** The same account, with a threshold that is no higher. */
export function narrowsTerms(narrow: CumulativeTerms, wide: CumulativeTerms): boolean {
  return (
    narrow.approval_budget_id === wide.approval_budget_id &&
    narrow.approval_budget_epoch === wide.approval_budget_epoch &&
    narrow.threshold.currency === wide.threshold.currency &&
    narrow.threshold.units <= wide.threshold.units
  );
}

function directRootFault(context: ValidationContext): Fault {
  const { token, crypto } = context;
  if (token.delegation_chain !== undefined) return undefined;
  const scopeHash = rootScopeHash(crypto, token.scope);
  const isBoundHere = (grant: ToolGrant): boolean => {
    const grantHash = rootGrantHash(crypto, grant);
    return cumulativeTerms(grant).every(
      ({ threshold, cumulative_approval_root_binding: binding }) =>
        binding === undefined ||
        (binding.body.root_scope_hash === scopeHash &&
          binding.body.root_grant_hash === grantHash &&
          binding.body.threshold.units === threshold.units &&
          bindsRoot(context, binding)),
    );
  };
  return token.scope.grants?.every(isBoundHere)
    ? undefined
    : "cumulative approval root binding does not match the direct root token";
}

// A binding cannot hash itself, so both hashes are taken without the bindings.

export function rootScopeHash(crypto: CryptoPort, scope: Scope): string {
  return hashJson(crypto, { ...scope, grants: scope.grants?.map(withoutBindings) });
}

export function rootGrantHash(crypto: CryptoPort, grant: ToolGrant): string {
  return crypto.sha256(labelled("chio.cumulative-approval-root-grant.v1", withoutBindings(grant)));
}

function withoutBindings(grant: ToolGrant): ToolGrant {
  const constraints = grant.constraints?.map((constraint) =>
    isCumulative(constraint)
      ? {
          ...constraint,
          value: { ...constraint.value, cumulative_approval_root_binding: undefined },
        }
      : constraint,
  );
  return { ...grant, constraints };
}

function markersFault({ token }: ValidationContext, marker: CumulativeMarker | undefined): Fault {
  const linkMarkers = token.delegation_chain?.map((link) => link.cumulative_approval);
  const inheritanceFault = (own: CumulativeMarker | undefined, index: number): Fault => {
    const previous = linkMarkers?.[index - 1];
    if (index === 0 || !hasEntryOutside(own, previous)) return undefined;
    return previous
      ? "delegation chain created or mutated a cumulative approval marker"
      : "delegation chain created a cumulative approval marker below an unbound hop";
  };
  const fault =
    cumulativeMarkerFault(marker) ??
    firstFault(
      linkMarkers,
      (own, index) => cumulativeMarkerFault(own) ?? inheritanceFault(own, index),
    );
  if (fault !== undefined) return fault;

  if (linkMarkers && !isSameJson(linkMarkers.at(-1), marker)) {
    return "final delegation link changed or omitted cumulative approval markers";
  }
  const witness = token.attenuation_proof?.normalizedSubsetProof;
  return witness && !isSameJson(witness.cumulativeApproval, marker)
    ? "attenuation witness changed or omitted cumulative approval markers"
    : undefined;
}
