// The reply to one request or GET. All that it carries has passed that request's filter, and it lasts
// only as long as the token and the authority's yes.

import type { ServerResponse } from "node:http";
import { rpcErrorAnswer } from "../../../../host/gate/mcp/answers.ts";
import type { Pipeline } from "../../../../host/gate/pipeline-input.ts";
import { Recheck, rechecks } from "../../../../host/gate/recheck.ts";
import { RequestError } from "../../../../host/gate/request-error.ts";
import type { Forward } from "../../../../host/gate/router.ts";
import { sendAnswer } from "../../http/answer.ts";
import type { Frame } from "../../peer.ts";
import { filterFrame, frameOf } from "../../transport/index.ts";
import type { ServeContext } from "../http/incoming.ts";
import { ReplyStream } from "./reply-stream.ts";

/** Proxies and clients give up on a silent reply, some after 30 s. */
const KEEP_ALIVE_SECONDS = 15;

/** How long a reader may hold up a shared server: this, and a second for each megabyte. */
const GRACE_SECONDS = 5;
const BYTES_PER_SECOND = 1_000_000;

export type Relayed = Forward & Required<Pick<Forward, "relay">>;

export interface ReplyOptions {
  readonly gate: Pipeline<ServeContext>;
  readonly acceptsEvents: boolean;
  readonly prefersEvents: boolean;
  /** Whether other subjects wait while this client does not read. */
  readonly holdsUpOthers: boolean;
  /** The HTTP status for a response that is sent as JSON. */
  readonly statusOf?: ((response: Frame) => number) | undefined;
}

export class Reply {
  readonly acceptsEvents: boolean;
  /** Whether it lasts until somebody ends it, as a GET's does. */
  readonly isEndless: boolean;
  hasEnded = false;
  /** Whether the server's response has come. */
  isAnswered = false;

  readonly #response: ServerResponse;
  readonly #stream: ReplyStream;
  readonly #relay: Relayed["relay"];
  readonly #verdict: Relayed["verdict"];
  readonly #options: ReplyOptions;
  readonly #endListeners: (() => void)[] = [];
  #recheck: Recheck<ServeContext> | undefined;
  /** Set while a message is on its way, which no other may interrupt. */
  #writing: Promise<void> | undefined;
  #quietSeconds = 0;
  #blockedSeconds = 0;
  #bytesBeforeBlocking: number | undefined;

  constructor(response: ServerResponse, { relay, verdict }: Relayed, options: ReplyOptions) {
    this.acceptsEvents = options.acceptsEvents;
    this.isEndless = relay.filter.endsWithToken;
    this.#response = response;
    this.#stream = new ReplyStream(response);
    this.#relay = relay;
    this.#verdict = verdict;
    this.#options = options;
    response.on("close", () => this.hasEnded || this.#abandon());
  }

  onEnd(listener: () => void): void {
    this.#endListeners.push(listener);
  }

  open(): void {
    this.#stream.openEvents();
  }

  /** Takes a server's message. A response ends the reply. It never throws or rejects. */
  readonly take = (frame: Frame): void | Promise<void> => {
    this.isAnswered ||= frame.method === undefined;
    const work = this.#writing
      ? this.#writing.then(() => this.#filter(frame))
      : this.#filter(frame);
    if (work === undefined) return;
    const writing: Promise<void> = work.then(() => {
      if (this.#writing === writing) this.#writing = undefined;
    });
    this.#writing = writing;
    return writing;
  };

  /** Ends it early. A request is told why, since its client would wait for an answer. */
  fail(error: RequestError): void {
    if (this.hasEnded) return;
    const { id } = this.#relay;
    const answer = rpcErrorAnswer(id, error);
    // An error cannot go in the middle of a message.
    if (this.#stream.isBlocked) this.#stream.abandon();
    else if (!this.#response.headersSent) sendAnswer(this.#response, answer);
    else if (id !== undefined) void this.#stream.writeEvent(frameOf(answer.body));
    this.#finish();
  }

  /** Ends it with no response, once what it has been given is written. */
  end(): void {
    if (this.#writing !== undefined) return void this.#writing.then(() => this.end());
    if (this.hasEnded) return;
    this.open();
    this.#finish();
  }

  /** To be called every second. */
  async tick(): Promise<void> {
    // A pipelined response that is waiting for its turn is not told when the connection closes.
    if (this.#response.req.socket.destroyed || this.#isTooSlow()) return this.#abandon();
    const isQuiet = ++this.#quietSeconds >= KEEP_ALIVE_SECONDS && this.#writing === undefined;
    if (isQuiet && this.acceptsEvents) {
      this.#quietSeconds = 0;
      this.#stream.keepAlive();
    }
    const { gate } = this.#options;
    if (rechecks(gate)) this.#recheck ??= new Recheck(gate, this.#verdict);
    await this.#recheck?.isWithdrawn();
    this.#endIfOver();
  }

  #isTooSlow(): boolean {
    if (!this.#stream.isBlocked || !this.#options.holdsUpOthers) return false;
    const { bytesWritten } = this.#response.req.socket;
    this.#bytesBeforeBlocking ??= bytesWritten;
    const earned = (bytesWritten - this.#bytesBeforeBlocking) / BYTES_PER_SECOND;
    return ++this.#blockedSeconds > GRACE_SECONDS + earned;
  }

  #endIfOver(): void {
    if (this.#recheck?.isWithdrawn() === true) this.fail(this.#recheck.error);
    else if (this.isEndless && this.#relay.filter.hasTokenEnded())
      this.fail(new RequestError(403, "expired", "the token has expired, or is no longer trusted"));
  }

  #filter(frame: Frame): void | Promise<void> {
    this.#endIfOver();
    if (this.hasEnded) return;
    const shown = filterFrame(frame, this.#relay.filter);
    return shown instanceof Promise
      ? shown.then((filtered) => this.#write(filtered))
      : this.#write(shown);
  }

  #write(shown: Frame | undefined): void | Promise<void> {
    if (this.hasEnded || shown === undefined) return;
    this.#quietSeconds = 0;
    if (shown.method !== undefined)
      return this.acceptsEvents ? this.#stream.writeEvent(shown) : undefined;
    const status = this.#options.statusOf?.(shown) ?? 200;
    const written =
      this.#stream.isStreaming || (this.#options.prefersEvents && status === 200)
        ? this.#stream.writeEvent(shown)
        : this.#stream.writeJson(shown, status);
    return written ? written.then(() => this.#finish()) : this.#finish();
  }

  #abandon(): void {
    this.#stream.abandon();
    this.#finish();
  }

  #finish(): void {
    if (this.hasEnded) return;
    this.hasEnded = true;
    this.#response.end();
    for (const listener of this.#endListeners) listener();
  }
}
