// Puts a call to the person, in the way that the client has for it.

import type { Question, Refusal } from "../../../host/authority/contract.ts";
import type { Ask } from "../../../host/authority/options.ts";
import {
  ASKING_FAILED,
  answerIn,
  CANNOT_ASK,
  elicitation,
  hasForms,
  NOT_GIVEN,
  notApproved,
  TOO_LONG,
  tooLate,
} from "../../../host/gate/mcp/elicitation.ts";
import type { Members, Message } from "../../../host/gate/mcp/message.ts";
import { CLIENT_CAPABILITIES } from "../../../host/gate/mcp/meta-keys.ts";
import { questionText } from "../../../host/gate/mcp/question-text.ts";
import type { CallState } from "./attempt.ts";
import type { RequestsToClient } from "./requests-to-client.ts";
import type { Rounds } from "./rounds.ts";

/** Each holds its call in memory, and nobody answers more at once. */
const MOST_WAITING = 64;
const TOO_MANY = notApproved(`and ${MOST_WAITING} other calls are waiting for that already`);

export const CANCELLED: Refusal = { code: "cancelled", message: "the client has cancelled it" };

export interface Asking {
  readonly timeoutMs: number;
  /** From the configuration, in place of elicitation. */
  readonly ask: Ask | undefined;
}

/** Why nobody can be asked; or the result that asks; or the answer to come. It never rejects. */
export type Approach =
  | { readonly obstacle: Refusal }
  | { readonly result: Members }
  | { readonly answer: Promise<true | Refusal> };

export class Approvals {
  readonly #asking: Asking;
  readonly #requests: RequestsToClient;
  readonly #rounds: Rounds;
  /** By the call's id. Each is aborted with the `Refusal` that its call then gets. */
  readonly #waiting = new Map<unknown, AbortController>();
  /** As `initialize` gave them. */
  capabilities: unknown;

  constructor(asking: Asking, requests: RequestsToClient, rounds: Rounds) {
    this.#asking = asking;
    this.#requests = requests;
    this.#rounds = rounds;
  }

  approach(id: unknown, message: Message, callState: CallState, question: Question): Approach {
    if (this.#waiting.size >= MOST_WAITING) return { obstacle: TOO_MANY };
    const { ask } = this.#asking;
    if (ask)
      return this.#wait(
        id,
        async (signal) => (await ask({ ...question, signal })) === true || NOT_GIVEN,
      );

    const stated = message.meta[CLIENT_CAPABILITIES];
    if (!hasForms(stated ?? this.capabilities)) return { obstacle: CANNOT_ASK };
    const text = questionText(question.call);
    if (text === undefined) return { obstacle: TOO_LONG };
    if (stated !== undefined) return { result: this.#rounds.ask(message, callState, text) };
    return this.#wait(id, async (signal) => {
      const { result, error } = await this.#requests.send(elicitation(text), signal);
      return error ? ASKING_FAILED : answerIn(result);
    });
  }

  has(id: unknown): boolean {
    return this.#waiting.has(id);
  }

  withdraw(id: unknown, why: Refusal): void {
    this.#waiting.get(id)?.abort(why);
  }

  withdrawAll(why: Refusal): void {
    for (const waiting of this.#waiting.values()) waiting.abort(why);
  }

  /** Ends the wait, and gives the answer that counts: the call may have been withdrawn since. */
  settle(id: unknown, answer: true | Refusal): true | Refusal {
    const signal = this.#waiting.get(id)?.signal;
    this.#waiting.delete(id);
    return signal?.aborted ? signal.reason : answer;
  }

  #wait(id: unknown, ask: (signal: AbortSignal) => Promise<true | Refusal>): Approach {
    const { timeoutMs } = this.#asking;
    const waiting = new AbortController();
    this.#waiting.set(id, waiting);
    const timer = setTimeout(() => waiting.abort(tooLate(timeoutMs)), timeoutMs);
    const answer = ask(waiting.signal).catch(() => ASKING_FAILED);
    return { answer: answer.finally(() => clearTimeout(timer)) };
  }
}
