// What signing and verifying a receipt have to agree on.

import type { CryptoPort } from "../crypto/port.ts";
import type { Fault } from "../fault.ts";
import { canonicalize, canonicalizeWithout } from "../json/canonical.ts";
import type { Decision, Receipt, ReceiptBody } from "./format.ts";

/** The canonical JSON of the members that the id is the hash of. */
export function coveredText(body: ReceiptBody): string {
  return canonicalizeWithout(body, "id", "bbs_signature", "algorithm", "signature");
}

/** What the kernel key signs. Put together by hand, so that a large body is written only once. */
export function signedReceiptText(
  covered: string,
  id: string,
  bbs?: Receipt["bbs_signature"],
): string {
  const attachment = bbs === undefined ? "" : `"bbs_signature":${canonicalize(bbs)},`;
  return `{${attachment}"body":${covered},"id":${canonicalize(id)}}`;
}

export function hasParameterHash(crypto: CryptoPort, { action }: ReceiptBody): boolean {
  return crypto.sha256(canonicalize(action.parameters)) === action.parameter_hash;
}

const KINDS = {
  mediated_decision: { boundary: "prevent", trust: "mediated" },
  trace_observation: { boundary: "detect_only", trust: "verified" },
  advisory_evaluation: { boundary: "advisory_only", trust: "advisory" },
} as const;

/** Only a kernel that could have stopped the call may record a decision about it. */
export function coherenceFault(body: ReceiptBody): Fault {
  const { receipt_kind: kind, decision, observation_outcome: outcome } = body;
  const { boundary, trust } = KINDS[kind];
  if (body.boundary_class === "cannot_see") {
    return `${kind} receipts cannot use cannot_see as a signed runtime boundary`;
  }
  if (kind === "mediated_decision") {
    if (body.boundary_class !== boundary || decision === undefined || outcome !== undefined) {
      return `${kind} receipts require a prevent boundary, no observation outcome, and a decision`;
    }
  } else if (decision !== undefined) {
    return `${kind} receipts must not carry ${asChioPrints(decision)} as an authorization decision`;
  } else if (body.boundary_class !== boundary || outcome === undefined) {
    return `${kind} receipts require ${boundary} boundary and observation outcome`;
  }
  return body.trust_level === trust ? undefined : `${kind} receipts require trust_level ${trust}`;
}

function asChioPrints(decision: Decision): string {
  if (decision.verdict === "allow") return "Allow";
  const reason = `reason: ${JSON.stringify(decision.reason)}`;
  if (decision.verdict === "deny")
    return `Deny { ${reason}, guard: ${JSON.stringify(decision.guard)} }`;
  return `${decision.verdict === "cancelled" ? "Cancelled" : "Incomplete"} { ${reason} }`;
}
