import { etc } from "@noble/ed25519";
import {
  draftReceipt,
  draftRelayedReceipt,
  ExaminedReceipt,
  list,
  optional,
  parseJson,
  type Receipt,
  ReceiptBody,
  type ReceiptDraft,
  type ReceiptReport,
  record,
  text,
  unsigned,
} from "#core";
import { backend, ed25519Signer } from "#platform";
import { decodeUtf8, messageBytes } from "../../host/crypto/bytes.ts";
import { fail, failingAs } from "./errors.ts";
import { decodeIssuers, decodeSeed } from "./keys.ts";

type ChioReport = Omit<ReceiptReport, "unsigned_members">;
type TrustedKeys = string | readonly string[] | null | undefined;

const SignRequest = /* @__PURE__ */ record(
  { body: ReceiptBody, canonical_content: optional(list(unsigned(0xff))) },
  "drop",
);

/** Takes `{ body, canonical_content }`, the content as an array of byte values. */
export function sign_receipt(requestJson: string, seedHex: string): Receipt {
  return sign("sign_receipt", requestJson, seedHex, (body, content) => {
    if (content === undefined) {
      fail(
        "canonical_content_required",
        "refusing to sign: canonical content preimage is required for public WYSIWYS signing (use sign_receipt_relaying_trusted_body_pure for the trusted-upstream-body relay seam)",
      );
    }
    return () => draftReceipt(backend, body, body.kernel_key, Uint8Array.from(content));
  });
}

/** Signs without recomputing `content_hash`. Only for a body from a producer that you trust. */
export function sign_receipt_relaying_trusted_body(requestJson: string, seedHex: string): Receipt {
  return sign(
    "sign_receipt_relaying_trusted_body",
    requestJson,
    seedHex,
    (body) => () => draftRelayedReceipt(backend, body, body.kernel_key),
  );
}

function sign(
  label: string,
  requestJson: string,
  seedHex: string,
  drafterFor: (body: ReceiptBody, content: readonly number[] | undefined) => () => ReceiptDraft,
): Receipt {
  const { body, canonical_content } = failingAs("invalid_json_input", `${label} body: `, () =>
    SignRequest(parseJson(text(requestJson))),
  );
  const signer = ed25519Signer(decodeSeed(seedHex));
  const draft = failingAs(
    "receipt_signing_failed",
    "",
    drafterFor({ ...body, kernel_key: signer.publicKey }, canonical_content),
  );
  return draft.finish(signer.sign(messageBytes(draft.message)));
}

/** As in Chio, `result` ignores the signature: a forged receipt can read `Authorized`. Gate on `authorized`. */
export function verify_receipt(envelope: Uint8Array, trustedKeys?: TrustedKeys): ChioReport {
  return verifyEnvelope(() => envelope, trustedKeys);
}

export function verifyReceiptHex(envelopeHex: string, trustedKeys?: TrustedKeys): ChioReport {
  return verifyEnvelope(() => etc.hexToBytes(envelopeHex.replace(/^0x/, "")), trustedKeys);
}

function verifyEnvelope(bytes: () => Uint8Array, trustedKeys: TrustedKeys): ChioReport {
  const keys = failingAs(
    "invalid_trusted_issuers",
    "trusted_issuers must be undefined, a hex string, or an array of hex strings: ",
    () => list(text)(typeof trustedKeys === "string" ? [trustedKeys] : (trustedKeys ?? [])),
  );
  const trusted = decodeIssuers(keys);
  const examined = failingAs(
    "invalid_receipt_envelope",
    "could not parse receipt envelope as JSON: ",
    () => new ExaminedReceipt(decodeUtf8(bytes()), backend),
  );
  return failingAs("signature_check_failed", "signature verification could not run: ", () =>
    examined.reportAsChio(trusted),
  );
}
