// A gate's client. It reads each request as the gate will, by the gate's own code, and signs that call.

import * as v from "valibot";
import {
  DEFAULT_LIMITS,
  InputError,
  prefixErrors,
  readClock,
  readToken,
  type Token,
  type ToolCall,
} from "#core";
import { platform } from "#platform";
import { encodeBase64Url, messageBytes } from "../../crypto/bytes.ts";
import { type Signer, type SigningKey, signerOf } from "../../crypto/signer.ts";
import { readingOptions, systemClock } from "../../kernel/options.ts";
import { bindingOf, PROOF_HEADER, signBinding } from "../../kernel/proof.ts";
import { type TokenInput, toJsonText, tokenText } from "../../kernel/token-text.ts";
import { argumentsOf } from "../http/arguments.ts";
import { type Content, readContent } from "../http/content.ts";
import { TOKEN_HEADER } from "../http/headers.ts";
import { parseQuery } from "../http/query.ts";
import { type Route, RouteTable } from "../http/routes.ts";
import { asCall } from "../mcp/as-call.ts";
import { ALL_SERVERS } from "../mcp/member-names.ts";
import { NO_MESSAGE, readMessage } from "../mcp/message.ts";
import { RequestError } from "../request-error.ts";
import { callback, optional, parse, record, text } from "../schema.ts";
import { PIPELINE_OPTIONS } from "../settings.ts";

export type Fetch = (input: string | URL | Request, init?: RequestInit) => Promise<Response>;

export interface SigningFetchOptions {
  /** The key of the token's subject. */
  readonly key: SigningKey;
  /** The token, or a function that gives the current one. */
  readonly token: TokenInput | (() => TokenInput | Promise<TokenInput>);
  /** The gate's `mcp.server_id`, or `*` for several servers together. Default: the one server that the token names. */
  readonly server_id?: string;
  /** The gate's `routes`, for requests to them. */
  readonly routes?: readonly Route[];
  /** Sends each signed request. Default: the global `fetch`. */
  readonly fetch?: (request: Request) => Response | Promise<Response>;
  /** Unix seconds. Default: the system clock. */
  readonly clock?: () => number;
}

const Options = record({
  key: v.custom<SigningKey>((value) => Boolean(value), "a private key"),
  token: v.custom<SigningFetchOptions["token"]>((value) => Boolean(value), "a token"),
  server_id: optional(text),
  routes: PIPELINE_OPTIONS.routes,
  fetch: optional(callback<NonNullable<SigningFetchOptions["fetch"]>>()),
  clock: v.optional(callback<() => number>(), () => systemClock),
});

interface Held {
  readonly given: unknown;
  readonly token: Token;
  readonly header: string;
}

/** In Node an abort gets through a `Request` only while that lives, so each lasts as long as its reply. */
const REQUESTS = new WeakMap<ReadableStream, unknown>();

/**
 * A `fetch` that adds the token and a proof to each request. Use it for the gate's URLs alone.
 *
 * @throws {TypeError} on a bad option.
 */
export function signingFetch(options: SigningFetchOptions): Fetch {
  const settings = readingOptions("signingFetch", () => parse(Options, options));
  const { key, token: source, fetch: send, clock } = settings;
  const routes = new RouteTable(settings.routes);
  let held =
    typeof source === "function" ? undefined : readingOptions("signingFetch", () => hold(source));
  let signer: Signer | undefined;

  return async function fetchSigned(input, init) {
    const given = typeof source === "function" ? await source() : source;
    if (held === undefined || held.given !== given) held = hold(given);
    const { token, header } = held;
    signer ??= await signerOf(platform, key, "key");

    const request = new Request(input, init);
    const body = request.body && new Uint8Array(await request.arrayBuffer());
    const headers = new Headers(request.headers);
    headers.set(TOKEN_HEADER, header);
    const call = callIn(request, body, routes, () => settings.server_id ?? onlyServerOf(token));
    if (call !== undefined) {
      const binding = bindingOf(platform.backend, token, call);
      const proof = await signBinding(signer, binding, readClock(clock));
      headers.set(PROOF_HEADER, asHeader(JSON.stringify(proof)));
    }
    // A redirect would take the token and the proof along, to whatever origin it named.
    const signed = new Request(request, { headers, body, redirect: "manual" });
    const response = await (send ? send(signed) : fetch(signed));
    if (response.body) REQUESTS.set(response.body, [input, request, signed]);
    return response;
  };
}

/** @throws {InputError} */
function hold(given: unknown): Held {
  return prefixErrors("token", () => {
    const json = toJsonText(tokenText(given, DEFAULT_LIMITS));
    return { given, token: readToken(json), header: asHeader(json.trim()) };
  });
}

function asHeader(json: string): string {
  return encodeBase64Url(messageBytes(json));
}

/** `undefined` for a request that the gate will refuse, and say why. */
function callIn(
  { method, url, headers }: Request,
  body: Uint8Array | null,
  routes: RouteTable,
  mcpServer: () => string,
): ToolCall | undefined {
  const { pathname, search } = new URL(url);
  const contentOf = (mayBeOpaque?: boolean): Content | undefined =>
    body ? readContent(body, (name) => headers.get(name), DEFAULT_LIMITS, mayBeOpaque) : undefined;
  const target = unlessRefused(() => routes.findTarget(method, pathname));
  return unlessRefused(() => {
    if (target === undefined) {
      const message = method === "POST" ? readMessage(contentOf()?.json) : NO_MESSAGE;
      const server_id = mcpServer();
      const members = server_id === ALL_SERVERS ? [] : undefined;
      return asCall(message, { server_id, members }, method);
    }
    const { server_id, tool_name, route } = target;
    const args = argumentsOf(target, parseQuery(search.slice(1)), contentOf(route?.opaque));
    return { server_id, tool_name, arguments: args };
  });
}

function unlessRefused<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof RequestError) return undefined;
    throw error;
  }
}

/** @throws {InputError} */
function onlyServerOf({ scope }: Token): string {
  const [server = "*", other] = new Set(scope.grants?.map(({ server_id }) => server_id));
  if (server !== "*" && other === undefined) return server;
  throw new InputError(
    "signingFetch: the token does not name just one server, so give server_id for MCP, or the gate's routes for this path",
  );
}
