// MCP's Streamable HTTP transport, in every revision: from a request to the message in it.

import { TIMED_OUT, within } from "../../kernel/deadline.ts";
import { type Answer, askForToken, loggedError, stoppedAnswer } from "../answers.ts";
import { logEntry } from "../decision-log.ts";
import { refuseQuery } from "../http/arguments.ts";
import { askForAnotherToken, isBadBearer } from "../http/bad-bearer.ts";
import { type Content, readContent } from "../http/content.ts";
import type { CorsOptions } from "../http/cors.ts";
import { claimsInHeaders, tokenInHeaders } from "../http/headers.ts";
import { type GateRequest, unexpectedBody } from "../http/request.ts";
import type { Stopped } from "../outcome.ts";
import { RequestError } from "../request-error.ts";
import { rpcErrorAnswer } from "./answers.ts";
import { decideMessage } from "./decide.ts";
import { checkHeadersAgree } from "./headers.ts";
import { idOf, type Message, NO_MESSAGE, readMessage } from "./message.ts";
import { checkOrigin } from "./origin.ts";
import type { McpExchange, McpPipeline } from "./pipeline-input.ts";
import type { Relay } from "./relay.ts";
import type { McpServer } from "./server.ts";

/** How much is read, and for how long, to learn whether a rejected token came with a call. */
const PEEK_BYTES = 65_536;
const PEEK_MS = 1000;

interface McpGate<Context> extends McpPipeline<Context> {
  readonly cors?: CorsOptions | undefined;
  /** For telemetry, which needs more of a message than the log has. */
  readonly noteMessage?: ((message: Message) => void) | undefined;
}

export async function decideMcpRequest<Context>(
  gate: McpGate<Context>,
  server: McpServer,
  request: GateRequest<Context>,
): Promise<Answer | Relay> {
  const { method: httpMethod, header, context } = request;
  let id: unknown;
  try {
    checkOrigin(gate.cors, request);
    if (!["POST", "GET", "DELETE"].includes(httpMethod))
      throw new RequestError(405, "invalid_request", "MCP takes POST, GET and DELETE");
    const token = tokenInHeaders(header);
    if (!token) return askForToken(gate.log);

    const caller = await gate.identify(token, claimsInHeaders(header));
    const exchange = { gate, server, caller, header, context, httpMethod };
    const { rejection } = caller;
    if (rejection && isBadBearer(header, rejection)) {
      gate.log(logEntry("denied", rejection, { server_id: server.server_id }));
      return askForAnotherToken(rejection);
    }
    // A call is then denied as a tool's result, which the model gets to read.
    if (rejection) {
      const message = await peek(exchange, request);
      gate.noteMessage?.(message);
      return overHttp(await decideMessage(exchange, message, undefined));
    }

    const content = await readBody(exchange, request, gate.limits.argumentBytes);
    id = idOf(content?.json);
    const message = messageIn(content, request);
    gate.noteMessage?.(message);
    return overHttp(await decideMessage(exchange, message, content));
  } catch (error) {
    return rpcErrorAnswer(id, loggedError(gate.log, error));
  }
}

function overHttp(decided: Answer | Stopped | Relay): Answer | Relay {
  if (decided.mayRun) return decided;
  if (!("outcome" in decided)) return decided;
  // A client prints the whole body, where the verdict's words for a pass would hide the reason.
  return decided.refusal
    ? stoppedAnswer(decided, { code: decided.refusal.code })
    : stoppedAnswer(decided);
}

async function readBody<Context>(
  { gate, caller, header }: McpExchange<Context>,
  request: GateRequest<Context>,
  limit: number,
): Promise<Content | undefined> {
  refuseQuery(request.readQuery());
  return await request.readBody(limit, caller.verified?.root.token.subject, (bytes, memory) =>
    readContent(bytes, header, gate.limits, false, memory),
  );
}

function messageIn(
  content: Content | undefined,
  { method, header }: GateRequest<unknown>,
): Message {
  if (method !== "POST" && content) throw unexpectedBody(method);
  const message = method === "POST" ? readMessage(content?.json) : NO_MESSAGE;
  checkHeadersAgree(message, header);
  return message;
}

/** The message, if it is small, well formed and there at once. */
async function peek<Context>(
  exchange: McpExchange<Context>,
  request: GateRequest<Context>,
): Promise<Message> {
  const limit = Math.min(PEEK_BYTES, exchange.gate.limits.argumentBytes);
  try {
    const content = await within(PEEK_MS, readBody(exchange, request, limit));
    return content === TIMED_OUT ? NO_MESSAGE : messageIn(content, request);
  } catch {
    return NO_MESSAGE;
  }
}
