// Memory that requests take turns to use.

import { RequestError } from "../request-error.ts";

/** A request may always hold this much, uncounted. Its connection takes about as much. */
export const FREE_BYTES = 65_536;

const LONGEST_WAIT_MS = 30_000;
const POLL_MS = 10;
const RENEWAL_MS = 1000;
const LAPSE_MS = 10_000;
/** workerd may never tell that a client has hung up on a tool that never answers. */
const LONGEST_HOLD_MS = 600_000;

/** What the leases of one owner may hold together. */
const OWNER_SHARE = 2 / 3;

/** The leases that hold some of it. */
export type Pool = Set<Lease>;

/**
 * One request's part of a pool. A Worker's request can be cancelled without its `finally` being
 * run, and cannot wait on a promise of another's. So a lease lapses when its request's timer stops
 * renewing it, and a request that is waiting polls.
 */
export class Lease {
  readonly capacity: number;
  readonly #pool: Pool;
  readonly #owner: string | undefined;
  #bytes = 0;
  #heldAt = 0;
  #renewedAt = 0;
  #renewal: ReturnType<typeof setInterval> | undefined;

  constructor(pool: Pool, capacity: number, owner?: string) {
    this.#owner = owner;
    this.#pool = pool;
    this.capacity = capacity;
  }

  /** The most that it could hold at this moment. */
  available(): number {
    const lapsed = Date.now() - LAPSE_MS;
    let [held, heldByOwner] = [0, 0];
    for (const other of this.#pool) {
      if (other.#renewedAt < lapsed) this.#pool.delete(other);
      else if (other !== this) {
        held += other.#bytes;
        if (this.#owner !== undefined && other.#owner === this.#owner) heldByOwner += other.#bytes;
      }
    }
    const ownersRoom =
      heldByOwner === 0 ? this.capacity : this.capacity * OWNER_SHARE - heldByOwner;
    return Math.min(this.capacity - held, ownersRoom);
  }

  /** Holds this much, in place of what it held. */
  hold(bytes: number): void {
    this.#bytes = bytes;
    if (bytes > FREE_BYTES) {
      this.#heldAt = Date.now();
      this.#renew();
      this.#renewal ??= setInterval(() => this.#renew(), RENEWAL_MS);
    } else if (this.#renewal !== undefined) {
      clearInterval(this.#renewal);
      this.#renewal = undefined;
      this.#pool.delete(this);
    }
  }

  /** Holds nothing until it can hold this much, or the whole pool if that is less. @throws {RequestError} */
  async waitFor(bytes: number): Promise<void> {
    this.hold(0);
    const deadline = Date.now() + LONGEST_WAIT_MS;
    while (bytes > FREE_BYTES && this.available() < Math.min(bytes, this.capacity)) {
      if (Date.now() > deadline)
        throw new RequestError(
          503,
          "overloaded",
          "the gate has no room for this body; nothing has run",
        );
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    }
    this.hold(bytes);
  }

  #renew(): void {
    this.#renewedAt = Date.now();
    if (this.#renewedAt - this.#heldAt > LONGEST_HOLD_MS) this.hold(0);
    else this.#pool.add(this);
  }
}
