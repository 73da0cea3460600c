/** A number of places, given out in the order in which they were asked for. */
export class Semaphore {
  readonly #patienceMs: number | undefined;
  readonly #waiting: ((isTaken: boolean) => void)[] = [];
  #free: number;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #isStuck = false;

  /** @param patienceMs How long the queue may stand still. Without it, for ever. */
  constructor(places: number, patienceMs?: number) {
    this.#free = places;
    this.#patienceMs = patienceMs;
  }

  /** `false` if the queue has stood still for too long. */
  async take(): Promise<boolean> {
    if (this.#free > 0) {
      this.#free--;
      return true;
    }
    if (this.#isStuck) return false;
    return await new Promise((resolve) => {
      if (this.#waiting.push(resolve) === 1) this.#watch();
    });
  }

  give(): void {
    const next = this.#waiting.shift();
    if (next) next(true);
    else this.#free++;
    this.#isStuck = false;
    this.#watch();
  }

  #watch(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    if (this.#patienceMs === undefined || this.#waiting.length === 0) return;
    this.#timer = setTimeout(() => {
      this.#isStuck = true;
      for (const resolve of this.#waiting.splice(0)) resolve(false);
    }, this.#patienceMs);
  }
}
