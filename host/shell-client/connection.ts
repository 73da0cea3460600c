// The one way to the shell: a request, and its answer or its error.

import { parseJson, stringifyJson } from "#core";
import type { EarlierRun } from "./action.ts";

/** Names the tenant, for the admin secret. Every other key names its own. */
export const TENANT_HEADER = "x-capgate-tenant";

/** The shell's URL, or a service binding to it. */
export type ShellAddress = string | URL | { fetch(request: Request): Response | Promise<Response> };

/** The shell refused the request, or gave no answer (`status` 0). A deny is an action, not this. */
export class ShellError extends Error {
  override name = "ShellError";
  readonly status: number;
  readonly code: string;
  /** Of a submit. Submitting again with it is safe, and finds out what happened. */
  request_id?: string | undefined;
  /** Of `already_executed`. */
  earlier?: EarlierRun | undefined;
  /** The seconds in the answer's `Retry-After`. Every 429 of the shell's has them. */
  retry_after?: number | undefined;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export interface Connection {
  readonly url: ShellAddress;
  readonly key: string;
  readonly tenant?: string | undefined;
}

/** The shell answers within five seconds of admitting a call. */
const TIMEOUT_MS = 30_000;

/** @throws {ShellError} */
export async function askShell<T>(
  { url, key, tenant }: Connection,
  method: string,
  path: string,
  body?: unknown,
): Promise<T> {
  // The platform's own complaint about a bad header would quote the key.
  if (!/^[!-~]+$/.test(key)) throw new ShellError(401, "unauthenticated", "the key is malformed");
  const binding = typeof url === "string" || url instanceof URL ? undefined : url;
  const request = new Request(`${binding ? "https://shell" : `${url}`.replace(/\/$/, "")}${path}`, {
    method,
    headers: {
      authorization: `Bearer ${key}`,
      "content-type": "application/json",
      ...(tenant && { [TENANT_HEADER]: tenant }),
    },
    body: body === undefined ? undefined : stringifyJson(body),
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  let response: Response | undefined;
  let answer: { readonly error?: { readonly code?: string; readonly message?: string } } | null;
  try {
    response = await (binding ? binding.fetch(request) : fetch(request));
    answer = parseJson(await response.text()) as typeof answer;
  } catch {
    const cause = response ? `answered ${response.status} without JSON` : "could not be reached";
    throw new ShellError(0, "shell_unreachable", `the shell ${cause}`);
  }
  if (response.ok) return answer as T;
  const {
    code = "shell_error",
    message = `HTTP ${response.status}`,
    ...more
  } = answer?.error ?? {};
  const error = new ShellError(response.status, code, message);
  if (code === "already_executed") error.earlier = more as EarlierRun;
  const wait = response.headers.get("retry-after") ?? "";
  if (/^\d{1,15}$/.test(wait)) error.retry_after = Number(wait);
  throw error;
}
