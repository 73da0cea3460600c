import type { ProxyName } from "../forward-auth/proxies.ts";
import type { RouterOptions } from "../options.ts";

/** What `authorize` is told beside the call and the verdict. */
export interface FetchContext {
  /** The client's, with its body already read. */
  readonly request: Request;
  /** Set on Workers, where it keeps work going after the response has been sent. */
  readonly waitUntil?: ((work: Promise<unknown>) => void) | undefined;
}

/** The third argument that Workers give to `fetch`. */
export interface ExecutionContext {
  waitUntil(work: Promise<unknown>): void;
}

export type Handler = (request: Request) => Response | Promise<Response>;

/** A service binding, or an app such as Hono's. */
export interface Fetcher {
  fetch(request: Request): Response | Promise<Response>;
}

/** A URL's path goes before the request's, and so does its query. */
export type Upstream = string | URL | Fetcher | Handler;

export interface GateOptions extends RouterOptions<FetchContext> {
  /** Where an authorized request goes. With a `mediator`, only MCP's handshake and lists do. */
  readonly upstream?: Upstream;
  /** The reverse proxy that may ask, at `/v1/forward-auth`, whether to let a request through. */
  readonly forwardAuth?: ProxyName;
  /** The memory that request bodies must fit in together. Default 128 MiB, which a Worker has. */
  readonly memoryBytes?: number;
}
