// Actions and their traces. The call is stored in the first event alone, under the signed head, so
// what is shown, what is approved and what runs are one and the same. Only a call with secrets
// is redacted there, and kept whole in encrypted-calls.ts.

import { type Json, type Receipt, stringifyJson, type ToolCall, utf8Length } from "#core";
import { backend } from "#platform";
import {
  type AuditEvent,
  fromApiCall,
  type Rejection,
  type ShellCall,
  type Status,
} from "../../host/shell-client/action.ts";
import { auditRoot, eventHash } from "../../host/shell-client/audit.ts";
import type { ActionCall, RecordedCall } from "../action/call.ts";
import {
  type ActionEvent,
  type After,
  type Before,
  checkTransition,
  IllegalTransition,
} from "../action/state-machine.ts";
import {
  type AnyAction,
  hasSettled,
  type SettledAction,
  type StoredAction,
} from "../action/states.ts";
import type { Clock } from "../clock.ts";
import type { SqlValue } from "../runtime.ts";
import type { Backlog, Lane } from "./backlog.ts";
import type { Database } from "./database.ts";
import type { EncryptedCalls } from "./encrypted-calls.ts";
import { EventStore } from "./events.ts";
import type { SyncSigner } from "./signer.ts";
import type { Usage } from "./usage.ts";

/** An event of the trace, before it is numbered and hashed. */
export interface TraceEntry {
  readonly type: AuditEvent["type"];
  readonly data: { readonly receipt?: Receipt | undefined; readonly [name: string]: unknown };
}

export interface ActionStoreDeps {
  readonly database: Database;
  readonly encryptedCalls: EncryptedCalls;
  readonly backlog: Backlog;
  readonly usage: Usage;
  readonly signer: SyncSigner;
  readonly clock: Clock;
}

export class ActionStore {
  readonly #database: Database;
  readonly #events: EventStore;
  readonly #encryptedCalls: EncryptedCalls;
  readonly #backlog: Backlog;
  readonly #usage: Usage;
  readonly #signer: SyncSigner;
  readonly #clock: Clock;

  constructor({ database, encryptedCalls, backlog, usage, signer, clock }: ActionStoreDeps) {
    this.#database = database;
    this.#events = new EventStore(database);
    this.#encryptedCalls = encryptedCalls;
    this.#backlog = backlog;
    this.#usage = usage;
    this.#signer = signer;
    this.#clock = clock;
  }

