/** Runs tasks that have the same key one after another. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<unknown>>();
  /** Tasks that are running or waiting, under any key. */
  size = 0;

  async run<T>(key: string, task: () => T | Promise<T>): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(task, task);
    this.#last.set(key, result);
    this.size++;
    try {
      return await result;
    } finally {
      this.size--;
      if (this.#last.get(key) === result) this.#last.delete(key);
    }
  }
}
