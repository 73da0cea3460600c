// A trace is signed and cannot be edited, so a call with secrets goes into it redacted. The whole
// call is kept here, and deleted if it never runs. It is encrypted because SQLite leaves a deleted
// row's bytes in its free pages and its log.

import { hashJson, parseJson, stringifyJson } from "#core";
import { backend } from "#platform";
import { decrypt, encrypt } from "../../host/crypto/platform-node.ts";
import { fromApiCall, type ShellCall, toApiCall } from "../../host/shell-client/action.ts";
import type { ActionCall } from "../action/call.ts";
import type { Database } from "./database.ts";

export class EncryptedCalls {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(actionId: string, call: ActionCall): void {
    const bytes = encrypt(this.#keyFor(actionId), stringifyJson(toApiCall(call)));
    this.#database.run("INSERT INTO sealed_calls VALUES (?, ?)", actionId, bytes);
  }

  /** Gives nothing for a row that is missing or damaged. Such a call is never sent. */
  of(actionId: string): ActionCall | undefined {
    const query = "SELECT bytes FROM sealed_calls WHERE action_id = ?";
    const row = this.#database.one<{ bytes: ArrayBuffer }>(query, actionId);
    if (row === undefined) return undefined;
    const key = this.#keyFor(actionId);
    try {
      const text = decrypt(key, new Uint8Array(row.bytes));
      return fromApiCall(parseJson(text) as unknown as ShellCall);
    } catch {
      return undefined;
    }
  }

  /** 0 if there is none. */
  bytesOf(actionId: string): number {
    const query = "SELECT length(bytes) AS size FROM sealed_calls WHERE action_id = ?";
    return this.#database.one<{ size: number }>(query, actionId)?.size ?? 0;
  }

  remove(actionId: string): void {
    this.#database.run("DELETE FROM sealed_calls WHERE action_id = ?", actionId);
  }

  /** Each action has its own, so a row cannot stand in for another's. */
  #keyFor(actionId: string): string {
    return hashJson(backend, ["sealed call", this.#database.identity().seed, actionId]);
  }
}
