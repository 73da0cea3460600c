// Which queued call goes next. Actuators share the slots and the memory, and an actuator's agents
// take turns. The queues themselves are on disk.

import type { Clock } from "../clock.ts";
import { Shares } from "../concurrency/shares.ts";
import { DISPATCH_BYTES } from "../limits.ts";
import type { ActionStore } from "../store/actions.ts";
import type { Backlog, Lane } from "../store/backlog.ts";
import type { Rests } from "./rests.ts";

export interface TurnDeps {
  readonly actions: ActionStore;
  readonly backlog: Backlog;
  readonly rests: Rests;
  readonly clock: Clock;
}

const SLOTS = 64;

/** A call this small needs only a slot, so it never waits for large ones. */
const UNCOUNTED_BYTES = 16_384;

export interface Turn {
  readonly id: string;
  end(): void;
}

interface LaneState extends Lane {
  readonly running: Set<string>;
  /** The number of its latest turn. */
  latest: number;
}

export class Turns {
  readonly #deps: TurnDeps;
  readonly #slots = new Shares(SLOTS);
  readonly #bytes = new Shares(DISPATCH_BYTES);
  readonly #lanes = new Map<string, LaneState>();
  #count = 0;

  constructor(deps: TurnDeps) {
    this.#deps = deps;
  }

  /** Takes the room for a call that is due and may start, if there is one. */
  next(): Turn | undefined {
    const now = this.#deps.clock.exact();
    // Room that a call is waiting for is not given to smaller ones whose turn comes after it.
    const shortOfBytes = new Set<string>();
    for (const lane of this.#waitingLanes(now)) {
      const first = this.#deps.actions.firstQueued(lane, now, lane.running);
      if (first === undefined) continue;
      const { actuator } = lane;
      const bytes = first.bytes > UNCOUNTED_BYTES ? first.bytes : 0;
      if (bytes === 0 || (!shortOfBytes.has(actuator) && this.#bytes.hasRoom(actuator, bytes)))
        return this.#start(lane, first.id, bytes);
      shortOfBytes.add(actuator);
      const small = this.#deps.actions.firstQueued(lane, now, lane.running, UNCOUNTED_BYTES);
      if (small) return this.#start(lane, small.id, 0);
    }
    return undefined;
  }

  /** When the first rest ends that has calls waiting for it. Infinity if there is none. */
  firstRestEnd(now: number): number {
    const { backlog, rests } = this.#deps;
    const ends = backlog.lanes().map(({ actuator }) => rests.endOf(actuator) ?? now);
    return ends.reduce((first, end) => (end > now ? Math.min(first, end) : first), Infinity);
  }

  /** Those with the least under way first, and then those that have waited longest. */
  #waitingLanes(now: number): LaneState[] {
    const { backlog } = this.#deps;
    const slotsOf = ({ actuator }: Lane): number => this.#slots.heldBy(actuator);
    return backlog
      .lanes()
      .filter(({ actuator }) => this.#hasSlot(actuator, now))
      .map((lane) => this.#stateOf(lane))
      .filter((lane) => backlog.queuedIn(lane) > lane.running.size)
      .sort(
        (a, b) => slotsOf(a) - slotsOf(b) || a.running.size - b.running.size || a.latest - b.latest,
      );
  }

  #hasSlot(actuator: string, now: number): boolean {
    if (!this.#slots.hasRoom(actuator, 1)) return false;
    const restEnd = this.#deps.rests.endOf(actuator);
    return restEnd === undefined || (now >= restEnd && this.#slots.heldBy(actuator) === 0);
  }

  #stateOf(lane: Lane): LaneState {
    // Neither name has a space.
    const name = `${lane.actuator} ${lane.principal}`;
    const state = this.#lanes.get(name) ?? { ...lane, running: new Set(), latest: 0 };
    this.#lanes.set(name, state);
    return state;
  }

  #start(lane: LaneState, id: string, bytes: number): Turn {
    const { actuator, running } = lane;
    running.add(id);
    lane.latest = ++this.#count;
    this.#slots.take(actuator, 1);
    this.#bytes.take(actuator, bytes);
    const end = (): void => {
      running.delete(id);
      this.#slots.give(actuator, 1);
      this.#bytes.give(actuator, bytes);
    };
    return { id, end };
  }
}
