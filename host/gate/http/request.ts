// An HTTP request, as any host can supply it.

import type { MemoryBudget } from "#core";
import { bodyTooLarge, RequestError } from "../request-error.ts";
import type { HeaderReader } from "./headers.ts";
import type { Pairs } from "./query.ts";

/** It may be called again, if it runs out of memory. */
export type ParseBody<T> = (bytes: Uint8Array, memory?: MemoryBudget) => T;

export interface HttpRequest<Context> {
  readonly method: string;
  /** With its escapes still to be decoded. */
  readonly path: string;
  readonly header: HeaderReader;
  /** What `authorize` is told beside the call. */
  readonly context: Context;
  /** Decoded, with every repeat. @param lists Those of its route. @throws {RequestError} */
  readQuery(lists?: readonly string[]): Pairs;
  /**
   * Gives `parse` a body that has passed `checkBody`.
   *
   * @param subject Of the request's token, if one has verified.
   * @throws {RequestError}
   */
  readBody<T>(limit: number, subject: string | undefined, parse: ParseBody<T>): T | Promise<T>;
}

/** A request to a whole gate, which has to know its own address. */
export interface GateRequest<Context> extends HttpRequest<Context> {
  /** The scheme and the `Host` header. */
  readonly origin: string;
}

/** @throws {RequestError} */
export function checkBody(method: string, body: Uint8Array, limit: number): Uint8Array {
  if (body.length > limit) throw bodyTooLarge(limit);
  // A server would ignore it, so it could satisfy a check with arguments that the tool never gets.
  if (body.length > 0 && takesNoBody(method)) throw unexpectedBody(method);
  return body;
}

export function takesNoBody(method: string): boolean {
  return method === "GET" || method === "HEAD";
}

export function unexpectedBody(method: string): RequestError {
  return new RequestError(400, "unexpected_body", `${method} takes no body`);
}
