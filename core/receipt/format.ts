// Chio's receipt. Unknown members are dropped, as Chio drops them: they are not signed. Signing
// and verifying find them with `unsignedMembers`.

import { publicKey, signature } from "../crypto/keys.ts";
import {
  anyJson,
  boolean,
  type Fields,
  many,
  oneOf,
  optional,
  record,
  type TypeOf,
  tagged,
  text,
  u64,
} from "../json/shape.ts";
import { omittedIfEd25519 } from "../token/format.ts";

/** There is no pending decision: a call that waits for approval is recorded as a deny. */
const Decision = tagged(
  "verdict",
  {
    allow: {},
    deny: { reason: text, guard: text },
    cancelled: { reason: text },
    incomplete: { reason: text },
  },
  "drop",
);
export type Decision = TypeOf<typeof Decision>;

/* @__NO_SIDE_EFFECTS__ */
function bodyWith<F extends Fields>(more: F) {
  return record(
    {
      /** The hash of the other members. In a body that is to be signed, a nonce. */
      id: text,
      timestamp: u64,
      capability_id: text,
      tool_server: text,
      tool_name: text,
      action: record({ parameters: anyJson, parameter_hash: text }, "drop"),
      decision: optional(Decision),
      receipt_kind: oneOf("mediated_decision", "trace_observation", "advisory_evaluation"),
      boundary_class: oneOf("prevent", "detect_only", "advisory_only", "cannot_see"),
      observation_outcome: optional(oneOf("observed", "evaluated", "dropped")),
      tool_origin: oneOf(
        "caller_executed",
        "host_executed_provider_reported",
        "host_executed_unmediated",
      ),
      redaction_mode: oneOf("none", "summary", "redacted"),
      actor_chain: many(record({ actor_id: text, actor_kind: optional(text) }, "drop")),
      content_hash: text,
      policy_hash: text,
      evidence: many(
        record({ guard_name: text, verdict: boolean, details: optional(text) }, "drop"),
      ),
      metadata: optional(anyJson),
      trust_level: oneOf("mediated", "verified", "advisory"),
      tenant_id: optional(text),
      bbs_projection_version: optional(text),
      kernel_key: publicKey,
      ...more,
    },
    "drop",
  );
}

export const ReceiptBody = bodyWith({});
export type ReceiptBody = TypeOf<typeof ReceiptBody>;

export const Receipt = bodyWith({
  bbs_signature: optional(
    record({
      schema: text,
      projection_version: text,
      algorithm: text,
      ciphersuite: text,
      issuer_fingerprint: text,
      issuer_public_key_hex: text,
      message_count: u64,
      signature_hex: text,
    }),
  ),
  algorithm: omittedIfEd25519,
  signature,
});
export type Receipt = TypeOf<typeof Receipt>;
