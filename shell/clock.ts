import { readClock } from "#core";

/** Unix seconds, by the deployment's clock. */
export class Clock {
  /** With their fraction, for scheduling. */
  readonly exact: () => number;

  constructor(exact: () => number) {
    this.exact = exact;
  }

  /** Whole, for all that is compared with a token or signed. */
  now(): number {
    return readClock(this.exact);
  }
}
