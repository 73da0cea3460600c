/**
 * A capacity of which each owner may hold half of what the others leave. So one owner has at most
 * half, and several that never give anything back still leave some for the next.
 */
export class Shares {
  readonly #capacity: number;
  readonly #held = new Map<string, number>();
  #total = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  heldBy(owner: string): number {
    return this.#held.get(owner) ?? 0;
  }

  /** An owner's first amount only has to fit, and any amount fits when nothing is held. */
  hasRoom(owner: string, amount: number): boolean {
    const held = this.heldBy(owner);
    const left = this.#capacity - this.#total - amount;
    return this.#total === 0 || amount === 0 || left >= (held === 0 ? 0 : held + amount);
  }

  take(owner: string, amount: number): void {
    const held = this.heldBy(owner) + amount;
    this.#total += amount;
    if (held === 0) this.#held.delete(owner);
    else this.#held.set(owner, held);
  }

  give(owner: string, amount: number): void {
    this.take(owner, -amount);
  }
}
