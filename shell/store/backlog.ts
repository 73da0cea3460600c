// How many actions are held or queued, so that no call has to count rows. They are counted once,
// when the tenant wakes, and then followed.

import type { Database } from "./database.ts";

/** Whose an action is, and where it goes. */
export interface Lane {
  readonly actuator: string;
  readonly principal: string;
}

type Counts = Map<string, number>;

export class Backlog {
  readonly #held: Counts = new Map();
  readonly #queuedBy: Counts = new Map();
  readonly #queuedFor: Counts = new Map();
  readonly #lanes = new Map<string, Counts>();

  constructor(database: Database) {
    const groups = database.all<Lane & { status: string; count: number }>(
      `SELECT status, actuator, principal, count(*) AS count FROM actions
       WHERE status IN ('pending_approval', 'execution_pending') GROUP BY 1, 2, 3`,
    );
    for (const group of groups) this.add(group.status, group, group.count);
  }

  add(status: string, { actuator, principal }: Lane, change: number): void {
    if (status === "pending_approval") addTo(this.#held, principal, change);
    if (status !== "execution_pending") return;
    addTo(this.#queuedBy, principal, change);
    addTo(this.#queuedFor, actuator, change);
    const byPrincipal = this.#lanes.get(actuator) ?? new Map();
    addTo(byPrincipal, principal, change);
    if (byPrincipal.size === 0) this.#lanes.delete(actuator);
    else this.#lanes.set(actuator, byPrincipal);
  }

  heldBy(principal: string): number {
    return this.#held.get(principal) ?? 0;
  }

  /** A call counts as queued until it has finished. */
  queuedBy(principal: string): number {
    return this.#queuedBy.get(principal) ?? 0;
  }

  queuedFor(actuator: string): number {
    return this.#queuedFor.get(actuator) ?? 0;
  }

  queuedIn({ actuator, principal }: Lane): number {
    return this.#lanes.get(actuator)?.get(principal) ?? 0;
  }

  /** Those that have something queued. */
  lanes(): Lane[] {
    return [...this.#lanes].flatMap(([actuator, byPrincipal]) =>
      Array.from(byPrincipal.keys(), (principal) => ({ actuator, principal })),
    );
  }
}

function addTo(counts: Counts, name: string, change: number): void {
  const count = (counts.get(name) ?? 0) + change;
  if (count === 0) counts.delete(name);
  else counts.set(name, count);
}
