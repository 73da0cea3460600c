// MCP's Streamable HTTP transport, in every revision.

import { detached } from "#core";
import { answerFor } from "../answers.ts";
import { identify } from "../caller.ts";
import { TIMED_OUT, within } from "../deadline.ts";
import { logEntry } from "../decision-log.ts";
import type { Incoming } from "../fetch/incoming.ts";
import { askForToken, loggedRefusal, respond } from "../fetch/respond.ts";
import { refuseQuery } from "../http/arguments.ts";
import { type Content, readContent } from "../http/content.ts";
import { TOKEN_HEADER } from "../http/headers.ts";
import { parseQuery } from "../http/query.ts";
import type { GateSettings } from "../options.ts";
import { RequestError } from "../request-error.ts";
import {
  checkMirrors,
  errorResponse,
  idOf,
  type Message,
  NO_MESSAGE,
  readMessage,
} from "./message.ts";
import { checkOrigin } from "./origin.ts";
import { serveOther } from "./other-message.ts";
import type { Exchange, McpSettings } from "./relay.ts";
import { serveCall } from "./tool-call.ts";

/** How much is read, and for how long, to learn whether a rejected token came with a call. */
const GLANCE_BYTES = 65_536;
const GLANCE_MS = 1000;

export async function serveMcp(
  gate: GateSettings,
  mcp: McpSettings,
  incoming: Incoming,
): Promise<Response> {
  let id: unknown;
  try {
    checkOrigin(gate.cors, incoming);
    if (!["POST", "GET", "DELETE"].includes(incoming.method))
      throw new RequestError(405, "invalid_request", "MCP takes POST, GET and DELETE");
    const caller = await identify(gate, incoming.header);
    if (!caller) return askForToken(gate.log);

    const exchange = { gate, mcp, incoming, caller };
    if (!caller.verified) return await rejectToken(exchange);
    return await serveMessage(exchange, (found) => {
      id = typeof found === "string" ? detached(found) : found;
    });
  } catch (error) {
    return errorResponse(id, loggedRefusal(gate.log, error));
  }
}

async function serveMessage(exchange: Exchange, noteId: (id: unknown) => void): Promise<Response> {
  const content = await readBody(exchange, exchange.gate.kernel.limits.argumentBytes);
  noteId(idOf(content?.json));
  const message = messageIn(content, exchange.incoming);
  return (message.method === "tools/call" ? serveCall : serveOther)(exchange, message, content);
}

function readBody(
  { gate, incoming, caller }: Exchange,
  limit: number,
): Promise<Content | undefined> {
  refuseQuery(parseQuery(incoming.query));
  return incoming.body.read(limit, caller.verified?.subject_hex, (bytes, memory) =>
    readContent(bytes, incoming.header, gate.kernel.limits, false, memory),
  );
}

function messageIn(content: Content | undefined, { method, header }: Incoming): Message {
  if (method !== "POST" && content)
    throw new RequestError(400, "unexpected_body", `${method} takes no body`);
  const message = method === "POST" ? readMessage(content?.json) : NO_MESSAGE;
  checkMirrors(message, header);
  return message;
}

async function rejectToken(exchange: Exchange): Promise<Response> {
  const { gate, mcp, incoming, caller } = exchange;
  const verdict = caller.checkAccess();
  const isBadBearer =
    incoming.header(TOKEN_HEADER) === null &&
    verdict.subject_hex === null &&
    verdict.code !== "internal_error";
  const message = isBadBearer ? undefined : await glance(exchange);
  // As a tool's result, which the model gets to read.
  if (message?.method === "tools/call") return await serveCall(exchange, message, undefined);

  gate.log(logEntry("denied", verdict, { server_id: mcp.server_id, mcp_method: message?.method }));
  const answer = answerFor("denied", verdict);
  if (!isBadBearer) return respond(answer);
  // On this, an OAuth client gets itself another token.
  const headers = { "www-authenticate": 'Bearer error="invalid_token"' };
  return respond({ ...answer, status: 401, headers });
}

/** The message, if it is small, well formed and there at once. */
async function glance(exchange: Exchange): Promise<Message | undefined> {
  const { argumentBytes } = exchange.gate.kernel.limits;
  try {
    const content = await within(
      GLANCE_MS,
      readBody(exchange, Math.min(GLANCE_BYTES, argumentBytes)),
    );
    return content === TIMED_OUT ? undefined : messageIn(content, exchange.incoming);
  } catch {
    return undefined;
  }
}
