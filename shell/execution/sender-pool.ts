import { Semaphore } from "../concurrency/semaphore.ts";
import type { ShellVariables } from "../runtime.ts";
import { SenderLink } from "./sender.ts";

/** Long enough to serve a busy tenant, and short, since an open socket keeps both objects awake. */
const IDLE_MS = 1000;

/** A tenant's links to its senders. There are as many senders as its requests need. */
export class SenderPool {
  readonly #tenant: string;
  readonly #variables: ShellVariables;
  readonly #perSender: number;
  readonly #opening: Semaphore;
  /** By each sender's number, how many links it has. */
  readonly #loads: number[] = [];
  readonly #idle = new Map<SenderLink, ReturnType<typeof setTimeout>>();

  constructor(
    tenant: string,
    variables: ShellVariables,
    most: { perSender: number; opening: number },
  ) {
    this.#tenant = tenant;
    this.#variables = variables;
    this.#perSender = most.perSender;
    this.#opening = new Semaphore(most.opening);
  }

  async take(): Promise<SenderLink> {
    const idle = this.#takeIdle();
    if (idle) return idle;
    await this.#opening.take();
    try {
      return this.#takeIdle() ?? (await this.#open());
    } finally {
      this.#opening.give();
    }
  }

  give(link: SenderLink): void {
    const close = (): void => {
      this.#idle.delete(link);
      link.channel.close();
    };
    if (link.isReady) this.#idle.set(link, setTimeout(close, IDLE_MS));
    else close();
  }

  #takeIdle(): SenderLink | undefined {
    for (const [link, timer] of this.#idle) {
      clearTimeout(timer);
      this.#idle.delete(link);
      if (link.isReady) return link;
    }
    return undefined;
  }

  async #open(): Promise<SenderLink> {
    const loads = this.#loads;
    let sender = 0;
    while (loads[sender] === this.#perSender) sender++;
    const count = (change: number): void => {
      loads[sender] = (loads[sender] ?? 0) + change;
    };
    count(1);
    try {
      const link = await SenderLink.open(this.#variables, this.#tenant, sender);
      link.channel.closed.addEventListener("abort", () => count(-1));
      return link;
    } catch (error) {
      count(-1);
      throw error;
    }
  }
}
