// Chio's capability token, described once. Each constant reads a value into its normal form, and
// the type of the same name is what it returns. `capgate-format.ts` says how our own differs.

import { publicKey, signature } from "../crypto/keys.ts";
import {
  boolean,
  list,
  many,
  nothing,
  nullable,
  oneOf,
  optional,
  pair,
  record,
  type Shape,
  type TypeOf,
  tagged,
  text,
  u16,
  u32,
  u64,
  withDefault,
} from "../json/shape.ts";
import type { ArgumentMap } from "../rules/grammar.ts";

export const CHIO_SCHEMA = "chio.capability.v1";
export const CAPGATE_SCHEMA = "capgate.capability.v1";

/** A whole budget, in basis points. */
export const WHOLE_SHARE = 10_000;

const algorithm = oneOf("ed25519", "p256", "p384", "hybrid");

export const Operation = oneOf("invoke", "read_result", "read", "subscribe", "get", "delegate");
export type Operation = TypeOf<typeof Operation>;

export const Money = record({ units: u64, currency: text });
export type Money = TypeOf<typeof Money>;

// Root bindings: an issuer's signed statement that ties a shared budget to one root token.

/** The default algorithm is not written, and a binding's digest depends on that. */
export const omittedIfEd25519: Shape<"p256" | "p384" | "hybrid" | undefined> = (value, place) => {
  const name = optional(algorithm)(value, place);
  return name === "ed25519" ? undefined : name;
};

const rootFields = {
  schema: text,
  root_capability_id: text,
  root_capability_hash: text,
  root_issuer: publicKey,
  root_subject: publicKey,
  root_scope_hash: text,
  root_expires_at: u64,
};

const AggregateBinding = record({
  body: record({ ...rootFields, max_invocations: u32 }),
  algorithm: omittedIfEd25519,
  signature,
});
export type AggregateBinding = TypeOf<typeof AggregateBinding>;

const CumulativeBinding = record({
  body: record({
    ...rootFields,
    signer_key_epoch: u64,
    root_grant_hash: text,
    approval_budget_id: text,
    approval_budget_epoch: u64,
    threshold: Money,
  }),
  algorithm: omittedIfEd25519,
  signature,
});
export type CumulativeBinding = TypeOf<typeof CumulativeBinding>;

const AggregateMarker = record({ root_binding_digest: text, max_invocations: u32 });
export type AggregateMarker = TypeOf<typeof AggregateMarker>;

const CumulativeMarker = record({
  bindings: list(
    record({
      approval_budget_id: text,
      approval_budget_epoch: u64,
      currency: text,
      root_binding_digest: text,
    }),
  ),
});
export type CumulativeMarker = TypeOf<typeof CumulativeMarker>;

// Scope.

export const Constraint = tagged("type", {
  // The eight that a call's arguments decide.
  path_prefix: { value: text },
  domain_exact: { value: text },
  domain_glob: { value: text },
  max_length: { value: u64 },
  max_args_size: { value: u64 },
  custom: { value: pair(text) },
  audience_allowlist: { value: list(text) },
  memory_store_allowlist: { value: list(text) },
  // The sixteen that need state, a person or an engine, and that the core refuses by name.
  regex_match: { value: text },
  governed_intent_required: { value: nothing },
  require_approval_above: { value: record({ threshold_units: u64 }) },
  require_cumulative_approval_above: {
    value: record({
      threshold: Money,
      approval_budget_id: text,
      approval_budget_epoch: u64,
      cumulative_approval_root_binding: optional(CumulativeBinding),
    }),
  },
  seller_exact: { value: text },
  minimum_runtime_assurance: { value: oneOf("none", "basic", "attested", "verified") },
  minimum_autonomy_tier: { value: oneOf("direct", "delegated", "autonomous") },
  table_allowlist: { value: list(text) },
  column_denylist: { value: list(text) },
  max_rows_returned: { value: u64 },
  operation_class: { value: oneOf("read_only", "read_write", "admin") },
  content_review_tier: { value: oneOf("none", "basic", "strict") },
  max_transaction_amount_usd: { value: text },
  require_dual_approval: { value: boolean },
  model_constraint: {
    value: record({
      allowed_model_ids: list(text),
      min_safety_tier: nullable(oneOf("low", "standard", "high", "restricted")),
    }),
  },
  memory_write_deny_patterns: { value: list(text) },
});
export type Constraint = TypeOf<typeof Constraint>;

const operations = list(Operation);

