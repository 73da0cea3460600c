// The rows of the traces. A call's parameters are in its first event and in each of its receipts,
// and are stored once, beside the first event. In a row's `json` a null keeps their place.

import { type Json, parseJson, type Receipt, stringifyJson, utf8Length } from "#core";
import type { AuditEvent } from "../../host/shell-client/action.ts";
import type { Database } from "./database.ts";

/** In the column `parameters` of a later event. A null there means that `json` is whole. */
const SAME_AS_FIRST = "";

interface Row {
  readonly json: string;
  readonly parameters: string | null;
}

interface NewRow extends Row {
  readonly actionId: string;
  readonly seq: number;
  readonly bytes: number;
}

interface Data {
  readonly parameters?: unknown;
  readonly receipt?: Receipt | undefined;
}

export class EventStore {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** For an event after the first, the first must have been added. */
  rowOf(actionId: string, event: AuditEvent): NewRow {
    const parameters = this.#takenOut(actionId, event);
    const json = stringifyJson(parameters === null ? event : withParameters(event, null));
    const bytes = utf8Length(json) + utf8Length(parameters ?? "");
    return { actionId, seq: event.seq, json, parameters, bytes };
  }

  add({ actionId, seq, json, parameters }: NewRow): void {
    this.#database.run("INSERT INTO events VALUES (?, ?, ?, ?)", actionId, seq, json, parameters);
  }

  /** A receipt has other parameters than the first event if only one of them is redacted. */
  #takenOut(actionId: string, { seq, data }: AuditEvent): string | null {
    const { parameters, receipt } = data as Data;
    if (seq === 0) return parameters === undefined ? null : stringifyJson(parameters);
    if (receipt === undefined) return null;
    const query = "SELECT 1 FROM events WHERE action_id = ? AND seq = 0 AND parameters = ?";
    const text = stringifyJson(receipt.action.parameters);
    return this.#database.one(query, actionId, text) ? SAME_AS_FIRST : null;
  }

  all(actionId: string): AuditEvent[] {
    const query = "SELECT json, parameters FROM events WHERE action_id = ? ORDER BY seq";
    const rows = this.#database.all<Row>(query, actionId);
    const shared = parseJson(rows[0]?.parameters ?? "null");
    return rows.map((row) => eventOf(row, shared));
  }

  dataOf<T>(actionId: string, seq: number): T {
    const row = this.#database.one<Row>(
      `SELECT json, iif(parameters = ?3, (SELECT parameters FROM events WHERE action_id = ?1 AND seq = 0),
         parameters) AS parameters FROM events WHERE action_id = ?1 AND seq = ?2`,
      ...[actionId, seq, SAME_AS_FIRST],
    );
    return (row && eventOf(row, parseJson(row.parameters ?? "null")).data) as T;
  }

  /** For a reader that has no use for the parameters, which may then be null. */
  outlineOf<T>(actionId: string, seq: number): T {
    const query = "SELECT json FROM events WHERE action_id = ? AND seq = ?";
    return this.#database.documents<AuditEvent>(query, actionId, seq)[0]?.data as T;
  }
}

function eventOf(row: Row, parameters: Json): AuditEvent {
  const event = parseJson(row.json) as unknown as AuditEvent;
  return row.parameters === null ? event : withParameters(event, parameters);
}

function withParameters(event: AuditEvent, parameters: Json): AuditEvent {
  const data = event.data as Data;
  const { receipt } = data;
  const changed = receipt
    ? { receipt: { ...receipt, action: { ...receipt.action, parameters } } }
    : { parameters };
  return { ...event, data: { ...data, ...changed } as Json };
}
