import type { HeaderReader } from "../http/headers.ts";
import { Body } from "./body.ts";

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
  /** Must be released. */
  readonly body: Body;
}

// A request's URL is already absolute. `new URL` would take a tenth of all that a request costs.
const URL_PARTS = /^([^/]*\/\/[^/?#]*)([^?#]*)\??([^#]*)/;

export function readIncoming(request: Request, memoryBytes: number): Incoming {
  const { method, url, headers } = request;
  const [, origin = "", path = "", query = ""] = URL_PARTS.exec(url) ?? [];
  const body = new Body(request, memoryBytes);
  return { request, method, origin, path, query, header: (name) => headers.get(name), body };
}
