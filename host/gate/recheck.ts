// A reply may stream for hours, so an authority that can change its mind is asked again.

import type { Authority, Ruling } from "../authority/contract.ts";
import { TIMED_OUT, within } from "../kernel/deadline.ts";
import type { PendingVerdict } from "../kernel/wire-verdict.ts";
import { isAuthorityObject, refusalIn } from "./authority.ts";
import { decisionEntry } from "./decision-log.ts";
import type { Pipeline } from "./pipeline-input.ts";
import { RequestError } from "./request-error.ts";

export const RECHECK_MS = 1000;

export function rechecks<Context>({ authorize }: Pipeline<Context>): boolean {
  return isAuthorityObject(authorize) && authorize.recheck !== undefined;
}

/** As much of a stream of Node's as it takes to break it. Only an HTTP reply has `headersSent`. */
interface Breakable {
  readonly writableEnded: boolean;
  readonly destroyed: boolean;
  readonly headersSent?: boolean;
  destroy(error: Error): unknown;
}

/**
 * Watches the stream and not its handler, which may return while a pipe still writes.
 *
 * @returns What ends the watch at once.
 */
export function breakWhenWithdrawn<Context>(
  stream: Breakable,
  recheck: Recheck<Context>,
): () => void {
  const timer = setInterval(async () => {
    if (stream.writableEnded || stream.destroyed) clearInterval(timer);
    else if (stream.headersSent !== false && (await recheck.isWithdrawn()))
      stream.destroy(recheck.error);
  }, RECHECK_MS).unref();
  return () => clearInterval(timer);
}

/** Watches one yes, at a gate that `rechecks`. */
export class Recheck<Context> {
  readonly #gate: Pipeline<Context>;
  readonly #verdict: PendingVerdict;
  #answer: boolean | Promise<boolean> = false;
  #askedAt = Date.now();
  #ruling: Ruling = false;

  constructor(gate: Pipeline<Context>, verdict: PendingVerdict) {
    this.#gate = gate;
    this.#verdict = verdict;
  }

  /** What to tell the client, once the yes is withdrawn. */
  get error(): RequestError {
    const { code = "stream_ended", message = "it withdrew its yes" } =
      refusalIn(this.#ruling) ?? {};
    const why = `the authority ended this reply, since ${message}; the call may have run`;
    return new RequestError(403, code, why);
  }

  /** However often it is called, it asks about once a second. It never rejects. */
  isWithdrawn(): boolean | Promise<boolean> {
    // A timer may fire a little early, and would then have to wait for its next turn.
    if (this.#answer !== false || Math.abs(Date.now() - this.#askedAt) < 0.9 * RECHECK_MS)
      return this.#answer;
    this.#askedAt = Date.now();
    this.#answer = this.#isRefused()
      // A `log` that throws must not keep the stream open.
      .catch(() => true)
      .then((isRefused) => {
        this.#answer = isRefused;
        return isRefused;
      });
    return this.#answer;
  }

  /** Logs one line if it is. */
  async #isRefused(): Promise<boolean> {
    const ruling = await this.#ask().catch(() => false);
    if (ruling === true) return false;
    this.#ruling = ruling;
    const refusal = refusalIn(ruling);
    this.#gate.log(decisionEntry({ outcome: "stream_ended", verdict: this.#verdict, refusal }));
    return true;
  }

  async #ask(): Promise<Ruling> {
    const { authorize, authorizeTimeoutMs, clock } = this.#gate;
    const authority = authorize as Authority<Context>;
    const timeoutMs = authority.timeoutMs ?? authorizeTimeoutMs;
    const ruling = await within(timeoutMs, authority.recheck?.(this.#verdict, clock));
    return ruling !== TIMED_OUT && (ruling ?? false);
  }
}
