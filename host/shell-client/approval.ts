// Chio's two approval artifacts: the shell's proposal, and an approver's answer to it.

import {
  type CryptoPort,
  canonicalize,
  labelled,
  oneOf,
  optional,
  publicKey,
  record,
  signature,
  type TypeOf,
  text,
  verifySignature,
} from "#core";
import { randomHex } from "../crypto/bytes.ts";
import { wholeNumber } from "../kernel/shapes.ts";

export const PROPOSAL_SCHEMA = "chio.threshold-approval-proposal.v1";

export const Proposal = record({
  schema: oneOf(PROPOSAL_SCHEMA),
  proposal_id: text,
  request_id: text,
  governed_intent_hash: text,
  subject: publicKey,
  authorizing_capability_digest: text,
  policy_hash: text,
  /** The quorum. */
  threshold: wholeNumber,
  eligible_set_digest: text,
  proposal_created_at: wholeNumber,
  proposal_deadline: wholeNumber,
  policy_authority: publicKey,
  signature,
});
export type Proposal = TypeOf<typeof Proposal>;

export const ApprovalToken = record({
  id: text,
  approver: publicKey,
  subject: publicKey,
  governed_intent_hash: text,
  request_id: text,
  threshold_proposal_hash: text,
  issued_at: wholeNumber,
  expires_at: wholeNumber,
  decision: oneOf("approved", "denied"),
  algorithm: optional(oneOf("ed25519", "p256", "p384", "hybrid")),
  signature,
});
export type ApprovalToken = TypeOf<typeof ApprovalToken>;

export function proposalHash(crypto: CryptoPort, proposal: Proposal): string {
  return crypto.sha256(labelled(PROPOSAL_SCHEMA, proposal));
}

/** What an approver signs. It is valid for as long as the proposal is. */
export function approvalBody(
  crypto: CryptoPort,
  proposal: Proposal,
  answer: Pick<ApprovalToken, "approver" | "decision" | "issued_at">,
): Omit<ApprovalToken, "signature"> {
  return {
    ...answer,
    id: `apr_${randomHex(16)}`,
    subject: proposal.subject,
    governed_intent_hash: proposal.governed_intent_hash,
    request_id: proposal.request_id,
    threshold_proposal_hash: proposalHash(crypto, proposal),
    expires_at: proposal.proposal_deadline,
  };
}

/** For anything that is signed over its canonical JSON without `signature` and `algorithm`. */
export function isSignedBy(
  crypto: CryptoPort,
  key: string,
  artifact: { readonly signature: string },
): boolean {
  const signed = canonicalize({ ...artifact, signature: undefined, algorithm: undefined });
  return verifySignature(crypto, key, artifact.signature, signed);
}
