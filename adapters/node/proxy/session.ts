// From the client to the server. Messages are decided one at a time, so they keep their order. A call
// that needs the person leaves the queue, and joins it again with their answer.

import { type Limits, stringifyJson } from "#core";
import type { Question, Refusal } from "../../../host/authority/contract.ts";
import { loggedError } from "../../../host/gate/answers.ts";
import type { Log } from "../../../host/gate/decision-log.ts";
import { rpcErrorAnswer } from "../../../host/gate/mcp/answers.ts";
import { notApproved } from "../../../host/gate/mcp/elicitation.ts";
import type { Members } from "../../../host/gate/mcp/message.ts";
import type { ReplyFilter } from "../../../host/gate/mcp/reply-filter.ts";
import { RECHECK_MS } from "../../../host/gate/recheck.ts";
import { RequestError } from "../../../host/gate/request-error.ts";
import type { Frame, OpenPeer, Peer, Sink } from "../peer.ts";
import { asKey } from "../transport/in-flight.ts";
import { errorFrame, frameFrom, frameOf, isRequest } from "../transport/index.ts";
import { Approvals, type Asking, CANCELLED } from "./approvals.ts";
import type { Attempt, CallState } from "./attempt.ts";
import type { DiskHints } from "./disk-hints.ts";
import {
  type ClientMessage,
  type Judge,
  type Judgement,
  OPEN_STREAM,
  readClientMessage,
} from "./judge.ts";
import { ListChanges } from "./list-changes.ts";
import { LISTEN, Replies } from "./replies.ts";
import { RequestsToClient } from "./requests-to-client.ts";
import { Rounds } from "./rounds.ts";

export interface SessionOptions {
  readonly judge: Judge;
  readonly open: OpenPeer;
  readonly toClient: Sink;
  readonly asking: Asking;
  readonly hints: DiskHints;
  readonly onServerName: (name: string) => void;
  readonly limits: Limits;
  /** Whether the token follows a policy file. */
  readonly isEditable: boolean;
  readonly log: Log;
  readonly warn: (message: string) => void;
}

export class Session {
  readonly peer: Peer;
  readonly #options: SessionOptions;
  readonly #requests: RequestsToClient;
  readonly #rounds: Rounds;
  readonly #approvals: Approvals;
  readonly #changes: ListChanges | undefined;
  readonly #replies: Replies;
  /** The calls that have left the queue, until each has been decided again. */
  readonly #waiting = new Set<Promise<void>>();
  #queue: Promise<void> = Promise.resolve();
  #stream: { readonly at: number; readonly filter: Promise<ReplyFilter | undefined> } | undefined;

