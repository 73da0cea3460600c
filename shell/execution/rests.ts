// An actuator that keeps failing is sent nothing for a while, and then one call at a time until it
// answers. Its other calls stay queued, with no attempt counted.

import type { Clock } from "../clock.ts";
import type { Actuator } from "../config/catalog.ts";
import type { Settings } from "../store/settings.ts";

/** In a row, and more than the attempts of one call. */
const MOST_FAILURES = 10;

// In seconds. Each rest is twice as long as the one before.
const FIRST_REST = 1;
const LONGEST_REST = 30;

interface Trouble {
  failures: number;
  rest?: { readonly seconds: number; readonly end: number };
}

export class Rests {
  readonly #settings: Settings;
  readonly #clock: Clock;
  /** By the catalog's entry, so a new configuration starts afresh. */
  readonly #troubles = new WeakMap<Actuator, Trouble>();

  constructor(settings: Settings, clock: Clock) {
    this.#settings = settings;
    this.#clock = clock;
  }

  recordAnswer(actuator: Actuator): void {
    this.#troubles.delete(actuator);
  }

  recordFailure(actuator: Actuator): void {
    const trouble = this.#troubles.get(actuator) ?? { failures: 0 };
    this.#troubles.set(actuator, trouble);
    const now = this.#clock.exact();
    const { rest } = trouble;
    // A call that fails during a rest was sent before it.
    if (++trouble.failures < MOST_FAILURES || (rest && now < rest.end)) return;
    const seconds = rest ? Math.min(2 * rest.seconds, LONGEST_REST) : FIRST_REST;
    trouble.rest = { seconds, end: now + seconds };
  }

  /** Of its latest rest, which may be over. Unset if it has answered since, or has had none. */
  endOf(name: string): number | undefined {
    const actuator = this.#settings.configuration.catalog.actuators.get(name);
    const end = actuator && this.#troubles.get(actuator)?.rest?.end;
    // A stop fails queued calls without sending them, and a rest must not carry them past it.
    return end === undefined || this.#settings.halt() ? undefined : end;
  }
}
