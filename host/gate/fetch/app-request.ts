// A request that an application's own handler is to get, which is what all middleware checks.

import { type Answer, errorAnswer, loggedError } from "../answers.ts";
import { decideCors } from "../http/cors.ts";
import type { HeaderReader } from "../http/headers.ts";
import { type Pairs, parseQuery } from "../http/query.ts";
import { BY_TOKEN } from "../http/reply-headers.ts";
import type { GateRequest, ParseBody } from "../http/request.ts";
import type { Middleware } from "../middleware/settings.ts";
import { RequestError } from "../request-error.ts";
import { decideRequest, type Forward, forwardingFailed } from "../router.ts";
import { Body } from "./body.ts";
import type { BodySource } from "./read-body.ts";

export interface AppRequest<Context> {
  readonly method: string;
  readonly origin: string;
  /** The path and the query by which the framework routes, from the application's root. */
  readonly url: string;
  readonly header: HeaderReader;
  readonly context: Context;
  /** Whether it has passed such middleware already, which took its token. */
  readonly wasChecked: boolean;
  /** `undefined` if there is none. It is called once the token has verified. @throws {RequestError} */
  openBody(): BodySource | undefined;
  /** Whether the client has left, or the application has answered it, as its own timeout does. */
  isOver(): boolean;
  appendToReply(name: string, value: string): void;
}

/**
 * The gate writes a URL afresh, but a framework may have routed this one already. Fastify takes what
 * follows `#` for the query, Express reads `\\` beside it as `/`, and `qs` ends a name at `]=`.
 */
const UNCLEAR_URL = /^(?!\/)|[^!-~]|#|=[^&=]*(\]|%5d)=/i;

const NO_BYTES = new Uint8Array(0);

const PREFLIGHT: Answer = { status: 204, headers: {}, body: "" };

/** It rejects only if `log` throws, and then nothing has run. */
export async function decideAppRequest<Context>(
  gate: Middleware<Context>,
  given: AppRequest<Context>,
): Promise<Answer | Forward | "public"> {
  const request = new ForThePipeline(given, gate.memoryBytes);
  const { method, path } = request;
  if (gate.cors) {
    const { isPreflight, headers } = decideCors(gate.cors, request);
    for (const header of [["vary", "Origin"] as const, ...headers]) given.appendToReply(...header);
    if (isPreflight) return PREFLIGHT;
  }
  try {
    if (gate.isPublic(method, path)) return "public";
    if (given.wasChecked)
      throw new RequestError(500, "checked_twice", "capgate is mounted twice on this path");
    if (UNCLEAR_URL.test(given.url))
      throw new RequestError(
        400,
        "invalid_encoding",
        "the URL has a character that needs escaping",
      );
  } catch (error) {
    return errorAnswer(loggedError(gate.log, error));
  }
  // No other reply is cached unasked.
  if (method === "GET" || method === "HEAD") given.appendToReply("vary", BY_TOKEN);
  try {
    const decided = await decideRequest(gate, request);
    if (!decided.mayRun || !given.isOver()) return decided;
    // A client that has had no yes will try again, and the call would then run twice.
    const why = "the request ended while it was being checked; nothing has run";
    return forwardingFailed(gate.log, decided, new RequestError(408, "request_ended", why));
  } finally {
    request.body?.release();
  }
}

class ForThePipeline<Context> implements GateRequest<Context> {
  readonly method: string;
  readonly origin: string;
  readonly path: string;
  readonly header: HeaderReader;
  readonly context: Context;
  body: Body | undefined;
  readonly #given: AppRequest<Context>;
  readonly #memoryBytes: number;

  constructor(given: AppRequest<Context>, memoryBytes: number) {
    const queryAt = given.url.indexOf("?");
    this.method = given.method;
    this.origin = given.origin;
    this.path = queryAt < 0 ? given.url : given.url.slice(0, queryAt);
    this.header = given.header;
    this.context = given.context;
    this.#given = given;
    this.#memoryBytes = memoryBytes;
  }

  readQuery(): Pairs {
    return parseQuery(this.#given.url.slice(this.path.length + 1));
  }

  readBody<T>(limit: number, subject: string | undefined, parse: ParseBody<T>): T | Promise<T> {
    const source = this.#given.openBody();
    if (source === undefined) return parse(NO_BYTES);
    this.body = new Body(source, this.#memoryBytes);
    return this.body.read(limit, subject, parse);
  }
}

/** For a body that earlier middleware has read, and has kept only in this form. */
export function bodyOf(method: string, read: () => Uint8Array | Promise<ArrayBuffer>): BodySource {
  return { method, headers: { get: () => null }, body: null, arrayBuffer: async () => read() };
}

export function bodyIsGone(): RequestError {
  const why =
    "earlier middleware reads the request's body, and has left none; put capgate before it";
  return new RequestError(500, "body_consumed", why);
}
