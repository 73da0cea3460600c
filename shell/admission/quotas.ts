// The policy's limits on new actions. A call past one is refused, which is no verdict on it: it
// leaves no action, and spends nothing.

import { LimitReached } from "../../host/gate/limit-reached.ts";
import type { Clock } from "../clock.ts";
import type { Rests } from "../execution/rests.ts";
import type { Backlog, Lane } from "../store/backlog.ts";
import type { Settings } from "../store/settings.ts";
import type { Usage } from "../store/usage.ts";

export interface QuotaDeps {
  readonly settings: Settings;
  readonly backlog: Backlog;
  readonly usage: Usage;
  readonly rests: Rests;
  readonly clock: Clock;
}

/** An agent may make this many seconds' worth of calls at once. */
const BURST_SECONDS = 10;

/** An agent's own places in a queue that others have filled. */
const RESERVED_PLACES = 4;

/** Half of all that a tenant decides at once, while guards take their time. */
const MOST_DECIDING = 512;

// Nobody knows when a tool or an approver will answer, so these are only good times to ask again.
const QUEUE_SECONDS = 1;
const HELD_SECONDS = 30;

// A refusal takes time too, so those to an agent that ignores them are spaced out.
const REFUSALS_PER_SECOND = 100;
const LONGEST_PAUSE = 1;

interface Pace {
  /** Seconds' worth of calls that it was ahead of its rate, and when. */
  ahead: number;
  at: number;
  deciding: number;
  /** When its refusals so far would all have been given, at their rate. */
  refusedUntil: number;
}

export class Quotas {
  readonly #deps: QuotaDeps;
  /** In memory: a tenant sleeps only after a pause, in which these would have run down. */
  readonly #paces = new Map<string, Pace>();

  constructor(deps: QuotaDeps) {
    this.#deps = deps;
  }

  /** Runs `decide` if the principal may have one more action of any kind. @throws {LimitReached} */
  async withNewAction<T>(principal: string, decide: () => Promise<T>): Promise<T> {
    const { calls_per_second, bytes_per_day } = this.#limits();
    const pace = this.#paceOf(principal);
    const step = 1 / calls_per_second;
    // Half a step allows for the rounding of the sum.
    const early = pace.ahead + step / 2 - BURST_SECONDS;
    if (early > 0)
      refuse(
        "rate_limited",
        `${principal} is over ${calls_per_second} calls a second`,
        early + step / 2,
      );
    if (pace.deciding >= MOST_DECIDING)
      refuse("rate_limited", `${principal} has ${MOST_DECIDING} calls being decided`, 1);
    const untilRoom = this.#deps.usage.secondsUntilRoom(principal);
    if (untilRoom > 0)
      refuse(
        "storage_limited",
        `${principal} is over ${bytes_per_day} stored bytes a day`,
        untilRoom,
      );

    pace.ahead += step;
    pace.deciding++;
    try {
      return await decide();
    } catch (error) {
      pace.ahead -= step;
      throw error;
    } finally {
      pace.deciding--;
    }
  }

  /** In the transaction that queues a new action. One that was approved is never refused. */
  checkQueue(lane: Lane): void {
    const { backlog, rests, clock } = this.#deps;
    const { queued_per_actuator, queued_per_agent } = this.#limits();
    const { actuator, principal } = lane;
    const reserved = Math.min(RESERVED_PLACES, queued_per_actuator);
    if (backlog.queuedFor(actuator) >= queued_per_actuator && backlog.queuedIn(lane) >= reserved) {
      const wait = Math.max((rests.endOf(actuator) ?? 0) - clock.exact(), QUEUE_SECONDS);
      refuse(
        "queue_full",
        `${actuator} has reached its limit of ${queued_per_actuator} queued calls`,
        wait,
      );
    }
    if (backlog.queuedBy(principal) >= queued_per_agent)
      refuse(
        "too_many_queued",
        `${principal} has reached its limit of ${queued_per_agent} queued calls`,
        QUEUE_SECONDS,
      );
  }

  /** In the transaction that holds a new action. */
  checkHeld(principal: string): void {
    const { held_per_agent } = this.#limits();
    if (this.#deps.backlog.heldBy(principal) >= held_per_agent)
      refuse(
        "too_many_held",
        `${principal} has reached its limit of ${held_per_agent} calls that wait for approval`,
        HELD_SECONDS,
      );
  }

  /** Counts a refusal, and gives the seconds to hold it back. A second's worth go at once. */
  pauseBeforeRefusal(principal: string): number {
    const pace = this.#paceOf(principal);
    const owed = Math.max(pace.refusedUntil - pace.at, 0) + 1 / REFUSALS_PER_SECOND;
    const pause = Math.min(owed - 1, LONGEST_PAUSE);
    pace.refusedUntil = pace.at + 1 + pause;
    return Math.max(pause, 0);
  }

  #paceOf(principal: string): Pace {
    const now = this.#deps.clock.exact();
    const pace = this.#paces.get(principal) ?? { ahead: 0, at: now, deciding: 0, refusedUntil: 0 };
    pace.ahead = Math.max(pace.ahead - Math.max(now - pace.at, 0), 0);
    pace.at = now;
    this.#paces.set(principal, pace);
    return pace;
  }

  #limits() {
    return this.#deps.settings.configuration.policy.limits;
  }
}

/** The message has the wait too, since a model is shown no header. */
function refuse(code: string, cause: string, wait: number): never {
  const seconds = Math.ceil(wait);
  throw new LimitReached(
    code,
    `${cause}. This call has not run: try again in ${seconds} s`,
    seconds,
  );
}
