// The request that the tool gets. It is built from what was checked, never copied from the client's.

import { expected, type Place, type Shape } from "capgate/core";
import type { Content } from "../common/http/content.ts";
import { isForwarded, VERDICT_HEADER, verdictHeader } from "../common/http/headers.ts";
import { Refusal } from "../common/http/refusal.ts";
import { MCP_HEADER } from "../common/http/stray.ts";
import type { WireVerdict } from "../common/wire-verdict.ts";

import type { Incoming } from "./incoming.ts";

type Handler = (request: Request) => Response | Promise<Response>;

/** A service binding, or an app such as Hono's. */
export interface Fetcher {
  fetch(request: Request): Response | Promise<Response>;
}

/** A URL's path goes before the request's. */
export type Upstream = string | URL | Fetcher | Handler;

/** `origin` is the gate's; `path` includes the query. */
type Send = (origin: string, path: string, init: RequestInit) => Response | Promise<Response>;

export const upstreamOption: Shape<Send> = (value, place) => {
  const given = value as Fetcher & Handler;
  // In this order, because a service binding may itself be callable.
  if (typeof given.fetch === "function")
    return (origin, path, init) => given.fetch(new Request(origin + path, init));
  if (typeof given === "function")
    return (origin, path, init) => (value as Handler)(new Request(origin + path, init));
  const base = baseUrl(value, place, "a binding, a function");
  return (_, path, init) => fetch(base + path, init);
};

/** @param otherwise What else the option could have been. */
export function baseUrl(value: unknown, place: Place, otherwise: string): string {
  const base = String(value).replace(/\/$/, "");
  return /^https?:\/\/[^?#@]+$/.test(base) && URL.canParse(base)
    ? base
    : expected(`${otherwise}, or an HTTP URL with no query or credentials`, value, place);
}

/** A session's name passes only by way of `Sessions`, and the rest only as spelt when compared. */
const UNCHECKED_MCP_HEADER = /^mcp([_.]|-session.id$|-(protocol|param)[_.])/;

export interface Outgoing {
  readonly path: string;
  readonly content: Content | undefined;
  /** Unset for an MCP message that is no call. */
  readonly verdict?: WireVerdict | undefined;
  /** The upstream's own name for an MCP session. */
  readonly session?: string | undefined;
  /** Set off the MCP path, where no header of MCP's may pass. */
  readonly withholdsMcp?: boolean;
}

/** The response's headers can be changed. @throws {Refusal} */
export async function forward(
  send: Send | undefined,
  { request, method, origin }: Incoming,
  { path, content, verdict, session, withholdsMcp }: Outgoing,
): Promise<Response> {
  if (send === undefined) throw new Refusal(501, "no_upstream", "this gate has no upstream");
  const isWithheld = (name: string): boolean =>
    UNCHECKED_MCP_HEADER.test(name) || (withholdsMcp === true && MCP_HEADER.test(name));
  const headers: [string, string][] = [["accept-encoding", "identity"]];
  request.headers.forEach((value, name) => {
    if (name !== "accept-encoding" && isForwarded(name, value) && !isWithheld(name))
      headers.push([name, value]);
  });
  if (content) headers.push(["content-type", content.type]);
  if (verdict) headers.push([VERDICT_HEADER, verdictHeader(verdict)]);
  if (session !== undefined) headers.push(["mcp-session-id", session]);
  try {
    const response = await send(origin, path, {
      method,
      headers,
      body: (content?.body ?? null) as BodyInit | null,
      // Following one would make a request that nobody checked.
      redirect: "manual",
      signal: request.signal,
    });
    return passedOn(response);
  } catch (error) {
    throw error instanceof Refusal ? error : upstreamFailed("the upstream did not answer");
  }
}

export function upstreamFailed(why: string): Refusal {
  return new Refusal(502, "upstream_failed", `${why}; the call may have run`);
}

function passedOn(given: Response): Response {
  const response = new Response(given.body, given);
  const { headers, body } = response;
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
    if (name.startsWith("access-control-")) headers.delete(name);
  // Or a cache in front of the gate could hand this to a client with no token.
  headers.append("vary", "X-Chio-Capability, Authorization");
  return response;
}
