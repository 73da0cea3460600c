// Tokens with root bindings, built from the format's description and nothing of the product's.

import {
  bodyOf,
  canonical,
  constraint,
  delegable,
  hashOf,
  issuer,
  mint,
  mintChild,
  sha256,
} from "./tokens.ts";

export const BOTH_FEATURES = {
  features: { aggregate_invocation_budget: true, cumulative_approval_budget: true },
};

const labelled = (label, value) => `${label}\0${canonical(value)}`;

function bind(family, root, terms, committed, changes) {
  const fields = {
    root_capability_id: root.id,
    root_issuer: root.issuer,
    root_subject: root.subject,
    root_expires_at: root.expires_at,
    root_scope_hash: hashOf(root.scope),
    ...terms,
  };
  const commitment = { ...fields, ...committed, root_issued_at: root.issued_at };
  const schema = `${family}-root.v1`;
  const body = {
    ...fields,
    schema,
    root_capability_hash: sha256(labelled(`${family}-root-commitment.v1`, commitment)),
    ...changes,
  };
  return { body, signature: issuer.sign(labelled(schema, body)) };
}

const digestOf = (family, binding) => sha256(labelled(`${family}-root-binding-digest.v1`, binding));

const rootBody = (grant) => bodyOf({ id: "parent", scope: { grants: [grant] } });

/** A root with a family budget of five calls, and a maker of its children. */
export function aggregateFamily(bodyChanges = {}) {
  const family = "chio.aggregate-budget";
  const body = rootBody(delegable());
  const binding = bind(
    family,
    body,
    { max_invocations: 5 },
    { aggregate_scope: "delegation_family" },
    bodyChanges,
  );
  const budget = { scope: "delegation_family", max_invocations: 5, root_binding: binding };
  const marker = { root_binding_digest: digestOf(family, binding), max_invocations: 5 };
  const root = mint({ ...body, aggregate_invocation_budget: budget });
  const child = (fields = {}) =>
    mintChild(root, {
      aggregate_invocation_budget: budget,
      witness: { aggregateBudget: marker },
      ...fields,
      link: { aggregate_budget: marker, ...fields.link },
    });
  return { root, child, budget, binding, marker };
}

export const cumulative = (fields = {}) =>
  constraint("require_cumulative_approval_above", {
    threshold: { units: 100, currency: "USD" },
    approval_budget_id: "budget",
    approval_budget_epoch: 1,
    ...fields,
  });

/** A binding for a root whose one grant is `unbound`. It commits to `terms`, but not to `bodyChanges`. */
export function cumulativeBinding(unbound, terms = {}, bodyChanges = {}) {
  const family = "chio.cumulative-approval";
  const root_grant_hash = sha256(labelled(`${family}-root-grant.v1`, unbound));
  const allTerms = { ...cumulative().value, signer_key_epoch: 0, root_grant_hash, ...terms };
  return bind(family, rootBody(unbound), allTerms, {}, bodyChanges);
}

/** A root with a cumulative threshold of 100, and a maker of its children. */
export function cumulativeFamily(bodyChanges = {}) {
  const family = "chio.cumulative-approval";
  const unbound = delegable([cumulative()]);
  const body = rootBody(unbound);
  const binding = cumulativeBinding(unbound, {}, bodyChanges);
  const scopeWith = (terms) => ({
    grants: [delegable([cumulative({ cumulative_approval_root_binding: binding, ...terms })])],
  });
  const entry = {
    approval_budget_id: "budget",
    approval_budget_epoch: 1,
    currency: "USD",
    root_binding_digest: digestOf(family, binding),
  };
  const marker = { bindings: [entry] };
  const root = mint({ ...body, scope: scopeWith() });
  const child = (fields = {}) =>
    mintChild(root, {
      scope: scopeWith(),
      witness: { cumulativeApproval: marker },
      ...fields,
      link: { cumulative_approval: marker, ...fields.link },
    });
  return { root, child, scopeWith, binding, marker, entry };
}
