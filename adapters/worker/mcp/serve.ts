// MCP's Streamable HTTP transport, in every revision.

import { quoteName } from "capgate/core";
import { answerFor } from "../../common/http/answers.ts";
import { refuseQuery } from "../../common/http/arguments.ts";
import { readContent } from "../../common/http/content.ts";
import { logEntry } from "../../common/http/decision-log.ts";
import { callerInHeaders, tokenInHeaders } from "../../common/http/headers.ts";
import { parseQuery } from "../../common/http/query.ts";
import { readBody } from "../../common/http/read-body.ts";
import { Refusal } from "../../common/http/refusal.ts";
import { opaqueNames, refuseTwins } from "../../common/http/twins.ts";
import { allowsOrigin } from "../cors.ts";
import { dispatch } from "../dispatch.ts";
import type { Incoming } from "../incoming.ts";
import { actionResult } from "../mediated.ts";
import { checkAtEdge, isForMediator } from "../mediator.ts";
import type { GateSettings } from "../options.ts";
import { askForToken, loggedRefusal, respond } from "../respond.ts";
import {
  checkMirrors,
  checkRequiredMeta,
  errorResponse,
  idOf,
  isModern,
  type Message,
  NO_MESSAGE,
  readMessage,
  reply,
} from "./message.ts";
import { type Exchange, type McpSettings, Relay } from "./relay.ts";
import { callIn, stoppedResult } from "./tool-call.ts";

/** The requests that execute nothing. `subscriptions/listen` took the place of GET. */
const HARMLESS =
  /^(initialize|server\/discover|ping|subscriptions\/listen|(tools|prompts|resources(\/templates)?)\/list)$/;

/** The kernel gives these only after the token and its subject have passed. */
const CODES_OF_A_VALID_TOKEN = ["capability_only", "out_of_scope", "constraint_unsupported"];

export async function serveMcp(
  gate: GateSettings,
  mcp: McpSettings,
  incoming: Incoming,
): Promise<Response> {
  const { request, method, header } = incoming;
  const { limits } = gate.kernel;
  let id: unknown;
  try {
    const origin = header("origin");
    if (origin && origin !== new URL(request.url).origin && !allowsOrigin(gate.cors, origin))
      throw new Refusal(
        403,
        "forbidden_origin",
        "this origin is not among the gate's cors origins",
      );
    if (!["POST", "GET", "DELETE"].includes(method))
      throw new Refusal(405, "invalid_request", "MCP takes POST, GET and DELETE");
    const token = tokenInHeaders(header);
    if (!token) return askForToken(gate.log);

    refuseQuery(parseQuery(incoming.query));
    const content = readContent(await readBody(request, limits.argumentBytes), header, limits);
    id = idOf(content?.json);
    if (method !== "POST" && content)
      throw new Refusal(400, "unexpected_body", `${method} takes no body`);
    const message = method === "POST" ? readMessage(content?.json) : NO_MESSAGE;
    checkMirrors(message, header);

    const expectsList = message.method === "tools/list" || method === "GET";
    const exchange = { gate, mcp, incoming, token, content, expectsList };
    return await (message.method === "tools/call" ? serveCall : serveOther)(exchange, message);
  } catch (error) {
    return errorResponse(id, loggedRefusal(gate.log, error));
  }
}

function serveCall(exchange: Exchange, message: Message): Promise<Response> {
  const { gate, mcp, incoming, token } = exchange;
  if (gate.mediator) checkRequiredMeta(message, incoming.header);
  const call = callIn(message, mcp.server_id, incoming.header);
  refuseTwins(call.arguments, opaqueNames(gate.opaqueArguments, call));
  const relay = new Relay(exchange);
  return dispatch(gate, {
    request: incoming.request,
    token,
    call,
    admit: (subject) => relay.admit(subject),
    run: (verdict) => relay.send(verdict),
    meta: message.meta,
    report: (action) => reply(message.id, { result: actionResult(action) }),
    async stop(outcome, verdict) {
      const diagnostic = outcome === "denied" ? await gate.kernel.explain(token, call) : undefined;
      return reply(message.id, { result: stoppedResult(outcome, verdict, diagnostic?.hint) });
    },
  });
}

async function serveOther(exchange: Exchange, { id, method }: Message): Promise<Response> {
  const { gate, mcp, incoming, token } = exchange;
  const { header } = incoming;
  const about = { server_id: mcp.server_id, mcp_method: method };
  // No tool is called, so only what the kernel finds before it comes to the scope counts.
  const call = {
    server_id: mcp.server_id,
    tool_name: "",
    arguments: {},
    ...callerInHeaders(header),
  };
  const verdict = await checkAtEdge(gate, token, call);
  const isValid =
    CODES_OF_A_VALID_TOKEN.includes(verdict.code) ||
    (gate.mediator && isForMediator(verdict, call));
  if (verdict.subject_hex === null || !isValid) {
    gate.log(logEntry("denied", verdict, about));
    return respond(answerFor("denied", verdict));
  }
  if (
    id !== undefined &&
    method !== undefined &&
    !HARMLESS.test(method) &&
    !mcp.methods.includes(method)
  ) {
    // To an older client, 404 would say that its session has ended.
    const status = isModern(header) ? 404 : 200;
    throw new Refusal(status, "method_not_allowed", `the gate does not pass ${quoteName(method)}`);
  }
  const relay = new Relay(exchange);
  await relay.admit(verdict.subject_hex);
  gate.log(logEntry("relayed", { ...verdict, code: undefined }, about));
  return relay.send();
}
