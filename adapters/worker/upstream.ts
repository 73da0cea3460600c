// The request that the tool gets. It is built from what was checked, never copied from the client's.

import { expected, type Place, type Shape } from "capgate/core";
import type { Content } from "../common/http/arguments.ts";
import { isForwarded, VERDICT_HEADER, verdictHeader } from "../common/http/headers.ts";
import { Refusal } from "../common/http/refusal.ts";
import type { WireVerdict } from "../common/wire-verdict.ts";

export type Handler = (request: Request) => Response | Promise<Response>;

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
  return async (_, path, init) => {
    const response = editable(await fetch(base + path, init));
    // `fetch` has undone these, and left the headers that describe them.
    if (/^(gzip|br)$/.test(response.headers.get("content-encoding") ?? "")) {
      response.headers.delete("content-encoding");
      response.headers.delete("content-length");
    }
    return response;
  };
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
}

/** The response's headers can be changed. @throws {Refusal} */
export async function forward(
  send: Send | undefined,
  request: Request,
  { path, content, verdict, session }: Outgoing,
): Promise<Response> {
  if (send === undefined) throw new Refusal(501, "no_upstream", "this gate has no upstream");
  const headers = new Headers();
  request.headers.forEach((value, name) => {
    if (isForwarded(name, value) && !UNCHECKED_MCP_HEADER.test(name)) headers.append(name, value);
  });
  headers.set("accept-encoding", "identity");
  if (content) headers.set("content-type", content.type);
  if (verdict) headers.set(VERDICT_HEADER, verdictHeader(verdict));
  if (session !== undefined) headers.set("mcp-session-id", session);
  try {
    const response = editable(
      await send(new URL(request.url).origin, path, {
        method: request.method,
        headers,
        body: (content?.body ?? null) as BodyInit | null,
        // Following one would make a request that nobody checked.
        redirect: "manual",
        signal: request.signal,
      }),
    );
    // Or a cache in front of the gate could hand this to a client with no token.
    response.headers.append("vary", "X-Chio-Capability, Authorization");
    return response;
  } catch {
    throw new Refusal(502, "upstream_failed", "the upstream did not answer; the call may have run");
  }
}

function editable(response: Response): Response {
  return new Response(response.body, response);
}
