// A request to an actuator or a webhook.

import { type Endpoint, resolveSecret } from "../config/endpoint.ts";
import type { Fetcher, ShellVariables } from "../runtime.ts";

export interface Outgoing {
  readonly method?: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string;
  /** Takes the place of `{operation}` in the URL. */
  readonly operation?: string;
}

/** A request with its secrets filled in, as plain data, so that another object can send it. */
export interface PreparedRequest {
  readonly url: string;
  readonly binding: string | undefined;
  readonly method: string;
  /** Of two with one name, the later counts. */
  readonly headers: readonly (readonly [string, string])[];
  readonly body: string | undefined;
}

export function prepareRequest(
  endpoint: Endpoint,
  variables: ShellVariables,
  { method = "POST", headers, body, operation = "" }: Outgoing,
): PreparedRequest {
  return {
    url: resolveSecret(endpoint.url, variables).replaceAll(
      "{operation}",
      encodeURIComponent(operation),
    ),
    binding: endpoint.binding,
    method,
    headers: [
      ["content-type", "application/json"],
      ...Array.from(
        endpoint.headers,
        ([name, value]) => [name, resolveSecret(value, variables)] as const,
      ),
      ...Object.entries(headers),
    ],
    body,
  };
}

/** A redirect is not followed: it would carry the credentials somewhere that nobody reviewed. */
export function sendRequest(
  { url, binding, method, headers, body }: PreparedRequest,
  variables: ShellVariables,
  signal: AbortSignal,
): Promise<Response> {
  const all = new Headers();
  for (const [name, value] of headers) all.set(name, value);
  const request = new Request(url, { method, headers: all, body, signal, redirect: "manual" });
  return binding ? (variables[binding] as Fetcher).fetch(request) : fetch(request);
}
