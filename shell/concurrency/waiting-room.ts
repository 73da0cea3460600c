import { Shares } from "./shares.ts";

interface Waiter {
  readonly amount: number;
  enter(): void;
}

/** Shares that are waited for. Owners take turns, and each one's requests keep their order. */
export class WaitingRoom {
  readonly #shares: Shares;
  readonly #patienceMs: number;
  /** In the order of their turns. */
  readonly #lines = new Map<string, Set<Waiter>>();

  constructor(capacity: number, patienceMs: number) {
    this.#shares = new Shares(capacity);
    this.#patienceMs = patienceMs;
  }

  /** `false` if patience ran out first. */
  take(owner: string, amount: number): Promise<boolean> {
    return new Promise((resolve) => {
      const line = this.#lines.get(owner) ?? new Set();
      const enter = (): void => {
        clearTimeout(timer);
        resolve(true);
      };
      const waiter = { amount, enter };
      const timer = setTimeout(() => {
        line.delete(waiter);
        resolve(false);
        this.#letIn();
      }, this.#patienceMs);
      this.#lines.set(owner, line.add(waiter));
      this.#letIn();
    });
  }

  give(owner: string, amount: number): void {
    this.#shares.give(owner, amount);
    this.#letIn();
  }

  #letIn(): void {
    // A line that is served goes to the end of the map, where this loop meets it again.
    for (const [owner, line] of this.#lines) {
      const [first] = line;
      if (first && !this.#shares.hasRoom(owner, first.amount)) continue;
      this.#lines.delete(owner);
      if (first === undefined) continue;
      line.delete(first);
      this.#lines.set(owner, line);
      this.#shares.take(owner, first.amount);
      first.enter();
    }
  }
}