  constructor(options: SessionOptions) {
    const { toClient, asking, hints, warn } = options;
    this.#options = options;
    this.#requests = new RequestsToClient(toClient);
    this.#rounds = new Rounds(asking.timeoutMs);
    this.#approvals = new Approvals(asking, this.#requests, this.#rounds);
    this.#changes = options.isEditable ? new ListChanges() : undefined;
    this.#replies = new Replies({
      toClient,
      toServer: (frame) => this.peer.send(frame),
      requests: this.#requests,
      changes: this.#changes,
      hints,
      onServerName: options.onServerName,
      streamFilter: () => this.#streamFilter(),
    });
    this.peer = options.open({ unrelated: this.#replies.unrelated, warn });
  }

  readonly receive: Sink = (given) => {
    const frame = given.method === undefined ? this.#requests.receive(given) : given;
    return frame && this.#enqueue(frame, () => this.#take(frame));
  };

  onSaved(hasChanged: boolean): void {
    this.#replies.note = undefined;
    if (!hasChanged) return;
    this.#stream = undefined;
    for (const frame of this.#changes?.notifications() ?? []) void this.#options.toClient(frame);
  }

  /** Few clients show a server's log, so it also goes in the next result. */
  tell(warning: string): void {
    this.#replies.note = warning;
    const frame = this.#changes?.warning(warning);
    if (frame) void this.#options.toClient(frame);
  }

  /** Answers the calls that wait for the person. @param why A clause such as "the client left". */
  async stopAsking(why: string): Promise<void> {
    // An answer that has just come is acted on first.
    await new Promise(setImmediate);
    await this.#queue;
    this.#approvals.withdrawAll(notApproved(`and ${why} first`));
    await Promise.all(this.#waiting);
  }

  /** For a client that can send no more. It settles once each of its requests has been answered. */
  async finish(): Promise<void> {
    await this.stopAsking("the client left");
    await this.#replies.finish();
  }

  #enqueue(frame: Frame, step: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(step).catch((thrown: unknown) => {
      const error = loggedError(this.#options.log, thrown);
      if (frame.method === undefined) return this.peer.send(errorFrame(frame.id, error.message));
      return this.#options.toClient(frameOf(rpcErrorAnswer(frame.id, error).body));
    });
    return this.#queue;
  }

  async #take(frame: Frame): Promise<void> {
    const message = this.#read(frame);
    const { method, params } = message;
    const json = message.content?.json as Members;
    if (isRequest(frame) && this.#approvals.has(frame.id))
      throw new RequestError(400, "invalid_request", "a request with this id is already in flight");
    if (method === "initialize") this.#approvals.capabilities = params.capabilities;
    if (method === undefined || params.inputResponses) this.#options.hints.noteRoots(json);
    if (method === "notifications/cancelled") {
      const id = asKey(params.requestId);
      // The server has not heard of such a call.
      if (this.#approvals.has(id)) return this.#approvals.withdraw(id, CANCELLED);
      this.#replies.forget(id);
      this.#changes?.close(id);
    }
    const resumed = method === "tools/call" ? this.#rounds.resume(message) : undefined;
    if (resumed === undefined) return await this.#decide(frame, {}, message);
    await this.#decide(
      frameOf(stringifyJson({ ...json, params: resumed.params })),
      resumed.callState,
    );
  }

  async #decide(frame: Frame, callState: CallState, message = this.#read(frame)): Promise<void> {
    const attempt: Attempt = { ...callState };
    const judged = await this.#options.judge(message, attempt);
    if (attempt.question) return await this.#ask(frame, callState, attempt.question);
    if (judged.mayRun) return await this.#send(frame, message, judged, callState);
    if (isRequest(frame) && callState.answer !== CANCELLED)
      await this.#options.toClient(this.#replies.withNotes(frameOf(judged.body), frame.method));
  }

  async #ask(frame: Frame, callState: CallState, question: Question): Promise<void> {
    const { id } = frame;
    const approach = this.#approvals.approach(id, this.#read(frame), callState, question);
    if ("obstacle" in approach) return await this.#decide(frame, { ...callState, ...approach });
    if ("result" in approach) return await this.#options.toClient(frameFrom({ id, ...approach }));
    const decideWith = (answer: true | Refusal): Promise<void> =>
      this.#decide(frame, { ...callState, answer: this.#approvals.settle(id, answer) });
    const waiting = approach.answer
      .then((answer) => this.#enqueue(frame, () => decideWith(answer)))
      .finally(() => this.#waiting.delete(waiting));
    this.#waiting.add(waiting);
  }

  #send(
    frame: Frame,
    message: ClientMessage,
    { content, filter, verdict, note }: Extract<Judgement, { mayRun: true }>,
    { answer }: CallState,
  ): void | Promise<void> {
    const checked = content?.body === frame.text ? frame : frameOf(content?.body as string);
    const { id, method } = frame;
    if (id === undefined || method === undefined) return this.peer.send(checked);
    if (method === LISTEN) this.#changes?.open(id, message);
    const isOnce = answer === true || verdict.unenforced.includes("max_invocations");
    const callState = isOnce ? { answer, isCounted: true } : undefined;
    const carryOver =
      method === "tools/call"
        ? (result: Members) => this.#rounds.carryOver(this.#read(frame), callState, result)
        : undefined;
    return this.peer.send(
      checked,
      this.#replies.relatedTo({ id, method, filter, note, carryOver }),
    );
  }

  /** Deciding it again about once a second is what makes a stream follow the token. */
  #streamFilter(): Promise<ReplyFilter | undefined> {
    const now = Date.now();
    if (this.#stream === undefined || Math.abs(now - this.#stream.at) >= RECHECK_MS) {
      const judged = this.#options.judge(OPEN_STREAM, {}).catch(() => undefined);
      this.#stream = { at: now, filter: judged.then((it) => (it?.mayRun ? it.filter : undefined)) };
    }
    return this.#stream.filter;
  }

  #read({ text }: Frame): ClientMessage {
    return readClientMessage(text as string, this.#options.limits);
  }
}
