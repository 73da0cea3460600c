/** A time limit on some requests. It runs from when the first of them leaves. */
export class Timeout {
  readonly #seconds: number;
  readonly #controller = new AbortController();
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(seconds: number) {
    this.#seconds = seconds;
  }

  static async over<T>(seconds: number, work: (timeout: Timeout) => Promise<T>): Promise<T> {
    const timeout = new Timeout(seconds);
    try {
      return await work(timeout);
    } finally {
      timeout.#clear();
    }
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  start(): void {
    this.#timer ??= setTimeout(() => this.expire(), this.#seconds * 1000);
  }

  expire(): void {
    this.#clear();
    this.#controller.abort();
  }

  /** @throws if the time runs out first. */
  async pause(milliseconds: number): Promise<void> {
    await scheduler.wait(Math.min(milliseconds, this.#seconds * 1000), { signal: this.signal });
  }

  #clear(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
  }
}

declare const scheduler: {
  wait(milliseconds: number, options: { signal: AbortSignal }): Promise<void>;
};
