import {
  anyJson,
  canonicalize,
  draftReceipt,
  ExaminedPassport,
  ExaminedReceipt,
  errorAt,
  expected,
  hashJson,
  InputError,
  isPlainObject,
  type Message,
  type PassportVerification,
  parameterHashFault,
  quoteName,
  type Receipt,
  ReceiptBody,
  type ReceiptReport,
  record,
  type Shape,
  unsignedMembers,
  withDefault,
} from "#core";
import { type Backend, verifyClaim } from "../crypto/backend.ts";
import { withoutByteOrderMark } from "../crypto/bytes.ts";
import type { Platform } from "../crypto/platform.ts";
import { type PublicKeys, readPublicKeys } from "../crypto/public-keys.ts";
import { type SigningKey, signerOf } from "../crypto/signer.ts";
import { systemClock } from "./options.ts";

/** A receipt's body. Each of the two hashes and the key is filled in if left out, and checked if given. */
export type ReceiptTerms = Omit<ReceiptBody, "action" | "content_hash" | "kernel_key"> & {
  readonly action: { readonly parameters: unknown; readonly parameter_hash?: string };
  readonly content_hash?: string;
  readonly kernel_key?: string;
};

export interface ReceiptOptions {
  readonly key: SigningKey;
  /** The bytes that `content_hash` is of: a tool's output as canonical JSON. Default `null`, for no output. */
  readonly content?: Message;
}

const message: Shape<Message> = (value, place) =>
  typeof value === "string" || ArrayBuffer.isView(value)
    ? (value as Message)
    : expected("text or bytes", value, place);

export async function signReceiptOn(
  platform: Platform,
  terms: ReceiptTerms,
  options: ReceiptOptions,
): Promise<Receipt> {
  const { backend } = platform;
  const { key, content } = record({
    key: anyJson,
    content: withDefault(message, canonicalize(null)),
  })(options);
  const signer = await signerOf(platform, key, "key");
  if (!isPlainObject(terms?.action))
    throw new InputError("expected a receipt's body, with an action");
  const body = ReceiptBody({
    ...terms,
    action: {
      ...terms.action,
      parameter_hash:
        terms.action.parameter_hash ?? hashJson(backend, terms.action.parameters ?? null),
    },
    content_hash: terms.content_hash ?? backend.sha256(content),
    kernel_key: terms.kernel_key ?? signer.publicKey,
  });
  // The format drops what it does not know, and a misspelt member would go unsigned.
  const [unsigned] = unsignedMembers(terms, body);
  if (unsigned) throw errorAt(unsigned.parent, `unknown field ${quoteName(`${unsigned.name}`)}`);
  const draft = draftReceipt(backend, body, signer.publicKey, content);
  const fault = parameterHashFault(backend, body);
  if (fault !== undefined) throw new InputError(fault);
  return draft.finish(await signer.sign(draft.message));
}

export async function verifyReceiptOn(
  backend: Backend,
  receipt: string | object,
  trustedKeys: PublicKeys = [],
): Promise<ReceiptReport> {
  const trusted = new Set(readPublicKeys(trustedKeys, "trustedKeys"));
  const examined = new ExaminedReceipt(withoutByteOrderMark(receipt), backend);
  await verifyClaim(backend, examined.claim);
  return examined.report(trusted);
}

export interface PassportOptions {
  readonly trustedIssuers: PublicKeys;
  /** Unix seconds. Default: the system clock. */
  readonly clock?: () => number;
}

export async function verifyPassportOn(
  backend: Backend,
  passport: string | object,
  options: PassportOptions,
): Promise<PassportVerification> {
  const trusted = new Set(readPublicKeys(options.trustedIssuers, "trustedIssuers"));
  const examined = new ExaminedPassport(withoutByteOrderMark(passport), backend);
  await verifyClaim(backend, examined.claim);
  return examined.verify(trusted, options.clock ?? systemClock);
}
