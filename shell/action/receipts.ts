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
import { proposalHash } from "../../host/shell-client/approval.ts";
import type { Clock } from "../clock.ts";
import type { SyncSigner } from "../store/signer.ts";
import type { RecordedCall } from "./call.ts";
import type { AnyAction } from "./states.ts";

export interface ReceiptDeps {
  readonly tenantName: string;
  readonly signer: SyncSigner;
  readonly clock: Clock;
}

/** The first opens a request for approval. Exactly one later receipt closes it, with another. */
export type ApprovalState = "approval_required" | "approved" | "rejected" | "expired" | "denied";

interface Outcome {
  readonly decision: Decision;
  /** Recorded only for an action that has a proposal. */
  readonly approval: ApprovalState;
  readonly result?: Json | undefined;
  readonly cost?: Money | undefined;
}

/** @param call It goes in as it is given: whole if it was sent to its tool, and else redacted. */
export function receiptFor(
  { tenantName, signer, clock }: ReceiptDeps,
  action: AnyAction,
  call: RecordedCall,
  { decision, approval, result = null, cost }: Outcome,
): Receipt {
  const { proposal, chain } = action;
  const content = canonicalize(result);
  const body = ReceiptBody({
    id: action.id,
    timestamp: clock.now(),
    capability_id: chain?.[0]?.capability_id ?? action.capability?.id ?? "",
    tool_server: call.server_id,
    tool_name: call.tool_name,
    action: { parameters: call.arguments, parameter_hash: hashJson(backend, call.arguments) },
    decision,
    receipt_kind: "mediated_decision",
    boundary_class: "prevent",
    tool_origin: "caller_executed",
    redaction_mode: redactionMode(call),
    actor_chain: [{ actor_id: action.authenticated_principal, actor_kind: "agent" }],
    content_hash: backend.sha256(content),
    policy_hash: action.policy_hash,
    evidence: action.evidence,
    metadata: {
      action_id: action.id,
      request_id: action.request_id,
      catalog_hash: action.catalog_hash,
      ...(chain && { chain }),
      ...(call.truncated && { truncated: call.truncated }),
      ...(cost && { cost_charged: cost }),
      ...(proposal && {
        threshold_approval: {
          proposal_id: proposal.proposal_id,
          proposal_hash: proposalHash(backend, proposal),
          proposal_deadline: proposal.proposal_deadline,
          state: approval,
        },
      }),
    },
    trust_level: "mediated",
    tenant_id: tenantName,
    kernel_key: signer.publicKey,
  });
  const draft = draftReceipt(backend, body, signer.publicKey, content);
  return draft.finish(signer.signText(draft.message));
}

function redactionMode({ truncated, redacted }: RecordedCall): "summary" | "redacted" | "none" {
  if (truncated?.parameters) return "summary";
  return redacted ? "redacted" : "none";
}
