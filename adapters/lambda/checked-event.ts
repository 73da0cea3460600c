// The HTTP event that the handler gets.

import querystring from "node:querystring";
import type { AuthorizedRequest } from "../../host/gate/http/decide.ts";
import { type Outgoing, outgoingHeaders } from "../../host/gate/http/outgoing.ts";
import { type Pairs, writeQuery } from "../../host/gate/http/query.ts";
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

/** The event for the handler: each of its copies of the request says what was checked, and no more. */
export function rewriteEvent(
  event: HttpEvent,
  authorized: AuthorizedRequest & Pick<Outgoing, "headers">,
): HttpEvent {
  const { target, query, content, verdict, withheld } = authorized;
  const body = content?.body;
  const given = headersOf(event);
  const headers = outgoingHeaders(given, {
    content,
    verdict,
    withheld,
    headers: authorized.headers,
  });
  // Where a client of `fetch` would write these two itself.
  const host = given.get("host");
  if (host !== undefined) headers.push(["host", host]);
  if (body !== undefined) headers.push(["content-length", `${Buffer.byteLength(body)}`]);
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
    // An HTTP API and a Function URL join a list by commas, and the others give its last value.
    queryStringParameters: Object.fromEntries(
      event.version === "2.0" ? joined(parameters) : parameters,
    ),
    multiValueQueryStringParameters: asMultiple(parameters),
    body: body instanceof Uint8Array ? Buffer.from(body).toString("base64") : body,
  };
  // What the event lacked or had as `null` stays so.
  const replaced = Object.entries(replacements).filter(([name]) => event[name as keyof HttpEvent]);
  const known = Object.entries(event).filter(([name]) => MEMBERS.has(name));
  return {
    ...Object.fromEntries([...known, ...replaced]),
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

function joined(pairs: Pairs): Pairs {
  return Object.entries(asMultiple(pairs)).map(([name, values]) => [name, values.join()]);
}
