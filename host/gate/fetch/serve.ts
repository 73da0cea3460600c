// The gate on the fetch API. This folder only carries bytes: `router.ts` decides.

import type { Answer } from "../answers.ts";
import { answerProxy, isForwardAuth } from "../forward-auth/decide.ts";
import { decideCors } from "../http/cors.ts";
import { decideRequest, type Forward, forwardingFailed } from "../router.ts";
import { asProxyRequest } from "./forward-auth.ts";
import { Incoming } from "./incoming.ts";
import { filterResponse } from "./mcp-reply.ts";
import type { ExecutionContext } from "./options.ts";
import type { GateSettings } from "./settings.ts";
import { untilRefused } from "./until-refused.ts";
import { sendUpstream } from "./upstream.ts";

export async function serve(
  gate: GateSettings,
  request: Request,
  execution?: ExecutionContext,
): Promise<Response> {
  const incoming = new Incoming(request, gate.memoryBytes, execution);
  // Before CORS, whose preflight is a 2xx.
  if (isForwardAuth(gate.forwardAuth, incoming.path)) {
    const answer = answerProxy(gate, gate.forwardAuth, asProxyRequest(incoming));
    return toResponse(await answer.finally(() => incoming.body.release()));
  }
  const cors = gate.cors && decideCors(gate.cors, incoming);
  const response = cors?.isPreflight
    ? new Response(null, { status: 204 })
    : await responseFor(gate, incoming);
  if (cors === undefined) return response;
  response.headers.append("vary", "Origin");
  for (const [name, value] of cors.headers) response.headers.set(name, value);
  return response;
}

export function toResponse({ status, headers, body }: Answer): Response {
  return new Response(body, { status, headers });
}

async function responseFor(gate: GateSettings, incoming: Incoming): Promise<Response> {
  try {
    // With nowhere to send a call, none may be counted or put to a person.
    const router = gate.authorize && !gate.upstream ? { ...gate, authorize: undefined } : gate;
    const decided = await decideRequest(router, incoming);
    return decided.mayRun ? await forward(gate, incoming, decided) : toResponse(decided);
  } finally {
    incoming.body.release();
  }
}

async function forward(
  gate: GateSettings,
  incoming: Incoming,
  decided: Forward,
): Promise<Response> {
  try {
    const response = await sendUpstream(gate.upstream, incoming, decided.outgoing);
    const { relay } = decided;
    return untilRefused(
      gate,
      decided,
      relay ? await filterResponse(response, relay.filter) : response,
    );
  } catch (error) {
    return toResponse(forwardingFailed(gate.log, decided, error));
  }
}
