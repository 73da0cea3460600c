// A whole gate over HTTP: `/v1/evaluate`, MCP and plain calls. A host supplies the request, and gets
// either the answer or what to send to the upstream.

import type { Kernel } from "../kernel/kernel.ts";
import { type Answer, errorAnswer, isAnswer, loggedError } from "./answers.ts";
import type { Log } from "./decision-log.ts";
import type { CorsOptions } from "./http/cors.ts";
import { decideHttpCall, type HttpPipeline } from "./http/decide.ts";
import { EVALUATE_PATH } from "./http/envelope.ts";
import { answerEvaluate } from "./http/evaluate.ts";
import type { Outgoing } from "./http/outgoing.ts";
import { writeQuery } from "./http/query.ts";
import type { GateRequest } from "./http/request.ts";
import { rpcErrorAnswer } from "./mcp/answers.ts";
import type { McpPipeline, McpServer } from "./mcp/exchange.ts";
import { UNCHECKED_MCP_HEADER } from "./mcp/headers.ts";
import type { Relay } from "./mcp/relay.ts";
import { decideMcpRequest } from "./mcp/streamable-http.ts";
import { RequestError } from "./request-error.ts";

export type Router<Context> = McpPipeline<Context> &
  HttpPipeline<Context> & {
    readonly kernel: Kernel;
    readonly mcp: (McpServer & { readonly path: string }) | undefined;
    readonly cors?: Required<CorsOptions> | undefined;
    readonly hasUpstream: boolean;
  };

export interface Forward {
  readonly outgoing: Outgoing;
  /** Set for an MCP message. */
  readonly relay?: Relay;
}

/** It rejects only if `log` throws. */
export async function decideRequest<Context>(
  gate: Router<Context>,
  request: GateRequest<Context>,
): Promise<Answer | Forward> {
  const { method, origin, path } = request;
  try {
    if (path === EVALUATE_PATH && method === "POST") return await answerEvaluate(gate, request);
    // The upstream's request will need it, and by then the authority would have been asked.
    if (gate.hasUpstream && !URL.canParse(origin))
      throw new RequestError(400, "invalid_host", "the Host header makes no URL");

    if (gate.mcp && isMcpPath(gate.mcp.path, path)) {
      const relay = await decideMcpRequest(gate, gate.mcp, request);
      if (isAnswer(relay)) return relay;
      const { content, verdict, headers } = relay;
      return {
        outgoing: { path, content, verdict, headers, withheld: UNCHECKED_MCP_HEADER },
        relay,
      };
    }

    const authorized = await decideHttpCall(gate, request);
    if (isAnswer(authorized)) return authorized;
    const { target, query, content, verdict, withheld = UNCHECKED_MCP_HEADER } = authorized;
    return {
      outgoing: { path: target.path, query: writeQuery(query), content, verdict, withheld },
    };
  } catch (error) {
    return errorAnswer(loggedError(gate.log, error));
  }
}

/** For what was thrown on the way to the upstream or back, in the protocol that the client spoke. */
export function forwardingFailed(log: Log, { relay }: Forward, thrown: unknown): Answer {
  const error = loggedError(log, thrown);
  return relay ? rpcErrorAnswer(relay.id, error) : errorAnswer(error);
}

/** Servers differ on the last slash, and redirect from one spelling to the other. */
function isMcpPath(configured: string, path: string): boolean {
  return path === configured || path === `${configured}/` || `${path}/` === configured;
}
