// A sender is another object of the tenants' namespace, with six connections of its own. It stores
// nothing and repeats nothing. A tenant opens WebSockets to it, each for one request at a time. An
// open WebSocket is not among the six, and its messages wait until the tenant's writes are on disk.
//
//   tenant: the request, as JSON
//   sender: the status and headers, as JSON; then any body, in binary messages, and END
//
// After each window of the body the sender says MORE, and waits until the tenant says it back.
// Closing the socket, as a crash does too, gives the request up.

import { Timeout } from "../concurrency/timeout.ts";
import type { ShellVariables, Socket, TenantState } from "../runtime.ts";
import { Channel } from "./channel.ts";
import { type PreparedRequest, sendRequest } from "./request.ts";

declare const WebSocketPair: new () => { 0: Socket; 1: Socket };

const ORIGIN = "https://sender/";
const END = "end";
const MORE = "more";
const WINDOW_BYTES = 262_144;
const CONNECT_SECONDS = 10;

/** An invocation may make 50 requests on the free plan, and a sender's five links may share those. */
const REQUESTS_PER_LINK = 10;

/** No tenant's name has an underscore, so the Worker passes no request on to such an object. */
function senderName(path: string): string {
  return `_sender/${path}`;
}

/** The tenant's end of a socket to a sender. */
export class SenderLink {
  readonly channel: Channel;
  #isBusy = false;
  #requests = 0;

  constructor(socket: Socket) {
    this.channel = new Channel(socket);
  }

  static async open(
    { TENANTS }: ShellVariables,
    tenant: string,
    sender: number,
  ): Promise<SenderLink> {
    const path = `${tenant}/${sender}`;
    const response = await Timeout.over(CONNECT_SECONDS, (timeout) => {
      timeout.start();
      const upgrade = { headers: { upgrade: "websocket" }, signal: timeout.signal };
      return TENANTS.getByName(senderName(path)).fetch(new Request(ORIGIN + path, upgrade));
    });
    return new SenderLink((response as Response & { webSocket: Socket }).webSocket);
  }

  /** Whether it can take another request. What is left of an answer must never pass for the next. */
  get isReady(): boolean {
    return !this.#isBusy && this.#requests < REQUESTS_PER_LINK && !this.channel.closed.aborted;
  }

  async send(request: PreparedRequest, signal: AbortSignal): Promise<Response> {
    const { channel } = this;
    const giveUp = (): void => channel.close();
    const finish = (): void => {
      signal.removeEventListener("abort", giveUp);
      this.#isBusy = false;
    };
    this.#isBusy = true;
    this.#requests++;
    signal.addEventListener("abort", giveUp);
    channel.send(JSON.stringify(request));
    const { hasBody, ...head } = JSON.parse((await channel.receive()) as string);
    if (!hasBody) finish();
    return new Response(hasBody ? bodyFrom(channel, finish) : null, head);
  }
}

function bodyFrom(channel: Channel, onEnd: () => void): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      let message = await channel.receive();
      if (message === MORE) {
        channel.send(MORE);
        message = await channel.receive();
      }
      if (message !== END) return controller.enqueue(new Uint8Array(message as ArrayBuffer));
      onEnd();
      controller.close();
    },
  });
}

/** The object's own id decides, so nothing in a request can make a tenant act as a sender. */
export function isForSender(
  { url }: Request,
  { id }: TenantState,
  variables: ShellVariables,
): boolean {
  return (
    url.startsWith(ORIGIN) &&
    id.equals(variables.TENANTS.idFromName(senderName(url.slice(ORIGIN.length))))
  );
}

export function serveSender(variables: ShellVariables): Response {
  const { 0: webSocket, 1: socket } = new WebSocketPair();
  const channel = new Channel(socket);
  // The tenant learns of a failure from the missing END. The error may quote a secret URL.
  relayAll(channel, variables).catch(() => channel.close());
  return new Response(null, { status: 101, webSocket } as ResponseInit);
}

async function relayAll(channel: Channel, variables: ShellVariables): Promise<void> {
  while (!channel.closed.aborted) await relay(channel, variables);
}

async function relay(channel: Channel, variables: ShellVariables): Promise<void> {
  const request: PreparedRequest = JSON.parse((await channel.receive()) as string);
  const { status, headers, body } = await sendRequest(request, variables, channel.closed);
  channel.send(JSON.stringify({ status, headers: [...headers], hasBody: body !== null }));
  if (body === null) return;
  let unread = 0;
  for await (const chunk of body) {
    channel.send(chunk);
    unread += chunk.length;
    if (unread < WINDOW_BYTES) continue;
    channel.send(MORE);
    await channel.receive();
    unread = 0;
  }
  channel.send(END);
}
