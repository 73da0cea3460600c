// Cloudflare lets six requests of one object wait for their headers, and silently queues a seventh.
// A call that timed out in that queue would look as if it might have run. So every request first
// gets a connection on which it leaves at once: the tenant's own, or else a sender's.
// On its own machine the shell has no such limit, and sends everything itself.

import { Semaphore } from "../concurrency/semaphore.ts";
import type { Timeout } from "../concurrency/timeout.ts";
import type { Endpoint } from "../config/endpoint.ts";
import type { ShellVariables } from "../runtime.ts";
import { type Outgoing, prepareRequest, sendRequest } from "./request.ts";
import { SenderPool } from "./sender-pool.ts";

const PLATFORM_LIMIT = 6;

/** The rest are for reaching senders, in case the platform counts that too. */
const DIRECT = 4;

/** One is spare, because a sender hears a moment late that a request has been given up. */
const PER_SENDER = PLATFORM_LIMIT - 1;

/** While direct connections come free this often, waiting for one costs less than a sender. */
const PATIENCE_MS = 10;

export interface Exchange<T> {
  readonly timeout: Timeout;
  /** Called at the moment when the request can leave. If it throws, nothing is sent. */
  write(): Outgoing;
  read(response: Response): Promise<T>;
}

export class Connections {
  readonly #variables: ShellVariables;
  readonly #direct: Semaphore | undefined;
  readonly #senders: SenderPool;

  constructor(tenant: string, variables: ShellVariables, hasUsersCode: boolean) {
    this.#variables = variables;
    if (variables.CAPGATE_MACHINE) this.#direct = new Semaphore(Infinity, PATIENCE_MS);
    // Users' code may make requests of its own, which nothing here can count.
    else if (!hasUsersCode) this.#direct = new Semaphore(DIRECT, PATIENCE_MS);
    this.#senders = new SenderPool(tenant, variables, {
      perSender: PER_SENDER,
      opening: PLATFORM_LIMIT - DIRECT,
    });
  }

  /** Runs a job that sends, from its first request until its outcome is stored, as a drain allows. */
  unlessDraining<T>(job: () => Promise<T>): Promise<T> {
    return this.#variables.CAPGATE_MACHINE?.unlessDraining(job) ?? job();
  }

  /** The shell's only way to send anything. */
  async send<T>(endpoint: Endpoint, { timeout, write, read }: Exchange<T>): Promise<T> {
    const isDirect = await this.#direct?.take();
    const link = isDirect ? undefined : await this.#senders.take();
    try {
      const { signal } = timeout;
      signal.throwIfAborted();
      const request = prepareRequest(endpoint, this.#variables, write());
      timeout.start();
      return await read(
        await (link?.send(request, signal) ?? sendRequest(request, this.#variables, signal)),
      );
    } finally {
      // Not at the headers: a bound Worker's own requests count as ours, and may come after them.
      if (link) this.#senders.give(link);
      else this.#direct?.give();
    }
  }
}
