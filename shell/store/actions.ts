// Actions and their traces. The call is stored in the first event alone, under the signed head, so
// what is shown, what is approved and what runs are one and the same. Only a call with secrets
// is redacted there, and kept whole in sealed-calls.ts.

import { hashJson, type Json, type Receipt, stringifyJson } from "#core";
import { backend } from "#platform";
import type {
  Action,
  ActionDetail,
  AuditEvent,
  Rejection,
  Status,
} from "../../host/shell-client/action.ts";
import type { ApprovalToken } from "../../host/shell-client/approval.ts";
import { type AuditHead, auditRoot, eventHash } from "../../host/shell-client/audit.ts";
import type { Evidence } from "../guards/guard.ts";
import type { Notary } from "../notary.ts";
import type { RecordedCall } from "../redaction.ts";
import { openSealedCall } from "../sealed-calls.ts";
import type { Database } from "./database.ts";
import type { Hold } from "./ledger.ts";

type Mutable<T> = { -readonly [Name in keyof T]: T[Name] };

/** The members of an action that are worked out when it is shown. */
type Derived =
  "approvers" | "approved_by" | "rejection" | "receipt" | "outcome_unknown" | "polling_url";

export interface StoredAction extends Mutable<Omit<Action, Derived>> {
  readonly key_id: string;
  /** Of the call and its intent. */
  readonly call_hash: string;
  /** Set for a call without a request id, while an identical call has to find it. */
  is_joinable: boolean;
  /** When its outcome was given, if a repeat soon after is to be refused. */
  collected_at?: number;
  /** Unset when the token could not be read. */
  capability?: { readonly id: string; readonly digest: string } | undefined;
  grant_index?: number;
  evidence: readonly Evidence[];
  /** Cleared in the transaction that releases or settles it, so that happens once. */
  hold: Hold;
  /** Whether the admission hook has reserved something that a denial must give back. */
  has_reservation?: boolean;
  eligible?: readonly { readonly identifier: string; readonly public_key: string }[];
  approvals: readonly { readonly approver: string; readonly token: ApprovalToken }[];
  /** Of the agent's key, as it was when the call was authorized. */
  registration_hash?: string;
  /** How many times the call has been sent. */
  attempts: number;
  /** How many of those may have run without the shell hearing of it. */
  unanswered?: number;
  /** Tries that ended before the call was sent. */
  false_starts?: number;
  /** When the scheduler next looks at it: a held action's deadline, or the time of an attempt. */
  due_at: number | null;
  event_hashes: string[];
  /** The event with the latest receipt. */
  receipt_seq?: number;
  head?: AuditHead;
}

/** Whether it failed without the shell learning if the tool ran. */
export function isOutcomeUnknown({ status, unanswered = 0 }: StoredAction): boolean {
  return status === "execution_failed" && unanswered > 0;
}

/** The data of the first event. */
export type FrozenCall = Pick<
  ActionDetail,
  "actuator" | "operation" | "parameters" | "actor" | "risk" | "governed_intent"
>;

export function hashOfCall({
  actuator,
  operation,
  parameters,
  governed_intent,
}: FrozenCall): string {
  return hashJson(backend, { actuator, operation, parameters, governed_intent });
}

export interface NewEvent {
  readonly type: AuditEvent["type"];
  readonly data: { readonly receipt?: Receipt | undefined; readonly [name: string]: unknown };
}

export class ActionStore {
  readonly #database: Database;
  readonly #notary: Notary;

  constructor(database: Database, notary: Notary) {
    this.#database = database;
    this.#notary = notary;
  }

