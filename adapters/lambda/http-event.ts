// The events of API Gateway (v1 and v2), Function URLs and load balancers, in and out.

import { isPlainObject, quoteName } from "#core";
import type { Answer } from "../../host/gate/answers.ts";
import { type Pairs, parseQuery } from "../../host/gate/http/query.ts";
import { checkBody, type HttpRequest } from "../../host/gate/http/request.ts";
import { RequestError } from "../../host/gate/request-error.ts";

type Single = Readonly<Record<string, string>> | null | undefined;
type Multiple = Readonly<Record<string, readonly string[]>> | null | undefined;

export interface HttpEvent {
  /** From an HTTP API or a Function URL. A REST API and a load balancer give none. */
  readonly version?: string;
  readonly requestContext?: {
    readonly stage?: string;
    readonly domainName?: string;
    /** In v2 and from a Function URL. */
    readonly http?: { readonly method: string };
    /** From a load balancer. */
    readonly elb?: object;
  };
  readonly httpMethod?: string;
  readonly path?: string;
  readonly rawPath?: string;
  readonly rawQueryString?: string;
  readonly headers?: Single;
  readonly multiValueHeaders?: Multiple;
  readonly queryStringParameters?: Single;
  readonly multiValueQueryStringParameters?: Multiple;
  readonly pathParameters?: Single;
  /** In v2, in place of the header. */
  readonly cookies?: readonly string[];
  readonly body?: string | null;
  readonly isBase64Encoded?: boolean;
}

/**
 * Whether a front end waits for a status. Other events have a method too, such as a Bedrock agent's,
 * and their senders would take a returned refusal for success.
 */
export function isHttpEvent(event: unknown): event is HttpEvent {
  if (!isPlainObject(event) || !isPlainObject(event.requestContext)) return false;
  const hasPath = typeof (event.rawPath ?? event.path) === "string";
  return hasPath && typeof methodOf(event) === "string" && !isAuthorizerEvent(event);
}

/** API Gateway would cache the answer to one of these, and use it for other requests. */
export function isAuthorizerEvent(event: object): boolean {
  return "methodArn" in event || "routeArn" in event;
}

export function methodOf(event: HttpEvent): string {
  return (event.requestContext?.http?.method ?? event.httpMethod) as string;
}

/** Only an HTTP API puts a named stage before the path, in either version of its event. */
export function stagePrefix({ version, rawPath, path, requestContext }: HttpEvent): string {
  const prefix = `/${requestContext?.stage}`;
  const isNamed = version !== undefined && prefix !== "/$default";
  return isNamed && (rawPath ?? path)?.startsWith(`${prefix}/`) ? prefix : "";
}

/** With escapes that are still to be decoded, once. */
function pathOf(event: HttpEvent): string {
  const path = (event.rawPath ?? event.path ?? "").slice(stagePrefix(event).length);
  // An HTTP API alone has decoded it already, so each `%` that is left stands for itself.
  return isFromHttpApi(event) ? path.replaceAll("%", "%25") : path;
}

/** A Function URL sends the same form, but only ever from `<id>.lambda-url.<region>.on.aws`. */
function isFromHttpApi({ version, requestContext }: HttpEvent): boolean {
  return version !== undefined && requestContext?.domainName?.split(".")[1] !== "lambda-url";
}

/** By lower-case name. Repeats are joined, as `fetch` joins them, so two tokens make no token. */
export function headersOf(event: HttpEvent): Map<string, string> {
  const headers = new Map<string, string>();
  for (const [given, value] of pairsOf(event.headers, event.multiValueHeaders)) {
    const name = given.toLowerCase();
    const separator = name === "cookie" ? "; " : ", ";
    headers.set(name, headers.has(name) ? headers.get(name) + separator + value : value);
  }
  return headers;
}

/** Enough of a `Request` for one `authorize` to serve the gate too. A direct invocation's is empty. */
export interface RequestSummary {
  readonly method: string | undefined;
  readonly headers: Pick<Headers, "get">;
}

export function summaryOf(event: HttpEvent): RequestSummary {
  const get = (name: string) => {
    const headers = headersOf(event);
    if (event.cookies) headers.set("cookie", event.cookies.join("; "));
    return headers.get(name.toLowerCase()) ?? null;
  };
  return { method: methodOf(event), headers: { get } };
}

export function requestOf<Context>(event: HttpEvent, context: Context): HttpRequest<Context> {
  const method = methodOf(event);
  const headers = headersOf(event);
  return {
    method,
    path: pathOf(event),
    header: (name) => headers.get(name),
    context,
    readQuery: (lists) => refusingCommas(event, queryOf(event), lists),
    readBody: (limit, _subject, parse) => parse(checkBody(method, bodyOf(event), limit)),
  };
}

/** Decoded, with every repeat. @throws {RequestError} */
function queryOf(event: HttpEvent): Pairs {
  if (event.rawQueryString) return parseQuery(event.rawQueryString);
  const pairs = pairsOf(event.queryStringParameters, event.multiValueQueryStringParameters);
  // A load balancer alone leaves them encoded.
  return event.requestContext?.elb ? pairs.flatMap((pair) => parseQuery(pair.join("="))) : pairs;
}

/** A handler would split such an item into several that no rule has checked. @throws {RequestError} */
function refusingCommas({ version }: HttpEvent, query: Pairs, lists?: readonly string[]): Pairs {
  if (version !== "2.0") return query;
  const [name] = query.find(([name, text]) => lists?.includes(name) && text.includes(",")) ?? [];
  if (name === undefined) return query;
  const why = `an item of ${quoteName(name)} has a comma, by which this front end joins a list`;
  throw new RequestError(400, "invalid_encoding", why);
}

function bodyOf({ body, isBase64Encoded }: HttpEvent): Uint8Array {
  return Buffer.from(body ?? "", isBase64Encoded ? "base64" : "utf8");
}

function pairsOf(single: Single, multiple: Multiple): Pairs {
  const all = { ...single, ...multiple };
  return Object.entries(all).flatMap(([name, values]) =>
    [values].flat().map((value) => [name, value] as const),
  );
}

export interface HttpResult {
  readonly statusCode: number;
  readonly headers?: Record<string, string>;
  readonly multiValueHeaders?: Record<string, string[]>;
  readonly body: string;
  readonly isBase64Encoded: false;
}

export function resultFor(event: HttpEvent, { status, body, headers }: Answer): HttpResult {
  // A load balancer reads only the kind of headers that it sends.
  const isMultiple = event.requestContext?.elb && event.multiValueHeaders;
  return {
    statusCode: status,
    ...(isMultiple ? { multiValueHeaders: asMultiple(Object.entries(headers)) } : { headers }),
    body,
    isBase64Encoded: false,
  };
}

export function asMultiple(pairs: Pairs): Record<string, string[]> {
  const lists = new Map(pairs.map(([name]): [string, string[]] => [name, []]));
  for (const [name, value] of pairs) lists.get(name)?.push(value);
  return Object.fromEntries(lists);
}
