// The HTTP event that the handler gets.

import querystring from "node:querystring";
import type { Content } from "../../host/gate/http/content.ts";
import { isForwarded, VERDICT_HEADER, verdictHeader } from "../../host/gate/http/headers.ts";
import { type Pairs, writeQuery } from "../../host/gate/http/query.ts";
import type { Target } from "../../host/gate/http/routes.ts";
import { MCP_HEADER } from "../../host/gate/http/smuggled-mcp.ts";
import type { WireVerdict } from "../../host/kernel/wire-verdict.ts";
import { asMultiple, type HttpEvent, headersOf, methodOf, stagePrefix } from "./http-event.ts";

/**
 * The members that AWS's front ends send. A direct invocation can pose as one of them, and any other
 * member, such as `arguments`, would reach the handler unchecked.
 */
const MEMBERS = new Set([
  ...["version", "resource", "routeKey", "requestContext", "stageVariables", "cookies"],
  ...["httpMethod", "path", "rawPath", "pathParameters", "headers", "multiValueHeaders", "body"],
  ...["rawQueryString", "queryStringParameters", "multiValueQueryStringParameters"],
]);

export interface CheckedRequest {
  readonly target: Target;
  readonly query: Pairs;
  readonly content: Content | undefined;
}

/** The event for the handler: each of its copies of the request says what was checked, and no more. */
export function rewriteEvent(
  event: HttpEvent,
  { target, query, content }: CheckedRequest,
  verdict: WireVerdict,
): HttpEvent {
  const isStray = (name: string): boolean => target.route === undefined && MCP_HEADER.test(name);
  const headers = [...headersOf(event)].filter(
    ([name, value]) => name === "host" || (isForwarded(name, value) && !isStray(name)),
  );
  headers.push([VERDICT_HEADER, verdictHeader(verdict)]);
  const body = content?.body;
  if (content)
    headers.push(
      ["content-type", content.type],
      ["content-length", `${Buffer.byteLength(content.body)}`],
    );
  const parameters: Pairs = event.requestContext?.elb
    ? query.map(([name, value]) => [encodeURIComponent(name), encodeURIComponent(value)])
    : query;
  // Encoded even where an HTTP API had decoded it: a router would read a bare `?` or `%2e` anew.
  const path = stagePrefix(event) + target.path;
  const replacements = {
    httpMethod: methodOf(event),
    path,
    rawPath: path,
    pathParameters: Object.fromEntries(checkedPathParameters(event, target.parameters)),
    rawQueryString: writeQuery(query),
    headers: Object.fromEntries(headers),
    multiValueHeaders: asMultiple(headers),
    queryStringParameters: Object.fromEntries(parameters),
    multiValueQueryStringParameters: asMultiple(parameters),
    body: body instanceof Uint8Array ? Buffer.from(body).toString("base64") : body,
  };
  // What the event lacked or had as `null` stays so.
  const present = Object.entries(replacements).filter(([name]) => event[name as keyof HttpEvent]);
  const known = Object.entries(event).filter(([name]) => MEMBERS.has(name));
  return {
    ...Object.fromEntries([...known, ...present]),
    isBase64Encoded: body instanceof Uint8Array,
  };
}

/** API Gateway finds these by routes of its own, which may not be the ones that were checked. */
function checkedPathParameters({ version, pathParameters }: HttpEvent, checked: Pairs): Pairs {
  const values = new Map(checked);
  // A REST API alone leaves them encoded.
  return Object.entries(pathParameters ?? {}).filter(
    ([name, value]) => values.get(name) === (version ? value : querystring.unescape(value)),
  );
}
