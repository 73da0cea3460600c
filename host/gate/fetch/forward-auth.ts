import type { ProxyRequest } from "../forward-auth/decide.ts";
import type { Incoming } from "./incoming.ts";
import type { FetchContext } from "./options.ts";

export function asProxyRequest(incoming: Incoming): ProxyRequest<FetchContext> {
  const { method, origin, header, context } = incoming;
  const { url, headers, signal } = context.request;
  return {
    method,
    origin,
    header,
    headers,
    target: url.slice(origin.length),
    readBody: (...how) => incoming.readBody(...how),
    contextFor: (method, url) => ({
      ...context,
      request: new Request(url, { method, headers, signal }),
    }),
  };
}