  /** Appends the events, signs the new head and writes the action. It belongs in a transaction. */
  save(action: StoredAction, now: number, ...events: NewEvent[]): void {
    for (const event of events) this.#append(action, now, event);
    if (events.length > 0) {
      action.head = this.#notary.sign({
        action_id: action.id,
        size: action.event_hashes.length,
        merkle_root: auditRoot(backend, action.event_hashes),
        kernel_key: this.#notary.publicKey,
      });
    }
    this.#database.run(
      `INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
       SET status = excluded.status, due_at = excluded.due_at, joinable_by = excluded.joinable_by,
           json = excluded.json`,
      action.id,
      action.authenticated_principal,
      action.request_id,
      action.status,
      action.due_at,
      action.is_joinable ? action.call_hash : null,
      stringifyJson(action),
    );
  }

  #append(action: StoredAction, at: number, { type, data }: NewEvent): void {
    const seq = action.event_hashes.length;
    const body = {
      seq,
      type,
      at,
      data: data as Json,
      prev_hash: action.event_hashes.at(-1) ?? null,
    };
    const hash = eventHash(backend, body);
    const json = stringifyJson({ ...body, hash });
    this.#database.run("INSERT INTO events VALUES (?, ?, ?)", action.id, seq, json);
    action.event_hashes.push(hash);
    if (type === "verdict") action.audit_ref = hash;
    if (data.receipt) action.receipt_seq = seq;
  }

  withId(id: string): StoredAction | undefined {
    return this.#where("id = ?", id)[0];
  }

  withRequestId(principal: string, requestId: string): StoredAction | undefined {
    return this.#where("principal = ? AND request_id = ?", principal, requestId)[0];
  }

  joinable(principal: string, callHash: string): StoredAction[] {
    return this.#where("principal = ? AND joinable_by = ?", principal, callHash);
  }

  /** Ids that follow the action `after`: oldest first when held, and otherwise newest first. */
  page(status: Status | undefined, after: string | undefined, limit: number): string[] {
    const [beyond, order] = status === "pending_approval" ? [">", "ASC"] : ["<", "DESC"];
    return this.#ids(
      `${status ? "status = ?" : "true"}
       ${after ? `AND seq ${beyond} (SELECT seq FROM actions WHERE id = ?)` : ""}
       ORDER BY seq ${order} LIMIT ?`,
      ...[status, after, limit].filter((value) => value !== undefined),
    );
  }

  held(): string[] {
    return this.#ids("status = 'pending_approval'");
  }

  due(status: Status, now: number, limit: number): string[] {
    return this.#ids("status = ? AND due_at <= ? ORDER BY due_at LIMIT ?", status, now, limit);
  }

  events(id: string): AuditEvent[] {
    return this.#database.documents("SELECT json FROM events WHERE action_id = ? ORDER BY seq", id);
  }

  /** With its secrets, unless the action has ended without running. */
  callOf(action: StoredAction): FrozenCall {
    const recorded = this.recordedCallOf(action);
    return (recorded.redacted && openSealedCall(this.#database, action.id)) || recorded;
  }

  /** As the trace has it. */
  recordedCallOf({ id }: StoredAction): RecordedCall {
    return this.#dataOf(id, 0);
  }

  receiptOf({ id, receipt_seq: seq }: StoredAction): Receipt | null {
    return seq === undefined ? null : this.#dataOf<{ receipt: Receipt }>(id, seq).receipt;
  }

  /** Of a settled action, whose latest receipt is the one that settled it. */
  finishedAt(action: StoredAction): number {
    return Number(this.receiptOf(action)?.timestamp);
  }

  rejectionOf({ id, status, receipt_seq: seq }: StoredAction): Rejection | null {
    if (status !== "rejected") return null;
    const { decision, approver, note } = this.#dataOf<Rejection & { decision: string }>(
      id,
      seq as number,
    );
    return decision === "rejected" ? { approver, note } : null;
  }

  #dataOf<T>(id: string, seq: number): T {
    const query = "SELECT json FROM events WHERE action_id = ? AND seq = ?";
    return this.#database.documents<AuditEvent>(query, id, seq)[0]?.data as T;
  }

  #where(condition: string, ...values: string[]): StoredAction[] {
    return this.#database.documents(`SELECT json FROM actions WHERE ${condition}`, ...values);
  }

  #ids(condition: string, ...values: (string | number)[]): string[] {
    return this.#database
      .all<{ id: string }>(`SELECT id FROM actions WHERE ${condition}`, ...values)
      .map(({ id }) => id);
  }
}
