// A whole gate over HTTP: `/v1/evaluate`, MCP and plain calls. A host supplies the request, and gets
// either the answer or what to send to the upstream.

import type { Question } from "../authority/contract.ts";
import type { KernelWithTrust } from "../kernel/kernel.ts";
import { type Answer, errorAnswer, loggedError } from "./answers.ts";
import type { Log } from "./decision-log.ts";
import type { CorsOptions } from "./http/cors.ts";
import { type AuthorizedRequest, decideHttpCall, type HttpPipeline } from "./http/decide.ts";
import { EVALUATE_PATH } from "./http/envelope.ts";
import { answerEvaluate } from "./http/evaluate.ts";
import type { Outgoing } from "./http/outgoing.ts";
import { writeQuery } from "./http/query.ts";
import type { GateRequest } from "./http/request.ts";
import { rpcErrorAnswer } from "./mcp/answers.ts";
import { UNCHECKED_MCP_HEADER } from "./mcp/headers.ts";
import type { McpPipeline } from "./mcp/pipeline-input.ts";
import type { Relay } from "./mcp/relay.ts";
import type { McpServer } from "./mcp/server.ts";
import { decideMcpRequest } from "./mcp/streamable-http.ts";
import type { OAuthResource } from "./oauth-resource.ts";
import { RequestError } from "./request-error.ts";
import { signIn } from "./sign-in.ts";
import { Observation } from "./telemetry/observation.ts";
import type { Telemetry } from "./telemetry/telemetry.ts";

export type Router<Context> = McpPipeline<Context> &
  HttpPipeline<Context> & {
    readonly kernel: KernelWithTrust;
    /** By path. */
    readonly mcp: ReadonlyMap<string, McpServer> | undefined;
    /** Set for a gate with an exchange. */
    readonly oauth?: OAuthResource | undefined;
    readonly cors?: Required<CorsOptions> | undefined;
    /** Set by a host that will make a URL of the request's origin. */
    readonly needsOrigin?: boolean;
    /** Set where every path is the application's, so that `/v1/evaluate` is one like any other. */
    readonly omitsEvaluate?: boolean;
    /** Set for a gate with a tracer or a meter. */
    readonly telemetry?: Telemetry | undefined;
  };

export interface Forward {
  readonly mayRun: true;
  readonly outgoing: Outgoing;
  /** Unset for an MCP message that is no call, and for a host that sends only text. */
  readonly call: Question["call"] | undefined;
  readonly verdict: Question["verdict"];
  /** Set for an MCP message. */
  readonly relay?: Pick<Relay, "id" | "filter" | "server" | "verified" | "holder">;
}

/** It rejects only if `log` throws. */
export function decideRequest<Context>(
  gate: Router<Context>,
  request: GateRequest<Context>,
): Promise<Answer | Forward> {
  return observe(gate, request, decideUnobserved);
}

/** Runs `decide` as one request of the gate's telemetry, if it has any. */
export function observe<Context, Incoming extends Pick<GateRequest<Context>, "header">>(
  gate: Router<Context>,
  request: Incoming,
  decide: (gate: Router<Context>, request: Incoming) => Promise<Answer | Forward>,
): Promise<Answer | Forward> {
  const { telemetry } = gate;
  if (telemetry === undefined) return decide(gate, request);
  const observation = new Observation();
  observation.noteHeaders(request.header);
  return decide(telemetry.observing(gate, observation), request).then((decided) =>
    decided.mayRun ? { ...decided, outgoing: observation.carriedIn(decided.outgoing) } : decided,
  );
}

/** `decideRequest`, for a host that has checks of its own and calls `observe` around both. */
export function decideUnobserved<Context>(
  gate: Router<Context>,
  request: GateRequest<Context>,
): Promise<Answer | Forward> {
  return gate.oauth ? routeSignedIn(gate, gate.oauth, request) : route(gate, request);
}

async function routeSignedIn<Context>(
  gate: Router<Context>,
  oauth: OAuthResource,
  given: GateRequest<Context>,
): Promise<Answer | Forward> {
  const signedIn = oauth.metadataFor(given) ?? (await signIn(oauth.login, gate.log, given));
  if ("status" in signedIn) return oauth.withChallenge(signedIn);
  const { request, log, holdsLogin } = signedIn;
  const decided = await route({ ...gate, log }, request);
  return decided.mayRun
    ? { ...decided, outgoing: { ...decided.outgoing, holdsLogin } }
    : oauth.withChallenge(decided);
}

async function route<Context>(
  gate: Router<Context>,
  request: GateRequest<Context>,
): Promise<Answer | Forward> {
  const { method, origin, path } = request;
  try {
    if (path === EVALUATE_PATH && method === "POST" && !gate.omitsEvaluate)
      return await answerEvaluate(gate, request);
    // Now, because when the host needs it the authority will have been asked.
    if (gate.needsOrigin && !URL.canParse(origin))
      throw new RequestError(400, "invalid_host", "the Host header makes no URL");

    const server = gate.mcp && mcpServerAt(gate.mcp, path);
    const decided = server
      ? await decideMcpRequest(gate, server, request)
      : await decideHttpCall(gate, request);
    if (!decided.mayRun) return decided;
    const call = gate.sendsOnlyText ? undefined : decided.call;
    return {
      mayRun: true,
      call,
      verdict: decided.verdict,
      ...("filter" in decided ? asRelayed(path, decided) : asRouted(decided)),
    };
  } catch (error) {
    return errorAnswer(loggedError(gate.log, error));
  }
}

function asRelayed(
  path: string,
  { id, filter, server, verified, holder, content, call, verdict, headers }: Relay,
): Pick<Forward, "outgoing" | "relay"> {
  const outgoing = {
    path,
    content,
    verdict: call && verdict,
    headers,
    withheld: UNCHECKED_MCP_HEADER,
  };
  return { outgoing, relay: { id, filter, server, verified, holder } };
}

function asRouted(authorized: AuthorizedRequest): Pick<Forward, "outgoing"> {
  const { target, query, content, verdict, withheld = UNCHECKED_MCP_HEADER } = authorized;
  return { outgoing: { path: target.path, query: writeQuery(query), content, verdict, withheld } };
}

/** For what was thrown on the way to the upstream or back, in the protocol that the client spoke. */
export function forwardingFailed(log: Log, { relay }: Forward, thrown: unknown): Answer {
  const error = loggedError(log, thrown);
  return relay ? rpcErrorAnswer(relay.id, error) : errorAnswer(error);
}

/** Servers differ on the last slash, and redirect from one spelling to the other. */
export function mcpServerAt<Server>(
  servers: ReadonlyMap<string, Server>,
  path: string,
): Server | undefined {
  return servers.get(path) ?? servers.get(`${path}/`) ?? servers.get(path.replace(/\/$/, ""));
}
