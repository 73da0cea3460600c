import type { HeaderReader } from "../common/http/headers.ts";

/** A request and its parts, each read once: in workerd every read is a call into the runtime. */
export interface Incoming {
  readonly request: Request;
  readonly method: string;
  readonly origin: string;
  /** Not decoded, like `query`. */
  readonly path: string;
  /** Without its `?`. */
  readonly query: string;
  readonly header: HeaderReader;
}

// A request's URL is already absolute. `new URL` would take a tenth of all that a request costs.
const URL_PARTS = /^([^/]*\/\/[^/?#]*)([^?#]*)\??([^#]*)/;

export function readIncoming(request: Request): Incoming {
  const { method, url, headers } = request;
  const [, origin = "", path = "", query = ""] = URL_PARTS.exec(url) ?? [];
  return { request, method, origin, path, query, header: (name) => headers.get(name) };
}
