// The webhook notices that have yet to be delivered, one for an action.

import type { Database } from "./database.ts";

export class NoticeQueue {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  add(actionId: string, dueAt: number): void {
    this.#database.run("INSERT INTO notices VALUES (?, 0, ?)", actionId, dueAt);
  }

  /** After an attempt that failed. */
  postpone(actionId: string, dueAt: number): void {
    const query = "UPDATE notices SET attempts = attempts + 1, due_at = ? WHERE action_id = ?";
    this.#database.run(query, dueAt, actionId);
  }

  remove(actionId: string): void {
    this.#database.run("DELETE FROM notices WHERE action_id = ?", actionId);
  }

  failedAttempts(actionId: string): number {
    const query = "SELECT attempts FROM notices WHERE action_id = ?";
    return this.#database.one<{ attempts: number }>(query, actionId)?.attempts ?? 0;
  }

  due(now: number, limit: number): string[] {
    const query = "SELECT action_id FROM notices WHERE due_at <= ? ORDER BY due_at LIMIT ?";
    return this.#database.all<{ action_id: string }>(query, now, limit).map((row) => row.action_id);
  }

  /** Infinity if there is none. */
  firstDueAfter(time: number): number {
    const query = "SELECT min(due_at) AS at FROM notices WHERE due_at > ?";
    return this.#database.one<{ at: number | null }>(query, time)?.at ?? Infinity;
  }
}
