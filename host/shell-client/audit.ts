// An action's audit export, and the one check of it that both the shell and `verify-audit` run.

import {
  anyJson,
  boolean,
  type CryptoPort,
  ExaminedReceipt,
  hashJson,
  isPlainObject,
  list,
  MerkleTree,
  oneOf,
  optional,
  publicKey,
  readDocument,
  record,
  type Shape,
  signature,
  type TypeOf,
  text,
  WholeDouble,
} from "#core";
import { withoutByteOrderMark } from "../crypto/bytes.ts";
import { wholeNumber } from "../kernel/shapes.ts";
import type { AuditEvent } from "./action.ts";
import { isSignedBy } from "./approval.ts";

const AuditHead = record({
  action_id: text,
  size: wholeNumber,
  merkle_root: text,
  kernel_key: publicKey,
  signature,
});
export type AuditHead = TypeOf<typeof AuditHead>;

/** The member must be there. */
const textOrNull: Shape<string | null> = (value, place) =>
  value === null ? null : text(value, place);

const AuditExport = record({
  events: list(
    record({
      seq: wholeNumber,
      type: oneOf("proposal_received", "verdict", "approval", "execution"),
      at: wholeNumber,
      data: anyJson,
      prev_hash: textOrNull,
      hash: text,
    }),
  ),
  head: AuditHead,
  /** The shell's own finding, which a verifier does not read. It is unsigned, so it can say no more. */
  verified: optional(boolean),
});

export interface AuditExport {
  readonly events: readonly AuditEvent[];
  readonly head: AuditHead;
  readonly verified: boolean;
}

export interface AuditReport {
  readonly verified: boolean;
  readonly action_id: string;
  readonly events: number;
  /** The first thing that is wrong. */
  readonly fault: string | null;
}

export function eventHash(crypto: CryptoPort, event: Omit<AuditEvent, "hash">): string {
  // Canonical JSON writes 500.0 as 500, and a tool may tell them apart.
  const doubles = leavesOf(event.data).flatMap((leaf, at) =>
    leaf instanceof WholeDouble ? [at] : [],
  );
  const whole_doubles = doubles.length > 0 ? doubles : undefined;
  return hashJson(crypto, { ...event, hash: undefined, whole_doubles });
}

/** In canonical order. */
function leavesOf(value: unknown, leaves: unknown[] = []): unknown[] {
  if (Array.isArray(value)) for (const item of value) leavesOf(item, leaves);
  else if (isPlainObject(value))
    for (const key of Object.keys(value).sort()) leavesOf(value[key], leaves);
  else if (value !== undefined) leaves.push(value);
  return leaves;
}

/** Each leaf is an event's hash, as text. */
export function auditRoot(crypto: CryptoPort, hashes: readonly string[]): string {
  return new MerkleTree(crypto, hashes).root;
}

/** @throws {InputError} when `source` is not an export at all. */
export function verifyAuditOn(
  crypto: CryptoPort,
  source: string | object,
  trustedKeys: ReadonlySet<string>,
): AuditReport {
  const { events, head } = readDocument(AuditExport, withoutByteOrderMark(source));
  const fault =
    signerFault(crypto, head, trustedKeys) ??
    chainFault(crypto, events) ??
    coverageFault(crypto, events, head) ??
    receiptFault(crypto, events, trustedKeys) ??
    null;
  return { verified: fault === null, action_id: head.action_id, events: events.length, fault };
}

function signerFault(
  crypto: CryptoPort,
  head: AuditHead,
  trustedKeys: ReadonlySet<string>,
): string | undefined {
  if (!trustedKeys.has(head.kernel_key)) return "the head's key is not a trusted key";
  return isSignedBy(crypto, head.kernel_key, head) ? undefined : "the head's signature is invalid";
}

function chainFault(crypto: CryptoPort, events: readonly AuditEvent[]): string | undefined {
  for (const [index, event] of events.entries()) {
    if (event.hash !== eventHash(crypto, event)) return `event ${index} was edited`;
    if (event.seq !== index || event.prev_hash !== (events[index - 1]?.hash ?? null))
      return `event ${index} is out of place: events were dropped, replaced or reordered`;
  }
  return undefined;
}

function coverageFault(
  crypto: CryptoPort,
  events: readonly AuditEvent[],
  head: AuditHead,
): string | undefined {
  if (events.length !== head.size || events.length === 0)
    return `the head covers ${head.size} events, and there are ${events.length}`;
  const hashes = events.map(({ hash }) => hash);
  return auditRoot(crypto, hashes) === head.merkle_root
    ? undefined
    : "the events are not the ones that the head was signed over";
}

function receiptFault(
  crypto: CryptoPort,
  events: readonly AuditEvent[],
  keys: ReadonlySet<string>,
): string | undefined {
  const index = events.findIndex(({ data }) => {
    const receipt = isPlainObject(data) ? data.receipt : undefined;
    return isPlainObject(receipt) && !new ExaminedReceipt(receipt, crypto).report(keys).ok;
  });
  return index < 0 ? undefined : `the receipt in event ${index} does not verify`;
}
