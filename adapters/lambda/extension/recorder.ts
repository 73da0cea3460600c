// The record of a check: a log line always, an item if there is a table, signed if there is a key.

import { randomUUID } from "node:crypto";
import { deny, type Receipt, shorten } from "#core";
import { brief, briefId, withoutTokens } from "../../../host/gate/decision-log.ts";
import { denyVerdict, type WireVerdict } from "../../../host/kernel/wire-verdict.ts";
import { type Signer, signReceipt } from "../../../host/public.ts";
import type { Checked } from "./chio-request.ts";
import { report, writeLine } from "./log.ts";
import type { Item, ReceiptQueue } from "./receipt-queue.ts";

/** What Chio's Lambda answer has beside the wire verdict's members. */
interface Observation {
  readonly receipt_id: string;
  readonly decision: WireVerdict["verdict"];
  readonly authoritative: false;
  readonly receipt_kind: "trace_observation";
  readonly boundary_class: "detect_only";
  readonly tool_server: string;
  readonly tool_name: string;
  readonly timestamp: number;
  readonly request_id: string | undefined;
  receipt?: Receipt;
}

/** As JSON, so that the log, the table and the answer share one writing of each. */
export interface Recorded {
  /** The kernel's, unless the check could not be recorded. */
  readonly verdict: string;
  readonly observation: string;
}

export interface Sinks {
  readonly queue: ReceiptQueue | undefined;
  /** Whether a check is denied when the queue has no room for its record. */
  readonly deniesOverflow: boolean;
  readonly signing: { readonly key: Signer; readonly policyHash: string } | undefined;
}

const QUEUE_FULL = "the queue of records for CHIO_RECEIPT_TABLE is full";
const LOG_HEAD = '{"event":"capgate.check","schema":"capgate.check.v1"}';

/** Rejects if the log cannot be written, and the check then has no answer. */
export async function recordCheck(sinks: Sinks, checked: Checked): Promise<Recorded> {
  const { queue, deniesOverflow, signing } = sinks;
  const kept = bounded(checked.verdict);
  const capabilityId = kept.capability_id ?? brief(checked.claimedId) ?? "";
  const observed = observe(checked);
  if (signing) observed.receipt = await sign(signing, observed, capabilityId, kept);
  const observation = JSON.stringify(observed);
  const verdict = JSON.stringify(checked.verdict);
  const record = mergeJson(observation, kept === checked.verdict ? verdict : JSON.stringify(kept));

  const isQueued = queue?.add(itemOf(observed, capabilityId, kept.reason, record)) ?? true;
  if (!isQueued && deniesOverflow && checked.verdict.verdict !== "deny") {
    const verdict = denyVerdict(deny("internal_error", QUEUE_FULL));
    return recordCheck(sinks, { ...checked, verdict, claimedId: capabilityId });
  }
  const logged = writeLine(mergeJson(LOG_HEAD, record));
  await (isQueued ? logged : Promise.all([logged, reportUnwritten([observed.receipt_id])]));
  return { verdict, observation };
}

/** Names records that the table will never get, so that they can be recovered from the log. */
export function reportUnwritten(receipt_ids: readonly string[]): Promise<void> {
  return report("capgate.records_unwritten", { receipt_ids });
}

/** One object from the texts of two, which both have members and share none. */
export function mergeJson(first: string, second: string): string {
  return `${first.slice(0, -1)},${second.slice(1)}`;
}

/** A request chooses these texts, and one item that is too large would fail its whole batch. */
function bounded(verdict: WireVerdict): WireVerdict {
  const reason = shorten(withoutTokens(verdict.reason), 2048);
  const names = verdict.chain.flatMap(({ capability_id, grant }) => [
    capability_id,
    grant?.max_cost_per_invocation?.currency,
    grant?.max_total_cost?.currency,
  ]);
  if (reason === verdict.reason && names.every((name) => brief(name) === name)) return verdict;
  return JSON.parse(JSON.stringify({ ...verdict, reason }), (key, value) => {
    if (typeof value !== "string") return value;
    if (key === "capability_id") return briefId(value, verdict.capability_id ?? "");
    return key === "currency" ? brief(value) : value;
  });
}

function observe({ call, verdict }: Checked): Observation {
  const now = Date.now();
  return {
    receipt_id: uuidV7(now),
    decision: verdict.verdict,
    authoritative: false,
    receipt_kind: "trace_observation",
    boundary_class: "detect_only",
    tool_server: brief(call.server_id) ?? "",
    tool_name: brief(call.tool_name) ?? "",
    timestamp: Math.floor(now / 1000),
    request_id: brief(call.request_id),
  };
}

/** RFC 9562: the time, then what follows the version digit of a random UUID. */
function uuidV7(unixMs: number): string {
  const time = unixMs.toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}

function sign(
  { key, policyHash }: NonNullable<Sinks["signing"]>,
  {
    receipt_id,
    timestamp,
    tool_server,
    tool_name,
    receipt_kind,
    boundary_class,
    request_id,
  }: Observation,
  capability_id: string,
  verdict: object,
): Promise<Receipt> {
  return signReceipt(
    {
      id: receipt_id,
      timestamp,
      capability_id,
      tool_server,
      tool_name,
      // Not even their hash, from which a short argument could be guessed.
      action: { parameters: null },
      redaction_mode: "redacted",
      receipt_kind,
      boundary_class,
      observation_outcome: "evaluated",
      tool_origin: "caller_executed",
      trust_level: "verified",
      policy_hash: policyHash,
      metadata: { verdict: { ...verdict }, request_id: request_id ?? null },
    },
    { key },
  );
}

function itemOf(
  observation: Observation,
  capabilityId: string,
  reason: string,
  json: string,
): Item {
  const { receipt_id, timestamp, tool_server, tool_name, decision, receipt } = observation;
  return {
    receipt_id: { S: receipt_id },
    timestamp: { N: String(timestamp) },
    capability_id: { S: capabilityId },
    tool_server: { S: tool_server },
    tool_name: { S: tool_name },
    decision: { S: decision },
    reason: { S: reason },
    payload: { S: receipt ? JSON.stringify(receipt) : json },
  };
}
