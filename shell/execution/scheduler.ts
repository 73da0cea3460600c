// What is due is in the database, and the alarm is always set for it. Work is also started at once,
// without waiting for the alarm, which then matters only after a crash or for a later time.

import type { StoredAction } from "../action/states.ts";
import { logFailure } from "../log-failure.ts";
import type { TenantStorage } from "../runtime.ts";
import type { NoticeQueue } from "../store/notices.ts";
import { type TurnDeps, Turns } from "./turns.ts";

export interface SchedulerDeps extends TurnDeps {
  readonly notices: NoticeQueue;
}

type Alarm = Pick<TenantStorage, "setAlarm">;

/** The work that can fall due for an action. */
interface Jobs {
  execute(id: string): Promise<StoredAction>;
  expire(id: string): Promise<unknown>;
  notify(id: string): Promise<unknown>;
}

/** How long a request waits for its execution before it is told to poll. */
const PATIENCE_MS = 5000;

/** Seconds until work that is due or running is looked at again. */
const WATCHDOG = 2;

/** Of expiries, and of notices. */
const MOST_AT_ONCE = 64;

export class Scheduler {
  readonly #deps: SchedulerDeps;
  readonly #alarm: Alarm;
  readonly #jobs: Jobs;
  readonly #turns: Turns;
  readonly #expiring = new Set<string>();
  readonly #notifying = new Set<string>();
  readonly #waiters = new Map<string, Set<(action?: StoredAction) => void>>();
  #hasBacklog = false;
  #alarmAt = Number.POSITIVE_INFINITY;

  constructor(deps: SchedulerDeps, alarm: Alarm, jobs: Jobs) {
    this.#deps = deps;
    this.#alarm = alarm;
    this.#jobs = jobs;
    this.#turns = new Turns(deps);
  }

  /**
   * Takes up an action that was just committed or found. If it is to run, gives it when it has
   * settled, or as it is once patience is up. Only its id is kept meanwhile.
   */
  follow(action: StoredAction): Promise<StoredAction> {
    const { id, status } = action;
    if (status === "pending_approval") this.#startDue();
    if (status !== "execution_pending") return Promise.resolve(action);
    this.#wakeBy(this.#now() + WATCHDOG);
    this.#dispatch();
    return this.#settled(id).then((settled) => settled ?? this.#deps.actions.get(id));
  }

  onAlarm(): void {
    this.#alarmAt = Number.POSITIVE_INFINITY;
    this.#startDue();
  }

  /** Sets the alarm for whatever is next. On waking, that may be at once. */
  arm(overdueDelay = 0): void {
    const now = this.#now();
    const { actions, notices } = this.#deps;
    for (const firstDueAfter of [
      (time: number) => actions.firstDueAfter("pending_approval", time),
      (time: number) => actions.firstDueAfter("execution_pending", time),
      (time: number) => notices.firstDueAfter(time),
    ]) {
      if (firstDueAfter(0) <= now) this.#wakeBy(now + overdueDelay);
      this.#wakeBy(firstDueAfter(now));
    }
  }

  #startDue(): void {
    const { actions, notices } = this.#deps;
    const now = this.#now();
    this.arm(WATCHDOG);
    this.#hasBacklog = false;
    for (const id of actions.due("pending_approval", now, MOST_AT_ONCE + 1))
      this.#run(this.#expiring, id, () => this.#jobs.expire(id));
    this.#dispatch();
    for (const id of notices.due(now, MOST_AT_ONCE + 1))
      this.#run(this.#notifying, id, () => this.#jobs.notify(id));
  }

  /** As in `#run`, the watchdog comes back to work that has thrown. */
  #dispatch(): void {
    for (let turn = this.#turns.next(); turn; turn = this.#turns.next())
      this.#execute(turn.id)
        .finally(turn.end)
        .then(() => this.#dispatch())
        .catch(logFailure);
    this.#wakeBy(this.#turns.firstRestEnd(this.#now()));
  }

  async #execute(id: string): Promise<void> {
    const action = await this.#jobs.execute(id);
    if (action.due_at !== null) return this.#wakeBy(action.due_at);
    for (const resolve of this.#waiters.get(id) ?? []) resolve(action);
  }

  /** After a failure the work is still due, and the watchdog comes back to it. */
  #run(running: Set<string>, id: string, work: () => Promise<unknown>): void {
    if (running.has(id)) return;
    if (running.size >= MOST_AT_ONCE) {
      this.#hasBacklog = true;
      return;
    }
    running.add(id);
    work()
      .finally(() => running.delete(id))
      .then(() => this.#hasBacklog && this.#startDue())
      .catch(logFailure);
  }

  #settled(id: string): Promise<StoredAction | undefined> {
    const waiters = this.#waiters.get(id) ?? new Set();
    this.#waiters.set(id, waiters);
    return new Promise((resolve) => {
      const finish = (action?: StoredAction): void => {
        clearTimeout(timer);
        waiters.delete(finish);
        if (waiters.size === 0) this.#waiters.delete(id);
        resolve(action);
      };
      const timer = setTimeout(() => finish(), PATIENCE_MS);
      waiters.add(finish);
    });
  }

  #wakeBy(time: number): void {
    if (time >= this.#alarmAt) return;
    this.#alarmAt = time;
    const delay = Math.max(Math.ceil((time - this.#now()) * 1000), 1);
    this.#alarm.setAlarm(Date.now() + delay).catch(logFailure);
  }

  #now(): number {
    return this.#deps.clock.exact();
  }
}
