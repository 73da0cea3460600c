// Chio's portable agent passport: an issuer's signed, dated statement about an agent.

import { SignatureClaim } from "../crypto/claim.ts";
import { isHex, publicKey, signature } from "../crypto/keys.ts";
import type { CryptoPort } from "../crypto/port.ts";
import { canonicalize } from "../json/canonical.ts";
import { readDocument } from "../json/document.ts";
import { expected, record, type Shape, type TypeOf, text, type U64, u64 } from "../json/shape.ts";
import { InputError } from "../json/value.ts";
import { isTrusted } from "../verify/base.ts";
import type { TrustedIssuers } from "../verify/context.ts";
import { readClock } from "../verify/pipeline.ts";

const hex: Shape<string> = (value, place) =>
  typeof value === "string" && isHex(value) ? value.toLowerCase() : expected("hex", value, place);

const Envelope = record({
  body: record({
    schema: text,
    subject: text,
    issuer: publicKey,
    issuedAt: u64,
    expiresAt: u64,
    payloadCanonicalBytes: hex,
  }),
  signature,
});

const REASONS = {
  invalid_envelope: "invalid envelope: ",
  invalid_schema: "envelope schema tag does not match portable passport v1",
  missing_subject: "envelope subject is empty",
  invalid_validity_window: "envelope validity window is inverted",
  untrusted_issuer: "envelope issuer is not in the trusted authority set",
  invalid_signature: "envelope signature failed to verify",
  not_yet_valid: "envelope is not yet valid",
  expired: "envelope has expired",
} as const;

export type PassportVerification =
  | { readonly ok: false; readonly code: keyof typeof REASONS; readonly reason: string }
  | {
      readonly ok: true;
      readonly subject: string;
      readonly issuer_hex: string;
      readonly issued_at: U64;
      readonly expires_at: U64;
      readonly evaluated_at: number;
      /** Opaque: it is signed, and neither decoded nor checked. */
      readonly payload_canonical_hex: string;
    };

function refuse(code: keyof typeof REASONS, detail = ""): PassportVerification {
  return { ok: false, code, reason: REASONS[code] + detail };
}

/** A passport, as JSON text or parsed. An asynchronous host settles `claim` before it verifies. */
export class ExaminedPassport {
  readonly claim: SignatureClaim | undefined;
  readonly #envelope: TypeOf<typeof Envelope> | InputError;
  readonly #crypto: CryptoPort;

  constructor(source: unknown, crypto: CryptoPort) {
    this.#crypto = crypto;
    try {
      const envelope = readDocument(Envelope, source);
      this.#envelope = envelope;
      this.claim = new SignatureClaim(envelope.body.issuer, envelope.signature, () =>
        canonicalize(envelope.body),
      );
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      this.#envelope = error;
    }
  }

  /** There is no revocation check, and no proof that the presenter is the subject. */
  verify(trustedIssuers: TrustedIssuers, clock: () => number): PassportVerification {
    if (this.#envelope instanceof InputError)
      return refuse("invalid_envelope", this.#envelope.message);
    const { schema, subject, issuer, issuedAt, expiresAt, payloadCanonicalBytes } =
      this.#envelope.body;
    if (schema !== "chio.portable-agent-passport.v1") return refuse("invalid_schema");
    if (subject === "") return refuse("missing_subject");
    if (issuedAt > expiresAt) return refuse("invalid_validity_window");
    if (!isTrusted(issuer, trustedIssuers)) return refuse("untrusted_issuer");
    if (this.claim?.holds(this.#crypto) !== true) return refuse("invalid_signature");
    const now = readClock(clock);
    if (now < issuedAt) return refuse("not_yet_valid");
    if (now >= expiresAt) return refuse("expired");
    return {
      ok: true,
      subject,
      issuer_hex: issuer,
      issued_at: issuedAt,
      expires_at: expiresAt,
      evaluated_at: now,
      payload_canonical_hex: payloadCanonicalBytes,
    };
  }
}
