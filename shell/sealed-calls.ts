// A trace is signed and cannot be edited, so a call with secrets goes into it redacted. The whole
// call is kept here, and deleted if it never runs. It is encrypted because SQLite leaves a deleted
// row's bytes in its free pages and its log.

import { hashJson, parseJson, stringifyJson } from "#core";
import { backend } from "#platform";
import { decrypt, encrypt } from "../host/crypto/platform-node.ts";
import type { FrozenCall } from "./store/actions.ts";
import type { Database } from "./store/database.ts";

/** Each action has its own, so a row cannot stand in for another's. */
function keyFor(database: Database, actionId: string): string {
  return hashJson(backend, ["sealed call", database.identity().seed, actionId]);
}

export function sealCall(database: Database, actionId: string, call: FrozenCall): void {
  const bytes = encrypt(keyFor(database, actionId), stringifyJson(call));
  database.run("INSERT INTO sealed_calls VALUES (?, ?)", actionId, bytes);
}

/** Gives nothing for a row that is missing or damaged. Such a call is never sent. */
export function openSealedCall(database: Database, actionId: string): FrozenCall | undefined {
  const query = "SELECT bytes FROM sealed_calls WHERE action_id = ?";
  const row = database.one<{ bytes: ArrayBuffer }>(query, actionId);
  if (row === undefined) return undefined;
  const key = keyFor(database, actionId);
  try {
    return parseJson(decrypt(key, new Uint8Array(row.bytes))) as unknown as FrozenCall;
  } catch {
    return undefined;
  }
}

/** Whether there was one. */
export function discardSealedCall(database: Database, actionId: string): boolean {
  const query = "DELETE FROM sealed_calls WHERE action_id = ? RETURNING action_id";
  return database.one(query, actionId) !== undefined;
}
