import {
  canonicalize,
  type Decision,
  draftReceipt,
  hashJson,
  type Json,
  type Money,
  type Receipt,
  ReceiptBody,
} from "#core";
import { backend } from "#platform";
import { proposalHash } from "../host/shell-client/approval.ts";
import { type RecordedCall, redactCall } from "./redaction.ts";
import type { FrozenCall, StoredAction } from "./store/actions.ts";
import type { Tenant } from "./tenant.ts";

/** The first opens a park. Exactly one later receipt closes it, with one of the others. */
export type ParkState = "approval_required" | "approved" | "rejected" | "expired" | "denied";

export interface Outcome {
  readonly decision: Decision;
  /** Recorded only for an action that has a proposal. */
  readonly park: ParkState;
  readonly result?: Json | undefined;
  readonly cost?: Money | undefined;
}

export function receiptFor(
  tenant: Tenant,
  action: StoredAction,
  given: FrozenCall,
  { decision, park, result = null, cost }: Outcome,
): Receipt {
  const { notary } = tenant;
  const { proposal } = action;
  // A held call's receipt is a deny too, and outlasts a rejection.
  const call: RecordedCall = decision.verdict === "deny" ? redactCall(tenant, given) : given;
  const content = canonicalize(result);
  const body = ReceiptBody({
    id: action.id,
    timestamp: tenant.now(),
    capability_id: action.capability?.id ?? "",
    tool_server: call.actuator,
    tool_name: call.operation,
    action: { parameters: call.parameters, parameter_hash: hashJson(backend, call.parameters) },
    decision,
    receipt_kind: "mediated_decision",
    boundary_class: "prevent",
    tool_origin: "caller_executed",
    redaction_mode: call.redacted ? "redacted" : "none",
    actor_chain: [{ actor_id: action.authenticated_principal, actor_kind: "agent" }],
    content_hash: backend.sha256(content),
    policy_hash: action.policy_hash,
    evidence: action.evidence,
    metadata: {
      action_id: action.id,
      request_id: action.request_id,
      catalog_hash: action.catalog_hash,
      ...(cost && { cost_charged: cost }),
      ...(proposal && {
        threshold_approval: {
          proposal_id: proposal.proposal_id,
          proposal_hash: proposalHash(backend, proposal),
          proposal_deadline: proposal.proposal_deadline,
          state: park,
        },
      }),
    },
    trust_level: "mediated",
    tenant_id: tenant.name,
    kernel_key: notary.publicKey,
  });
  const draft = draftReceipt(backend, body, notary.publicKey, content);
  return draft.finish(notary.signText(draft.message));
}
