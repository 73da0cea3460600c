// In revision 2026-07-28 a question ends the request, and the client calls again with the answer and
// a `requestState`. Ours is a random name for what is kept here: it is good once, and for one call.

import { randomUUID } from "node:crypto";
import { hashJson, isPlainObject } from "#core";
import { backend } from "#platform";
import { answerIn, elicitation, notApproved, tooLate } from "../../../host/gate/mcp/elicitation.ts";
import type { Members, Message } from "../../../host/gate/mcp/message.ts";
import type { CallState } from "./attempt.ts";

const PREFIX = "capgate:";
const QUESTION = "capgate/approval";

/** A client that never calls again says nothing, so the oldest make room. */
const MOST_OPEN = 256;
/** For a question of the server's own, in a call that has been approved or counted. */
const SERVERS_ROUND_MS = 3_600_000;

const UNKNOWN = notApproved("and its requestState is used up, or was not given for this call");

interface Round {
  readonly call: string;
  readonly expiresAt: number;
  readonly callState: CallState;
  /** The server's own, which it gets back in place of ours. */
  readonly requestState: unknown;
  /** Set if the question is ours: the answers that the server is to get in place of the person's. */
  readonly held?: { readonly inputResponses: unknown };
}

export interface Resumed {
  /** Without anything of ours. */
  readonly params: Members;
  readonly callState: CallState;
}

export class Rounds {
  readonly #open = new Map<string, Round>();
  readonly #timeoutMs: number;

  constructor(timeoutMs: number) {
    this.#timeoutMs = timeoutMs;
  }

  /** The result that puts our question. */
  ask({ params }: Message, callState: CallState, text: string): Members {
    const requestState = this.#keep({
      call: nameOf(params),
      expiresAt: Date.now() + this.#timeoutMs,
      callState,
      requestState: params.requestState,
      held: { inputResponses: params.inputResponses },
    });
    const inputRequests = { [QUESTION]: elicitation(text) };
    return { resultType: "input_required", inputRequests, requestState };
  }

  /**
   * The server's own `input_required`, such that the next round is not asked about or counted again.
   *
   * @param callState Unset if the call was neither.
   */
  carryOver({ params }: Message, callState: CallState | undefined, result: Members): Members {
    // The state of a proxy behind this one would be taken for ours.
    if (callState === undefined && !isOurs(result.requestState)) return result;
    const requestState = this.#keep({
      call: nameOf(params),
      expiresAt: Date.now() + SERVERS_ROUND_MS,
      callState: callState ?? {},
      requestState: result.requestState,
    });
    return { ...result, requestState };
  }

  /** `undefined` unless the call has a state of ours. */
  resume({ params }: Message): Resumed | undefined {
    const { requestState: name, inputResponses, ...call } = params;
    if (!isOurs(name)) return undefined;
    const round = this.#open.get(name);
    this.#open.delete(name);
    if (round?.call !== nameOf(params)) return { params: call, callState: { answer: UNKNOWN } };

    const { requestState, held, expiresAt } = round;
    const isLate = Date.now() > expiresAt;
    const restored = { ...call, requestState, ...(held ?? { inputResponses }) };
    if (!held) return { params: restored, callState: isLate ? {} : round.callState };
    const response = isPlainObject(inputResponses) ? inputResponses[QUESTION] : undefined;
    const answer = isLate ? tooLate(this.#timeoutMs) : answerIn(response);
    return { params: restored, callState: { ...round.callState, answer } };
  }

  #keep(round: Round): string {
    const name = PREFIX + randomUUID();
    this.#open.set(name, round);
    if (this.#open.size > MOST_OPEN) this.#open.delete(this.#open.keys().next().value as string);
    return name;
  }
}

function isOurs(state: unknown): state is string {
  return typeof state === "string" && state.startsWith(PREFIX);
}

function nameOf(params: Members): string {
  return hashJson(backend, [params.name, params.arguments ?? {}]);
}
