// The request that the tool gets. It is built from what was checked, never copied from the client's.

import type { Shape } from "#core";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import type { Content } from "../http/content.ts";
import { isForwarded, VERDICT_HEADER, verdictHeader } from "../http/headers.ts";
import { MCP_HEADER } from "../http/smuggled-mcp.ts";
import { readUrl, type UpstreamUrl } from "../http/upstream-url.ts";
import { RequestError } from "../request-error.ts";
import { hideUpstream } from "./hide-upstream.ts";
import type { Incoming } from "./incoming.ts";

type Handler = (request: Request) => Response | Promise<Response>;

/** A service binding, or an app such as Hono's. */
export interface Fetcher {
  fetch(request: Request): Response | Promise<Response>;
}

/** A URL's path goes before the request's, and so does its query. */
export type Upstream = string | URL | Fetcher | Handler;

export interface Destination {
  /** Unset for a binding or a function, which is sent a URL on the gate's own origin. */
  readonly url?: UpstreamUrl;
  send(url: string, init: RequestInit): Response | Promise<Response>;
}

export const upstreamOption: Shape<Destination> = (value, place) => {
  const given = value as Fetcher & Handler;
  // In this order, because a service binding may itself be callable.
  if (typeof given.fetch === "function")
    return { send: (url, init) => given.fetch(new Request(url, init)) };
  if (typeof given === "function")
    return { send: (url, init) => (value as Handler)(new Request(url, init)) };
  return {
    url: readUrl(value, place, "a binding, a function"),
    // Cloudflare would otherwise answer a GET from its cache, with another caller's reply.
    send: (url, init) => fetch(url, { ...init, cache: "no-store" }),
  };
};

/** A session's name passes only once it is unsealed, and the rest only as spelt when compared. */
const UNCHECKED_MCP_HEADER = /^mcp([_.]|-session.id$|-(protocol|param)[_.])/;

export type Payload = Omit<Content, "json">;

export function withoutValues(content: Content | undefined): Payload | undefined {
  return content && { type: content.type, body: content.body };
}

export interface Outgoing {
  readonly path: string;
  readonly query?: string;
  readonly content: Payload | undefined;
  /** Unset for an MCP message that is no call. */
  readonly verdict?: WireVerdict | undefined;
  /** They take the place of the client's. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Set off the MCP path, where no header of MCP's may pass. */
  readonly withholdsMcp?: boolean;
}

/** The response's headers can be changed. @throws {RequestError} */
export async function forward(
  upstream: Destination | undefined,
  { request, method, origin, body }: Incoming,
  outgoing: Outgoing,
): Promise<Response> {
  if (upstream === undefined)
    throw new RequestError(501, "no_upstream", "this gate has no upstream");
  body.dropValues();
  const query = [upstream.url?.query, outgoing.query].filter(Boolean).join("&");
  const url = (upstream.url?.base ?? origin) + outgoing.path + (query && `?${query}`);
  try {
    const given = await upstream.send(url, {
      method,
      headers: headersFor(request, outgoing),
      body: (outgoing.content?.body ?? null) as BodyInit | null,
      // Following one would make a request that nobody checked.
      redirect: "manual",
      signal: request.signal,
    });
    const response = passedOn(given);
    if (upstream.url === undefined) return response;
    hideUpstream(response.headers, upstream.url, url);
    return isRedirect(given) ? withoutBody(response) : response;
  } catch (error) {
    throw error instanceof RequestError ? error : noAnswer(error, "the upstream did not answer");
  }
}

function isRedirect({ status, headers }: Response): boolean {
  return status >= 301 && status <= 308 && headers.has("location");
}

/** Servers write the address into a redirect's body too, and no client needs it there. */
function withoutBody({ body, status, headers }: Response): Response {
  body?.cancel().catch(() => undefined);
  for (const name of ["content-length", "content-type"]) headers.delete(name);
  return new Response(null, { status, headers });
}

function headersFor(
  request: Request,
  { content, verdict, headers: given, withholdsMcp }: Outgoing,
): [string, string][] {
  const own: Record<string, string> = { "accept-encoding": "identity", ...given };
  if (content) own["content-type"] = content.type;
  if (verdict) own[VERDICT_HEADER] = verdictHeader(verdict);
  const isWithheld = (name: string): boolean =>
    Object.hasOwn(own, name) ||
    UNCHECKED_MCP_HEADER.test(name) ||
    (withholdsMcp === true && MCP_HEADER.test(name));
  const headers = Object.entries(own);
  let isConditional = false;
  request.headers.forEach((value, name) => {
    isConditional ||= name === "if-none-match" || name === "if-modified-since";
    if (isForwarded(name, value) && !isWithheld(name)) headers.push([name, value]);
  });
  // Without one, `fetch` says `no-cache`, on which servers send the whole body again.
  if (isConditional && !request.headers.has("cache-control"))
    headers.push(["cache-control", "max-age=0"]);
  return headers;
}

export function upstreamFailed(why: string): RequestError {
  return new RequestError(502, "upstream_failed", `${why}; the call may have run`);
}

/** For what `fetch` or its body threw. In Node and in Bun, it gives up after 300 s of silence. */
export function noAnswer(error: unknown, otherwise: string): RequestError {
  const { name, cause } = Object(error) as { name?: string; cause?: { code?: string } };
  if (name !== "TimeoutError" && !/^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(`${cause?.code}`))
    return upstreamFailed(otherwise);
  const message =
    "the upstream was silent for as long as fetch waits; the call may still be running";
  return new RequestError(504, "upstream_timeout", message);
}

function passedOn(given: Response): Response {
  const { body, status, statusText } = given;
  // A copy, because those of `fetch` cannot be changed and some servers' `Response` keeps them.
  const headers = new Headers(given.headers);
  const encoding = headers.get("content-encoding") ?? "identity";
  if (body && !/^(identity)?$/i.test(encoding)) {
    // Only `fetch` sets a URL, and on every platform it undoes these two but leaves their headers.
    // Of any other body there is no telling whether it is still compressed.
    if (!given.url || !/^(gzip|br)$/.test(encoding)) {
      body.cancel().catch(() => undefined);
      throw upstreamFailed("the upstream's reply is compressed");
    }
    headers.delete("content-encoding");
    headers.delete("content-length");
  }
  // Which origins may read a reply is for the gate's `cors` alone to say.
  for (const name of [...headers.keys()])
    if (name.startsWith("access-control-") || HOP_BY_HOP.test(name)) headers.delete(name);
  // Or a cache in front of the gate could hand this to a client with no token.
  headers.append("vary", "X-Chio-Capability, Authorization");
  return new Response(body, { status, statusText, headers });
}

const HOP_BY_HOP = /^(connection|keep-alive|transfer-encoding)$/;
