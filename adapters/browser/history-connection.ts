import { append, type Bounds, type Database, openDatabase, type Row } from "./history-store.ts";

type Work<T> = (database: Database) => Promise<T>;

/** One tab's hold on the history. Work is done in the order in which it was asked for. */
export class Connection {
  readonly #name: string;
  readonly #bounds: Bounds;
  readonly #listener: BroadcastChannel | undefined;
  #database: Database | undefined;
  #lastWork: Promise<unknown> = Promise.resolve();
  #batch: { readonly rows: Row[]; readonly written: Promise<void> } | undefined;

  constructor(name: string, bounds: Bounds, onChange: (() => void) | undefined) {
    this.#name = name;
    this.#bounds = bounds;
    // On a server there is nothing to hear, and an open channel would keep the process alive.
    if (onChange === undefined || !("indexedDB" in globalThis)) return;
    this.#listener = new BroadcastChannel(name);
    this.#listener.onmessage = () => onChange();
  }

  use<T>(work: Work<T>): Promise<T> {
    return this.#inTurn(async () => work(await this.#open()));
  }

  async change(work: Work<void>): Promise<void> {
    await this.use(work);
    const channel = new BroadcastChannel(this.#name);
    channel.postMessage("changed");
    channel.close();
  }

  /** Rows that wait together share a transaction, which is most of what a write costs. */
  append(row: Row): Promise<void> {
    if (this.#batch === undefined) {
      const rows: Row[] = [];
      const seal = (): void => {
        if (this.#batch?.rows === rows) this.#batch = undefined;
      };
      const written = this.change((database) => {
        seal();
        return append(database, rows, this.#bounds);
      });
      this.#batch = { rows, written: written.finally(seal) };
    }
    this.#batch.rows.push(row);
    return this.#batch.written;
  }

  close(): Promise<void> {
    this.#listener?.close();
    return this.#inTurn(async () => this.#release());
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#batch = undefined;
    const result = this.#lastWork.then(work);
    this.#lastWork = result.catch(() => undefined);
    return result;
  }

  /** Tried anew after a failure, because a user can unblock or clear storage at any time. */
  async #open(): Promise<Database> {
    // Another tab that upgrades or deletes the database waits until this one lets go.
    const release = (): void => this.#release();
    this.#database ??= await openDatabase(this.#name, { blocking: release, terminated: release });
    return this.#database;
  }

  #release(): void {
    this.#database?.close();
    this.#database = undefined;
  }
}
