// A request's body, whether a parser has read it already or is still to.

import { IncomingMessage } from "node:http";
import { bodyIsGone, bodyOf } from "../../../host/gate/fetch/app-request.ts";
import type { BodySource, ChunkReader } from "../../../host/gate/fetch/read-body.ts";
import { refusedName } from "../../../host/gate/http/arguments.ts";
import type { Payload } from "../../../host/gate/http/content.ts";
import { isForm } from "../../../host/gate/http/form.ts";
import { takesNoBody } from "../../../host/gate/http/request.ts";
import { RequestError } from "../../../host/gate/request-error.ts";
import { setHeader } from "./headers.ts";

/** Body parsers leave their result on the request. */
export type Message = IncomingMessage & { body?: unknown };

const PIECE_BYTES = 65_536;

/** `undefined` if it has none. @throws {RequestError} */
export function openBody(message: Message): BodySource | undefined {
  const { body, readableDidRead, readableFlowing, readableEnded, readableEncoding } = message;
  const hasReader = readableDidRead || readableFlowing || readableEncoding;
  if (!mayHaveBody(message)) {
    if (Object.keys(body ?? {}).length === 0) return undefined;
  } else if (!hasReader && !readableEnded) return new UnreadBody(message);
  if (body !== undefined) return bodyOf(message.method as string, () => bytesOf(message));
  if (hasReader) throw bodyIsGone();
  return undefined;
}

function mayHaveBody(message: Message): boolean {
  const { headers, method = "" } = message;
  if (headers["transfer-encoding"] !== undefined) return true;
  if (headers["content-length"] !== undefined) return Number(headers["content-length"]) !== 0;
  // Only HTTP/1 needs one of those, and HTTP/2 and injected requests are of other classes.
  return !takesNoBody(method) && !(message instanceof IncomingMessage);
}

/** What a parser has made of the body, which is all that a handler can get, as bytes again. */
function bytesOf({ body, headers }: Message): Uint8Array {
  if (body instanceof Uint8Array) return body;
  // A string that was parsed from JSON is shorter than the body, by its quotes.
  if (typeof body === "string" && `${Buffer.byteLength(body)}` === headers["content-length"])
    return Buffer.from(body);
  // The gate would look for this field in a form's bytes, and these are JSON.
  if (Object(body)._method !== undefined && isForm(headers["content-type"] ?? ""))
    throw refusedName("_method");
  const text = JSON.stringify(body);
  return Buffer.from(text.includes("null") ? JSON.stringify(body, refuseInfinity) : text);
}

/** `1e999` would be checked as `null`. */
function refuseInfinity(_name: string, value: unknown): unknown {
  if (typeof value !== "number" || Number.isFinite(value)) return value;
  throw new RequestError(400, "invalid_json", "request body: a number is out of range");
}

/** Has the stream give its next reader this body, and no more or less. */
export function putBack(message: Message, { body }: Payload, isRewritten: boolean): void {
  const length = Buffer.byteLength(body);
  if (isRewritten || length !== message.readableLength) {
    message.read();
    message.unshift(body, "utf8");
    if ("content-length" in message.headers) setHeader(message, "content-length", `${length}`);
  }
  // `fetch` refuses a stream whose `readableDidRead` is set, and Node has no public way to clear it.
  Reflect.get(message, "_readableState").dataEmitted = false;
}

/**
 * Reads the body and leaves it in the stream, so that a later parser works as it would without us.
 * A stream that has ended takes nothing back, so it is never left empty.
 */
class UnreadBody implements BodySource {
  readonly method: string;
  readonly headers: BodySource["headers"];
  readonly #message: Message;

  constructor(message: Message) {
    this.method = message.method as string;
    this.headers = { get: (name) => (message.headers[name] as string | undefined) ?? null };
    this.#message = message;
  }

  arrayBuffer(): Promise<Uint8Array> {
    return this.#take(Number(this.#message.headers["content-length"]));
  }

  get body(): BodySource["body"] {
    let isDone = false;
    const reader: ChunkReader = {
      read: async () => {
        if (isDone) return { done: true };
        const chunk = await this.#take(PIECE_BYTES + 1);
        isDone = chunk.length <= PIECE_BYTES;
        return { value: chunk.subarray(0, PIECE_BYTES) };
      },
      cancel: async () => void this.#message.resume(),
    };
    return { getReader: () => reader };
  }

  /** This many bytes, or fewer at the end. */
  #take(size: number): Promise<Uint8Array> {
    const message = this.#message;
    const ready = peek(message, size);
    if (ready) return Promise.resolve(ready);
    return new Promise((resolve, reject) => {
      const onEvent = (): void => {
        const chunk = peek(message, size);
        if (chunk === undefined && !message.destroyed) return;
        for (const event of EVENTS) message.off(event, onEvent);
        if (chunk) resolve(chunk);
        else reject(new RequestError(400, "body_incomplete", "the client left before the end"));
      };
      for (const event of EVENTS) message.on(event, onEvent);
      onEvent();
    });
  }
}

const EVENTS = ["readable", "end", "close"];

/** Only a whole piece with more behind it leaves the stream. */
function peek(message: Message, size: number): Uint8Array | undefined {
  // A read would end an empty stream before the handler listens for that.
  if (isEmpty(message)) return new Uint8Array(0);
  const chunk: Buffer | null = message.read(size);
  if (chunk === null) return message.readableEnded ? new Uint8Array(0) : undefined;
  message.unshift(chunk.length > PIECE_BYTES ? chunk.subarray(PIECE_BYTES) : chunk);
  return chunk;
}

/** The adapters for Lambda mark a request as complete before they fill it, but give it a length. */
function isEmpty(message: Message): boolean {
  const { complete, readableLength, headers } = message;
  const hasLength = Number(headers["content-length"]) > 0;
  return message instanceof IncomingMessage && complete && readableLength === 0 && !hasLength;
}
