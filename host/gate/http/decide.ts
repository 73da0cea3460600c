// A plain HTTP request as a call: to `/chio/tools/…`, or to one of the routes.

import type { Call } from "../../kernel/call.ts";
import { type Answer, askForToken, stoppedAnswer } from "../answers.ts";
import { logEntry } from "../decision-log.ts";
import type { Authorized, Stopped } from "../outcome.ts";
import { decideCall, type Mediated } from "../pipeline.ts";
import type { Exchange, Pipeline } from "../pipeline-input.ts";
import { actionAnswer } from "./action-answer.ts";
import { argumentsOf } from "./arguments.ts";
import { askForAnotherToken, isBadBearer } from "./bad-bearer.ts";
import { type Payload, readContent, withoutValues } from "./content.ts";
import { asDownload, DIAGNOSTIC_HEADER } from "./diagnostic.ts";
import { claimsInHeaders, tokenInHeaders } from "./headers.ts";
import { misplacementCheck } from "./misplaced.ts";
import type { Pairs } from "./query.ts";
import type { HttpRequest } from "./request.ts";
import type { Target } from "./routes.ts";
import { MCP_HEADER, refuseSmuggledMcp } from "./smuggled-mcp.ts";
import { refuseFixedNames, type UpstreamUrl } from "./upstream-url.ts";
import { withListedValues } from "./url-values.ts";

export interface HttpPipeline<Context> extends Pipeline<Context> {
  /** @throws {RequestError} */
  findTarget(method: string, path: string): Target;
  readonly upstreamUrl?: UpstreamUrl | undefined;
  /** Set if the upstream is an MCP server too. */
  readonly mcp?: object | undefined;
  /** Set if clients sign in by OAuth. */
  readonly oauth?: object | undefined;
}

/** A request that may run, in the parts that were checked. The tool gets these and no others. */
export interface AuthorizedRequest extends Authorized {
  readonly target: Target;
  readonly query: Pairs;
  readonly content: Payload | undefined;
  /** Names of headers that must not go with it. */
  readonly withheld: RegExp | undefined;
}

/** @throws {RequestError} */
export async function decideHttpCall<Context>(
  gate: HttpPipeline<Context>,
  request: HttpRequest<Context>,
): Promise<Answer | AuthorizedRequest> {
  const { header, context } = request;
  const target = gate.findTarget(request.method, request.path);
  const token = tokenInHeaders(header);
  if (!token) return askForToken(gate.log);

  const caller = await gate.identify(token, claimsInHeaders(header));
  const exchange = { gate, caller, header, context };
  const { server_id, tool_name, route } = target;
  const { agent_id, parent, request_id } = caller.claims;
  const callWith = (args: unknown): Call => ({
    server_id,
    tool_name,
    arguments: args,
    agent_id,
    parent,
    request_id,
  });
  if (caller.rejection) {
    const call = callWith({});
    gate.log(logEntry("denied", caller.rejection, call));
    if (gate.oauth && isBadBearer(header, caller.rejection))
      return askForAnotherToken(caller.rejection);
    return httpAnswer(exchange, call, { outcome: "denied", verdict: caller.rejection });
  }

  const query = request.readQuery(route?.lists);
  refuseFixedNames(gate.upstreamUrl, query);
  const content = await request.readBody(
    gate.limits.argumentBytes,
    caller.verified?.root.token.subject,
    (bytes, memory) => readContent(bytes, header, gate.limits, route?.opaque, memory),
  );
  // `/chio/tools/` is served whatever the upstream is; a route may be meant for a JSON-RPC API.
  const mayReachMcp = gate.mcp !== undefined || route === undefined;
  if (mayReachMcp) refuseSmuggledMcp(content);

  // First, because the body's own object becomes the arguments.
  const vet = misplacementCheck(target, query, content, caller);
  const call = callWith(argumentsOf(target, query, content));
  const checked = withListedValues(call, [...target.parameters, ...query], caller);
  const decision = await decideCall(exchange, call, { checked, vet });
  if (!decision.mayRun) return httpAnswer(exchange, checked, decision);
  // By name: a spread here would add a tenth to what a Lambda invocation costs.
  return {
    mayRun: decision.mayRun,
    outcome: decision.outcome,
    call: decision.call,
    verdict: decision.verdict,
    target,
    query,
    content: withoutValues(content),
    withheld: mayReachMcp ? MCP_HEADER : undefined,
  };
}

/** For a call that the host is not to run. */
export function httpAnswer<Context>(
  { caller, header }: Exchange<Context>,
  call: Call,
  decision: Stopped | Mediated,
): Answer {
  if (decision.outcome === "mediated") return actionAnswer(decision.report);
  const answer = stoppedAnswer(decision);
  const diagnostic = header(DIAGNOSTIC_HEADER) ? caller.explain?.(call) : undefined;
  return diagnostic ? asDownload(answer.status, diagnostic) : answer;
}
