/** Runs tasks that have the same key one after another. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>();
  /** Tasks that are running or waiting, under any key. */
  size = 0;

  async take<T>(key: string, task: () => T | Promise<T>): Promise<T> {
    const turn = (this.#last.get(key) ?? Promise.resolve()).then(task, task);
    this.#last.set(key, turn);
    this.size++;
    try {
      return await turn;
    } finally {
      this.size--;
      if (this.#last.get(key) === turn) this.#last.delete(key);
    }
  }
}
