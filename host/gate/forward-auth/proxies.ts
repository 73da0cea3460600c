// What each reverse proxy says of the request that it asks about.
//
// A header may be the client's own, if a line is missing from the proxy's configuration. So all that
// is believed here either stands in the line that names the gate, or is written by the proxy unasked.

import type { HeaderReader } from "../http/headers.ts";
import { RequestError } from "../request-error.ts";

export const FORWARD_AUTH_PATH = "/v1/forward-auth";

export const PROXY_NAMES = ["nginx", "caddy", "traefik", "envoy"] as const;
export type ProxyName = (typeof PROXY_NAMES)[number];

/** The proxy's own request to the gate. */
export interface Inquiry {
  readonly method: string;
  /** The path and the query, as they came. */
  readonly target: string;
  readonly header: HeaderReader;
}

export interface Statement {
  readonly method: string;
  readonly uri: string;
  /** The bytes of the client's body. Unset if the proxy only sends the body. */
  readonly length?: number;
  /** What has to follow `FORWARD_AUTH_PATH` in the inquiry, for the statement to count. */
  readonly suffix: string;
}

interface Proxy {
  /** The headers that hold its statement. The upstream gets none of them. */
  readonly headers: readonly string[];
  /** Set if it asks by GET. The others ask by the client's method, which no header can change. */
  readonly asksByGet?: boolean;
  /** @throws {RequestError} */
  read(inquiry: Inquiry): Statement;
  /** What its yes needs, beside the headers for the upstream. */
  yes(withheld: readonly string[]): Record<string, string>;
}

export const ORIGINAL = "x-capgate-original";
const METHOD = "x-forwarded-method";
const URI = "x-forwarded-uri";
const NO_STORE = { "cache-control": "no-store" };

export const PROXIES: Readonly<Record<ProxyName, Proxy>> = {
  nginx: {
    headers: [ORIGINAL],
    read: statedTwice,
    // nginx never caches such an answer. It would copy a Cache-Control to the upstream's reply, and
    // the Content-Type that a server adds where there is none.
    yes: () => ({ "x-accel-redirect": "@capgate_allowed", "content-type": "" }),
  },
  caddy: {
    headers: [METHOD, URI],
    asksByGet: true,
    read({ target, header }) {
      if (target.startsWith(`${FORWARD_AUTH_PATH}/with-body`)) throw bodyNotSeen();
      // Caddy writes over these two headers here, but would give the upstream the client's.
      if (/^[^?]*\/no-body\?own=./.test(target)) throw refusedHeader(`${METHOD} or ${URI}`);
      return { ...forwarded(header), length: 0, suffix: "/no-body?own=" };
    },
    yes: () => NO_STORE,
  },
  traefik: {
    headers: [METHOD, URI],
    read: ({ header }) => ({ ...forwarded(header), suffix: "/with-body" }),
    yes: () => NO_STORE,
  },
  envoy: {
    headers: [ORIGINAL],
    read(inquiry) {
      const { header } = inquiry;
      if (header("x-envoy-auth-partial-body") === "true") throw bodyNotSeen();
      // Envoy gives every request this one, and by default shows the gate hardly any.
      if (!header("x-forwarded-proto"))
        throw misconfigured("allowed_headers must match every header");
      return statedTwice(inquiry);
    },
    yes: (withheld) => ({ ...NO_STORE, "x-envoy-auth-headers-to-remove": withheld.join() }),
  },
};

/**
 * These two send the client's request on, with its URI as the query, where nothing resolves `..`.
 * The header has to agree, so each shows when the other has been left to the client.
 */
function statedTwice({ header }: Inquiry): Statement {
  const [, method, uri, length] = /^(\S+) (\S+)(?: -?(\d*))?$/.exec(header(ORIGINAL) ?? "") ?? [];
  if (!method || !uri)
    throw misconfigured(`${ORIGINAL} must give the method, the URI and the length`);
  return { method, uri, length: Number(length ?? 0), suffix: `?uri=${uri}` };
}

function forwarded(header: HeaderReader): Pick<Statement, "method" | "uri"> {
  const [method, uri] = [header(METHOD), header(URI)];
  if (!method || !uri) throw misconfigured(`${METHOD} and ${URI} must be set`);
  return { method, uri };
}

/** @throws {RequestError} unless the inquiry's own line bears the statement out. */
export function checkStatement(proxy: Proxy, inquiry: Inquiry, stated: Statement): void {
  // A URL parser has escaped these four, if the host has used one.
  const plain = (text: string): string => text.replace(/%(22|27|3C|3E)/g, decodeURIComponent);
  if (plain(inquiry.target) !== plain(FORWARD_AUTH_PATH + stated.suffix))
    throw misconfigured("the gate was asked at another URL than the one for this request");
  if (inquiry.method !== (proxy.asksByGet ? "GET" : stated.method))
    throw misconfigured("the gate was asked with the wrong method");
}

function misconfigured(why: string): RequestError {
  const message = `the proxy is not configured as in capgate's examples/proxies: ${why}`;
  return new RequestError(403, "proxy_misconfigured", message);
}

export function bodyNotSeen(advice = ""): RequestError {
  const message = `the proxy did not show the gate the whole body${advice}`;
  return new RequestError(403, "body_not_seen", message);
}

export function refusedHeader(name: string): RequestError {
  return new RequestError(400, "invalid_header", `send the request without ${name}`);
}
