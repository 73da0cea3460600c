// The decision log as lines of JSON. A reader that falls behind loses lines, and holds up no call.

import type { Writable } from "node:stream";

const BATCH_MS = 20;
const MOST_WAITING_BYTES = 8 * 2 ** 20;

export class LineLog {
  /** Is told of each line that is lost. */
  onDropped: (() => void) | undefined;
  readonly #output: Writable;
  #batch = "";
  #dropped = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(output: Writable) {
    this.#output = output;
    output.on("drain", () => this.#flush());
  }

  readonly log = (entry: object): void => {
    if (this.#output.writableLength + this.#batch.length > MOST_WAITING_BYTES) {
      this.#dropped++;
      this.onDropped?.();
    } else this.#batch += `${JSON.stringify(entry)}\n`;
    // A write for each line would cost as much as checking the call.
    this.#timer ??= setTimeout(() => this.#flush(), BATCH_MS);
  };

  /** Settles when all has been written, which may be never. */
  finish(): Promise<unknown> {
    this.#flush();
    return new Promise((resolve) => this.#output.write("", resolve));
  }

  #flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (this.#dropped > 0 && this.#output.writableLength < MOST_WAITING_BYTES / 2) {
      this.#batch += `${JSON.stringify({ event: "capgate.log_dropped", lines: this.#dropped })}\n`;
      this.#dropped = 0;
    }
    if (this.#batch !== "") this.#output.write(this.#batch);
    this.#batch = "";
  }
}
