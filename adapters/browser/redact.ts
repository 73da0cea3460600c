// A list of what may be kept, not of what to drop: `inputs` is left behind, and so is a token or an
// argument that a caller has added under any other name.

import {
  anyJson,
  boolean,
  EVALUATION_STEPS,
  expected,
  list,
  nullable,
  oneOf,
  optional,
  record,
  type Shape,
} from "#core";
import { DIAGNOSTIC_SCHEMA, type Diagnostic } from "../../host/kernel/diagnostic.ts";
import { MUST_BE_ENFORCED } from "../../host/kernel/wire-verdict.ts";
import { withoutUnsafeText } from "./earlier-diagnostics.ts";

/** Keeps the members in the order given, which `record` would sort: the wire verdict has Chio's. */
function only(fields: Record<string, Shape<unknown>>): Shape<unknown> {
  const read = record(fields, "drop");
  return (value, place) => {
    const kept: Record<string, unknown> = read(value, place);
    const names = Object.keys(value as object).filter((name) => Object.hasOwn(kept, name));
    return Object.fromEntries(names.map((name) => [name, kept[name]]));
  };
}

const number: Shape<number> = (value, place) =>
  typeof value === "number" ? value : expected("number", value, place);

/** Unlike the core's, it takes a lone surrogate, which a reason may quote from a call. */
const text: Shape<string> = (value, place) =>
  typeof value === "string" ? value : expected("string", value, place);

const status = oneOf("passed", "failed", "not_reached");

const cost = optional(only({ units: number, currency: text }));

const ChainEntry = only({
  capability_id: text,
  subject_hex: text,
  expires_at: nullable(number),
  grant: nullable(
    only({
      index: number,
      max_invocations: optional(number),
      max_cost_per_invocation: cost,
      max_total_cost: cost,
      dpop_required: optional(boolean),
    }),
  ),
});

const Redacted = only({
  schema: oneOf(DIAGNOSTIC_SCHEMA),
  verdict: only({
    verdict: oneOf("pending_approval", "deny"),
    capability_verdict: text,
    reason: text,
    authorized: boolean,
    authorization_basis: text,
    guards_evaluated: boolean,
    matched_grant_index: nullable(number),
    subject_hex: nullable(text),
    issuer_hex: nullable(text),
    capability_id: nullable(text),
    evaluated_at: nullable(number),
    code: text,
    unenforced: list(oneOf("revocation", "possession", "sibling_shares", ...MUST_BE_ENFORCED)),
    // A diagnostic of version 0.1.0 has none.
    chain: optional(list(ChainEntry)),
  }),
  call: nullable(
    only({
      server_id: text,
      tool_name: text,
      request_id: optional(text),
      agent_id: optional(text),
    }),
  ),
  checks: list(only({ step: oneOf(...EVALUATION_STEPS), status })),
  now: nullable(number),
  token: nullable(
    only({
      id: text,
      issuer: text,
      subject: text,
      issued_at: number,
      expires_at: number,
      parent_id: nullable(text),
    }),
  ),
  grants: list(
    only({
      capability_id: optional(text),
      index: number,
      server_id: text,
      tool_name: text,
      status,
      rule: optional(text),
      keyword: optional(text),
      stricter_than_chio: optional(boolean),
      constraint: optional(only({ type: text, value: optional(anyJson) })),
      pointer: optional(text),
      read: optional(text),
      detail: optional(text),
    }),
  ),
  hint: nullable(text),
  caller_hint: nullable(text),
});

/** The diagnostic that `explain` gives without `includeInputs`. @throws {InputError} */
export function redact(diagnostic: unknown): Diagnostic {
  return withoutUnsafeText(Redacted(diagnostic) as Diagnostic);
}