export const GRANT_FIELDS = {
  server_id: text,
  tool_name: text,
  operations,
  constraints: many(Constraint),
  max_invocations: optional(u32),
  max_cost_per_invocation: optional(Money),
  max_total_cost: optional(Money),
  dpop_required: optional(boolean),
};

const ChioGrant = record(GRANT_FIELDS);

/** A grant of either schema. Only ours has a list of tools, `arguments` or `ask`. */
export interface ToolGrant extends Omit<TypeOf<typeof ChioGrant>, "tool_name"> {
  /** A name, `*`, or a list of names that share the grant's limits. */
  readonly tool_name: string | readonly string[];
  /** If it is absent, the call may have any. */
  readonly arguments?: ArgumentMap;
  /** The call needs a person's approval. */
  readonly ask?: true;
}

export const SCOPE_FIELDS = {
  grants: many(ChioGrant),
  resource_grants: many(record({ uri_pattern: text, operations })),
  prompt_grants: many(record({ prompt_name: text, operations })),
};

export const ChioScope = record(SCOPE_FIELDS);

/** A scope of either schema. */
export interface Scope extends Omit<TypeOf<typeof ChioScope>, "grants"> {
  readonly grants?: readonly ToolGrant[];
}

// Delegation.

const tool = { server_id: text, tool_name: text };

export const Attenuation = tagged("type", {
  remove_tool: tool,
  remove_operation: { ...tool, operation: Operation },
  add_constraint: { ...tool, constraint: Constraint },
  reduce_budget: { ...tool, max_invocations: u32 },
  reduce_cost_per_invocation: { ...tool, max_cost_per_invocation: Money },
  reduce_total_cost: { ...tool, max_total_cost: Money },
  shorten_expiry: { new_expires_at: u64 },
});
export type Attenuation = TypeOf<typeof Attenuation>;

const Link = record({
  /** The parent's id. */
  capability_id: text,
  delegator: publicKey,
  delegatee: publicKey,
  attenuations: many(Attenuation),
  timestamp: u64,
  /** Of the parent's scope. */
  scope_hash: optional(text),
  aggregate_budget: optional(AggregateMarker),
  cumulative_approval: optional(CumulativeMarker),
  signature,
});
export type Link = TypeOf<typeof Link>;

const Proof = record({
  parentScopeHash: text,
  childScopeHash: text,
  normalizedSubsetProof: record({
    normalizedParentScope: text,
    normalizedChildScope: text,
    subsetRelations: many(
      record({ grantKind: text, childIndex: u32, parentIndex: u32, subset: boolean }),
    ),
    restrictedPredicates: many(text),
    aggregateBudget: optional(AggregateMarker),
    cumulativeApproval: optional(CumulativeMarker),
  }),
});
export type Proof = TypeOf<typeof Proof>;

// The token.

const Caveat = record({
  kind: oneOf(
    "restrict_tool",
    "bind_session",
    "restrict_audience",
    "restrict_geo",
    "restrict_time_window",
  ),
  predicate: text,
  sig: optional(signature),
});

export const ENVELOPE_FIELDS = {
  schema: withDefault(text, CHIO_SCHEMA),
  id: text,
  issuer: publicKey,
  subject: publicKey,
  /** Unix seconds, like `expires_at`. */
  issued_at: u64,
  expires_at: u64,
  /** Never signed, but it must agree with the signature. */
  algorithm: optional(algorithm),
  caveats: many(Caveat),
  signature,
};

export const ChioToken = record({
  ...ENVELOPE_FIELDS,
  scope: ChioScope,
  /** Root first. */
  delegation_chain: many(Link),
  aggregate_invocation_budget: optional(
    record({
      scope: oneOf("capability", "delegation_family"),
      max_invocations: u32,
      root_binding: optional(AggregateBinding),
    }),
  ),
  scope_attenuations: optional(many(Attenuation)),
  attenuation_proof: optional(Proof),
  budget_share_bps: optional(u16),
});

/** A token of either schema. */
export interface Token extends Omit<TypeOf<typeof ChioToken>, "scope"> {
  readonly scope: Scope;
  /** Only in our schema: the whole token that its holder delegated this one from. */
  readonly parent?: Token;
}

/** `*` is among them if the grant is on any tool. */
export function toolsOf({ tool_name }: Pick<ToolGrant, "tool_name">): readonly string[] {
  return typeof tool_name === "string" ? [tool_name] : tool_name;
}

export function delegates({ operations }: { readonly operations: readonly Operation[] }): boolean {
  return operations.includes("delegate");
}
