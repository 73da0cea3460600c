// The bytes that each principal has stored lately. The count drains at the policy's daily rate, so
// it stops a flood, and never locks out an agent for its age.

import type { Clock } from "../clock.ts";
import type { Database } from "./database.ts";
import type { Settings } from "./settings.ts";

const DAY = 86_400;

export class Usage {
  readonly #database: Database;
  readonly #settings: Settings;
  readonly #clock: Clock;

  constructor(database: Database, settings: Settings, clock: Clock) {
    this.#database = database;
    this.#settings = settings;
    this.#clock = clock;
  }

  /** @param bytes Negative to give back what has been deleted. */
  add(principal: string, bytes: number): void {
    this.#database.run(
      `INSERT INTO usage VALUES (?1, max(?2, 0), ?3) ON CONFLICT DO UPDATE
       SET bytes = max(max(bytes - max(?3 - at, 0) * ?4, 0) + ?2, 0), at = ?3`,
      ...[principal, bytes, this.#clock.exact(), this.#perDay() / DAY],
    );
  }

  /** Not above 0 if there is room now. */
  secondsUntilRoom(principal: string): number {
    const query = "SELECT bytes, at FROM usage WHERE principal = ?";
    const row = this.#database.one<{ bytes: number; at: number }>(query, principal);
    if (row === undefined) return 0;
    return (row.bytes / this.#perDay() - 1) * DAY - Math.max(this.#clock.exact() - row.at, 0);
  }

  #perDay(): number {
    return this.#settings.configuration.policy.limits.bytes_per_day;
  }
}
