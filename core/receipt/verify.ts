import { SignatureClaim } from "../crypto/claim.ts";
import { algorithmOf } from "../crypto/keys.ts";
import type { CryptoPort } from "../crypto/port.ts";
import { readDocument } from "../json/document.ts";
import { anyJson } from "../json/shape.ts";
import { type JsonObject, pointerTo } from "../json/value.ts";
import { isTrusted } from "../verify/base.ts";
import type { TrustedIssuers } from "../verify/context.ts";
import { type Decision, Receipt } from "./format.ts";
import { coherenceFault, coveredText, hasParameterHash, signedReceiptText } from "./rules.ts";
import { unsignedMembers } from "./unsigned-members.ts";

export interface ReceiptReport {
  /** Genuine in every member, and from a trusted key. True for a genuine deny as well. */
  readonly ok: boolean;
  /** `ok`, and a mediated allow. Nothing else here may gate anything. */
  readonly authorized: boolean;
  /** A label for people. `Unverified` stands for `Authorized` or `Allowed` unless `ok`. */
  readonly result: (typeof LABELS)[keyof typeof LABELS] | "Authorized" | "Unverified";
  readonly decision: Decision["verdict"] | "none";
  readonly receipt_id: string;
  readonly receipt_kind: Receipt["receipt_kind"];
  readonly boundary_class: Receipt["boundary_class"];
  readonly receipt_id_valid: boolean;
  readonly parameter_hash_valid: boolean;
  readonly signature_valid: boolean;
  readonly signer_key_hex: string;
  readonly signer_trusted: boolean;
  /** JSON pointers to the members that the signature does not cover. Any makes `ok` false. */
  readonly unsigned_members: readonly string[];
}

const LABELS = {
  trace_observation: "Observed",
  advisory_evaluation: "Advisory",
  allow: "Allowed",
  deny: "Denied",
  cancelled: "Cancelled",
  incomplete: "Incomplete",
  none: "Invalid",
} as const;

/** A receipt that has been read. An asynchronous host settles `claim` before it asks for a report. */
export class ExaminedReceipt {
  readonly receipt: Receipt;
  readonly claim: SignatureClaim;
  readonly #crypto: CryptoPort;
  readonly #covered: string;
  readonly #given: JsonObject;

  /** @throws {InputError} when `source`, JSON text or a parsed object, is not a receipt. */
  constructor(source: unknown, crypto: CryptoPort) {
    this.#given = readDocument(anyJson, source) as JsonObject;
    const receipt = Receipt(this.#given);
    this.receipt = receipt;
    this.#crypto = crypto;
    this.#covered = coveredText(receipt);
    this.claim = new SignatureClaim(receipt.kernel_key, receipt.signature, () =>
      signedReceiptText(this.#covered, receipt.id, receipt.bbs_signature),
    );
  }

  /** It reads no clock, and cannot check `content_hash`: the content is not in the receipt. */
  report(trustedKeys: TrustedIssuers): ReceiptReport {
    const report = { ...this.reportAsChio(trustedKeys), unsigned_members: this.#unsigned() };
    if (report.ok && report.unsigned_members.length === 0) return report;
    const soundsLikeYes = report.result === "Authorized" || report.result === "Allowed";
    const result = soundsLikeYes ? "Unverified" : report.result;
    return { ...report, ok: false, authorized: false, result };
  }

  #unsigned(): string[] {
    const { algorithm, ...others } = this.#given;
    const pointers = unsignedMembers(others, this.receipt).map((place) => pointerTo(place));
    // `algorithm` is never signed, so it may only repeat what the signature's own form says.
    const actual = algorithmOf(this.receipt.signature);
    return (algorithm ?? actual) === actual ? pointers : [...pointers, "/algorithm"];
  }

  /** Chio passes over unsigned members, and its label ignores the signature. */
  reportAsChio(trustedKeys: TrustedIssuers): Omit<ReceiptReport, "unsigned_members"> {
    const { receipt } = this;
    const { receipt_kind, boundary_class } = receipt;
    const receipt_id_valid = this.#crypto.sha256(this.#covered) === receipt.id;
    const parameter_hash_valid = hasParameterHash(this.#crypto, receipt);
    const signature_valid =
      receipt_id_valid &&
      coherenceFault(receipt) === undefined &&
      hasSoundBbs(receipt) &&
      this.claim.holds(this.#crypto);
    const signer_trusted = isTrusted(receipt.kernel_key, trustedKeys);
    const ok = signature_valid && parameter_hash_valid && signer_trusted;

    const decision = receipt.decision?.verdict ?? "none";
    const isMediated = receipt_kind === "mediated_decision";
    const claimsAuthorization =
      isMediated &&
      boundary_class === "prevent" &&
      receipt.observation_outcome === undefined &&
      decision === "allow";

    return {
      ok,
      authorized: ok && claimsAuthorization,
      result: claimsAuthorization ? "Authorized" : LABELS[isMediated ? decision : receipt_kind],
      decision,
      receipt_id: receipt.id,
      receipt_kind,
      boundary_class,
      receipt_id_valid,
      parameter_hash_valid,
      signature_valid,
      signer_key_hex: receipt.kernel_key,
      signer_trusted,
    };
  }
}

/** As in Chio's portable verifier, only the attachment's form is checked. */
function hasSoundBbs({ bbs_signature: bbs, bbs_projection_version: version }: Receipt): boolean {
  if (bbs === undefined) return version === undefined;
  return (
    version === "chio.bbs-projection.receipt.v1" &&
    bbs.projection_version === version &&
    bbs.schema === "chio.receipt.bbs_signature.v1" &&
    bbs.algorithm === "bbs" &&
    bbs.ciphersuite === "BBS_BLS12381G1_XMD:SHA-256_SSWU_RO_" &&
    bbs.message_count === 14 &&
    /^[\w.:-]{1,128}$/.test(bbs.issuer_fingerprint) &&
    /^[\da-f]{192}$/.test(bbs.issuer_public_key_hex) &&
    /^[\da-f]+$/.test(bbs.signature_hex) &&
    bbs.signature_hex.length % 2 === 0
  );
}
