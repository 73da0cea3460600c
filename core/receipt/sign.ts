// The core holds no private key: it drafts a receipt, and the host signs the draft's message.

import { algorithmOf } from "../crypto/keys.ts";
import type { CryptoPort, Message } from "../crypto/port.ts";
import type { Fault } from "../fault.ts";
import { InputError, isPlainObject, type Json } from "../json/value.ts";
import { trimWhitespace } from "../text.ts";
import { Receipt, type ReceiptBody } from "./format.ts";
import { coherenceFault, coveredText, hasParameterHash, signedReceiptText } from "./rules.ts";

export interface ReceiptDraft {
  readonly message: string;
  finish(signature: string): Receipt;
}

/**
 * Refuses a body whose `content_hash` is not that of `content`, so a signer signs only what it saw.
 *
 * @throws {InputError} in Chio's words.
 */
export function draftReceipt(
  crypto: CryptoPort,
  body: ReceiptBody,
  signerKey: string,
  content: Message,
): ReceiptDraft {
  const recomputed = crypto.sha256(content);
  if (recomputed !== body.content_hash) {
    throw new InputError(
      `receipt content_hash mismatch: body claimed ${body.content_hash} but signer recomputed ${recomputed} over the canonical content (WYSIWYS refused)`,
    );
  }
  return draftRelayedReceipt(crypto, body, signerKey);
}

/** For a body whose content a trusted producer has already checked. @throws {InputError} */
export function draftRelayedReceipt(
  crypto: CryptoPort,
  body: ReceiptBody,
  signerKey: string,
): ReceiptDraft {
  if (body.kernel_key !== signerKey)
    throw new InputError("receipt body kernel_key does not match the signing backend");
  const fault =
    body.bbs_projection_version === undefined
      ? coherenceFault(body)
      : "bbs_projection_version requires bbs_signature";
  if (fault !== undefined)
    throw new InputError(`receipt signing failed: canonical JSON error: ${fault}`);

  const withNonce = { ...body, metadata: metadataWithNonce(body) };
  const covered = coveredText(withNonce);
  const id = crypto.sha256(covered);
  return {
    message: signedReceiptText(covered, id),
    finish: (signature) =>
      Receipt({ ...withNonce, id, algorithm: algorithmOf(signature), signature }),
  };
}

/** Chio's signer leaves this out, and so signs receipts that can never verify. */
export function parameterHashFault(crypto: CryptoPort, body: ReceiptBody): Fault {
  return hasParameterHash(crypto, body)
    ? undefined
    : "receipt action.parameter_hash is not the hash of action.parameters";
}

/** The id that the caller gave is kept as a nonce, so that two equal calls get two receipts. */
function metadataWithNonce({ id, metadata }: ReceiptBody): Json | undefined {
  const chio_receipt_signing_nonce = trimWhitespace(id);
  if (chio_receipt_signing_nonce === "") return metadata;
  const members =
    metadata === undefined || isPlainObject(metadata) ? metadata : { original_metadata: metadata };
  return { ...(members as object | undefined), chio_receipt_signing_nonce };
}