  /**
   * Stores the action in its next state, and gives it as stored. With entries for its trace, this
   * belongs in a transaction.
   *
   * @throws {IllegalTransition} before anything is written, if the state machine has no such
   *   transition, or the stored action is not in the state of `from`.
   */
  transition<Event extends ActionEvent, To extends StoredAction & After<Event>>(
    from: AnyAction & Before<Event>,
    event: Event,
    to: To,
    ...entries: TraceEntry[]
  ): To {
    checkTransition(from.status, event, to.status);
    const { action, events } = this.#extendTrace(to, entries);
    const json = stringifyJson(action);
    const [first] = events;
    const received = first?.seq === 0 ? this.#events.rowOf(action.id, first) : undefined;
    const call = first?.data as (ShellCall & { redacted?: true }) | undefined;
    const encrypted = received && call?.redacted ? this.#encryptedCalls.bytesOf(action.id) : 0;
    const lane =
      from.status === "proposed"
        ? this.#insert(action, json, call?.actuator ?? null, (received?.bytes ?? 0) + encrypted)
        : this.#update(from.status, action, json);

    // The action's own row is counted when it has stopped changing.
    let bytes = encrypted + (hasSettled(action) ? utf8Length(json) : 0);
    for (const each of events) {
      const row = (each === first && received) || this.#events.rowOf(action.id, each);
      this.#events.add(row);
      bytes += row.bytes;
    }
    if (bytes > 0) this.#usage.add(lane.principal, bytes);
    this.#database.onCommit(() => {
      this.#backlog.add(from.status, lane, -1);
      this.#backlog.add(to.status, lane, 1);
    });
    return action;
  }

  /** All that may change once an action has settled: what an identical call makes of it. */
  updateJoining(
    action: SettledAction,
    change: { readonly is_joinable: false } | { readonly collected_at: number },
  ): void {
    const changed = { ...action, ...change };
    this.#update(action.status, changed, stringifyJson(changed));
  }

  #insert(action: StoredAction, json: string, actuator: string | null, callBytes: number): Lane {
    const { id, authenticated_principal, request_id } = action;
    return this.#write(
      "proposed",
      "INSERT INTO actions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO NOTHING",
      [id, authenticated_principal, request_id, ...columnsOf(action), json, actuator, callBytes],
    );
  }

  #update(from: Status, action: StoredAction, json: string): Lane {
    return this.#write(
      from,
      "UPDATE actions SET status = ?, due_at = ?, joinable_by = ?, json = ? WHERE id = ? AND status = ?",
      [...columnsOf(action), json, action.id, from],
    );
  }

  #write(from: AnyAction["status"], statement: string, values: SqlValue[]): Lane {
    const lane = this.#database.one<Lane>(`${statement} RETURNING actuator, principal`, ...values);
    if (lane === undefined) throw new IllegalTransition(`the stored action is not ${from}`);
    return lane;
  }

  /** Chains the entries to the action's trace, and signs its new head. */
  #extendTrace<To extends StoredAction>(given: To, entries: readonly TraceEntry[]) {
    const events: AuditEvent[] = [];
    if (entries.length === 0) return { action: given, events };
    const at = this.#clock.now();
    const event_hashes = [...given.event_hashes];
    const pointers: { audit_ref?: string; receipt_seq?: number } = {};
    for (const { type, data } of entries) {
      const seq = event_hashes.length;
      const body = { seq, type, at, data: data as Json, prev_hash: event_hashes.at(-1) ?? null };
      const hash = eventHash(backend, body);
      events.push({ ...body, hash });
      event_hashes.push(hash);
      if (type === "verdict") pointers.audit_ref = hash;
      if (data.receipt) pointers.receipt_seq = seq;
    }
    const head = this.#signer.sign({
      action_id: given.id,
      size: event_hashes.length,
      merkle_root: auditRoot(backend, event_hashes),
      kernel_key: this.#signer.publicKey,
    });
    return { action: { ...given, ...pointers, event_hashes, head }, events };
  }

  withId(id: string): StoredAction | undefined {
    return this.#where("id = ?", id)[0];
  }

  /** For an id that came from this store. No action is ever deleted. */
  get(id: string): StoredAction {
    const action = this.withId(id);
    if (action === undefined) throw new Error(`the action ${id} is not stored`);
    return action;
  }

  withRequestId(principal: string, requestId: string): StoredAction | undefined {
    return this.#where("principal = ? AND request_id = ?", principal, requestId)[0];
  }

  joinable(principal: string, callHash: string): StoredAction[] {
    return this.#where("principal = ? AND joinable_by = ?", principal, callHash);
  }

  /** Ids that follow the action `after`: oldest first if they await approval, else newest first. */
  page(status: Status | undefined, after: string | undefined, limit: number): string[] {
    const [beyond, order] = status === "pending_approval" ? [">", "ASC"] : ["<", "DESC"];
    return this.#ids(
      `${status ? "status = ?" : "true"}
       ${after ? `AND seq ${beyond} (SELECT seq FROM actions WHERE id = ?)` : ""}
       ORDER BY seq ${order} LIMIT ?`,
      ...[status, after, limit].filter((value) => value !== undefined),
    );
  }

  pendingApproval(): string[] {
    return this.#ids("status = 'pending_approval'");
  }

  due(status: Status, now: number, limit: number): string[] {
    return this.#ids("status = ? AND due_at <= ? ORDER BY due_at LIMIT ?", status, now, limit);
  }

  /** The lane's call that has been due the longest, apart from those that are under way. */
  firstQueued(
    { actuator, principal }: Lane,
    now: number,
    running: ReadonlySet<string>,
    mostBytes = Number.MAX_SAFE_INTEGER,
  ) {
    return this.#database.one<{ id: string; bytes: number }>(
      `SELECT id, call_bytes AS bytes FROM actions INDEXED BY actions_queued
       WHERE status = 'execution_pending' AND actuator = ? AND principal = ? AND due_at <= ?
         AND call_bytes <= ? AND instr(?, id) = 0 ORDER BY due_at LIMIT 1`,
      ...[actuator, principal, now, mostBytes, [...running].join(" ")],
    );
  }

  /** Infinity if there is none. */
  firstDueAfter(status: Status, time: number): number {
    const query = "SELECT min(due_at) AS at FROM actions WHERE status = ? AND due_at > ?";
    return this.#database.one<{ at: number | null }>(query, status, time)?.at ?? Infinity;
  }

  events(id: string): AuditEvent[] {
    return this.#events.all(id);
  }

  /** With its secrets, unless the action has ended without running. */
  callOf(action: StoredAction): ActionCall {
    const recorded = this.recordedCallOf(action);
    return (recorded.redacted && this.#encryptedCalls.of(action.id)) || recorded;
  }

  recordedCallOf({ id }: StoredAction): RecordedCall {
    return fromApiCall(this.#events.dataOf<ShellCall>(id, 0));
  }

  /** Quicker than the whole call. */
  toolOf({ id }: StoredAction): Pick<ToolCall, "server_id" | "tool_name"> {
    const { actuator, operation } = this.#events.outlineOf<ShellCall>(id, 0);
    return { server_id: actuator, tool_name: operation };
  }

  receiptOf({ id, receipt_seq: seq }: StoredAction): Receipt | null {
    return seq === undefined ? null : this.#events.dataOf<{ receipt: Receipt }>(id, seq).receipt;
  }

  /** Its latest receipt is the one that settled it. */
  finishedAt(action: SettledAction): number {
    return Number(this.receiptOf(action)?.timestamp);
  }

  rejectionOf({ id, status, receipt_seq: seq }: StoredAction): Rejection | null {
    if (status !== "rejected" || seq === undefined) return null;
    const { decision, approver, note } = this.#events.outlineOf<Rejection & { decision: string }>(
      id,
      seq,
    );
    return decision === "rejected" ? { approver, note } : null;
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

/** What its row has beside its JSON, to be found by. */
function columnsOf({ status, due_at, is_joinable, call_hash }: StoredAction): SqlValue[] {
  return [status, due_at, is_joinable ? call_hash : null];
}
