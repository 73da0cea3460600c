// Answers a reverse proxy that asks whether to let a request through. The router decides, as if the
// request had come to the gate. The status is 2xx only if it may run.

import { type Answer, errorAnswer, loggedError } from "../answers.ts";
import { type HeaderList, outgoingHeaders } from "../http/outgoing.ts";
import { parseQuery } from "../http/query.ts";
import { type GateRequest, takesNoBody, unexpectedBody } from "../http/request.ts";
import { MCP_HEADER } from "../http/smuggled-mcp.ts";
import { RequestError } from "../request-error.ts";
import { decideUnobserved, type Forward, mcpServerAt, observe, type Router } from "../router.ts";
import { CREDENTIALS, checkHeaders, checkJsonType, checkParameters, splitUri } from "./as-sent.ts";
import {
  bodyNotSeen,
  checkStatement,
  FORWARD_AUTH_PATH,
  type Inquiry,
  PROXIES,
  type ProxyName,
  type Statement,
} from "./proxies.ts";

export interface ProxyRequest<Context>
  extends Inquiry,
    Pick<GateRequest<Context>, "origin" | "readBody"> {
  readonly headers: HeaderList;
  /** What `authorize` is told, about the client's request and not the proxy's. */
  contextFor(method: string, url: string): Context;
}

/** Envoy asks at a path that the client helps to choose, so no other may ever answer it with 200. */
export function isForwardAuth(proxy: ProxyName | undefined, path: string): proxy is ProxyName {
  return proxy === "envoy" || (proxy !== undefined && path.startsWith(FORWARD_AUTH_PATH));
}

/** It rejects only if `log` throws. */
export async function answerProxy<Context>(
  gate: Router<Context>,
  name: ProxyName,
  request: ProxyRequest<Context>,
): Promise<Answer> {
  const answer = await observe(gate, request, (gate) =>
    decide(gate, name, request).catch((error) => errorAnswer(loggedError(gate.log, error))),
  );
  if (answer.mayRun) return yes(name, request.headers, answer);
  // To Envoy a 5xx is no answer at all, and `failure_mode_allow` would let the request through.
  const status = name === "envoy" && answer.status >= 500 ? 403 : answer.status;
  return { ...answer, status, headers: { ...answer.headers, "cache-control": "no-store" } };
}

/** The proxy puts these in place of the client's. */
const FOR_UPSTREAM = ["authorization", "traceparent", "x-capgate-verdict"];

function yes(name: ProxyName, client: HeaderList, { outgoing }: Forward): Answer {
  const sent = outgoingHeaders(client, outgoing).filter(([name]) => FOR_UPSTREAM.includes(name));
  const headers = Object.fromEntries(sent);
  const withheld = CREDENTIALS.filter((name) => !(name in headers));
  return { status: 200, headers: { ...headers, ...PROXIES[name].yes(withheld) }, body: "" };
}

async function decide<Context>(
  gate: Router<Context>,
  name: ProxyName,
  request: ProxyRequest<Context>,
): Promise<Answer | Forward> {
  const proxy = PROXIES[name];
  const stated = proxy.read(request);
  const [path, query] = splitUri(stated.uri);
  checkStatement(proxy, request, stated);

  if (request.header("mcp-protocol-version") || (gate.mcp && mcpServerAt(gate.mcp, path)))
    throw needsGate("MCP, whose replies have to be filtered,");
  if (/[:+]/.test(path)) checkParameters(path, gate.findTarget(stated.method, path).path);
  checkHeaders(request.headers, proxy.headers, {
    // On an API's own route, `Last-Event-ID` resumes a stream of the API's.
    withheld: gate.mcp || path.startsWith("/chio/tools/") ? MCP_HEADER : /^mcp[-_.]/,
    ...(gate.oauth && { holdsLogin: gate.oauth.login.isHeldIn }),
  });

  const decided = await decideUnobserved(
    { ...gate, omitsEvaluate: true, needsOrigin: false, upstreamUrl: undefined },
    originalOf(request, stated, path, query),
  );
  if (decided.mayRun || decided.status >= 400) return decided;
  throw needsGate("this request, which the gate answers itself,");
}

/** A gate would give a body without a type one of its own. Rails reads such a POST as a form. */
const UNTYPED = "application/x-www-form-urlencoded";

/** @throws {RequestError} */
function originalOf<Context>(
  request: ProxyRequest<Context>,
  { method, uri, length }: Statement,
  path: string,
  query: string,
): GateRequest<Context> {
  const { origin, header } = request;
  const type = header("content-type");
  // By the headers, since on the fetch API such a body is gone before anyone could count it.
  const hasBody = length || Number(header("content-length")) || header("transfer-encoding");
  if (hasBody && takesNoBody(method)) throw unexpectedBody(method);
  return {
    method,
    origin,
    path,
    header: (name) => (name === "content-type" ? type || UNTYPED : header(name)),
    context: request.contextFor(method, origin + uri),
    readQuery: () => parseQuery(query),
    readBody: (limit, subject, parse) =>
      request.readBody(limit, subject, (bytes, memory) => {
        if (bytes.length !== (length ?? bytes.length)) throw bodyNotSeen();
        if (bytes.length > 0) checkJsonType(type ?? "");
        // From a proxy that states no length, this is the only sign of a body that it has held back.
        else if (length === undefined && type)
          throw bodyNotSeen("; a request with no body must have no Content-Type");
        return parse(bytes, memory);
      }),
  };
}

function needsGate(what: string): RequestError {
  const message = `${what} cannot be authorized for a proxy; have the proxy pass it to a gate`;
  return new RequestError(403, "needs_gate", message);
}
