// One `tools/call` over Streamable HTTP. It is sent once: whether to try again is not decided here.

import { isPlainObject, type Json, type JsonObject, stringifyJson, utf8Length } from "capgate/core";
import { createParser } from "eventsource-parser";
import { send } from "../config/endpoint.ts";
import { RESULT_BYTES } from "../limits.ts";
import {
  type Attempt,
  type Reply,
  readAnswer,
  readCost,
  readText,
  resultIfItFits,
  statusFailure,
  TOO_LARGE,
} from "./actuator.ts";
import { dispatchHeaders, gateHeaders } from "./headers.ts";

const WITH_HANDSHAKE = "2025-11-25";
const CLIENT = { name: "capgate-shell", version: "1" };

type HeaderValues = Record<string, string>;

export async function callMcp(attempt: Attempt): Promise<Reply> {
  const version = attempt.actuator.protocol_version ?? WITH_HANDSHAKE;
  if (version !== WITH_HANDSHAKE) {
    const headers = {
      "mcp-protocol-version": version,
      "mcp-method": "tools/call",
      "mcp-name": attempt.call.operation,
    };
    return await callTool(attempt, headers, {
      "io.modelcontextprotocol/protocolVersion": version,
      "io.modelcontextprotocol/clientInfo": CLIENT,
      "io.modelcontextprotocol/clientCapabilities": {},
    });
  }
  const session = await openSession(attempt).catch(() => undefined);
  if (session === undefined) return { error: "the MCP handshake failed", isTransient: true };
  try {
    return await callTool(attempt, session, {});
  } finally {
    if (session["mcp-session-id"]) closeSession(attempt, session);
  }
}

async function openSession(attempt: Attempt): Promise<HeaderValues | undefined> {
  const params = { protocolVersion: WITH_HANDSHAKE, capabilities: {}, clientInfo: CLIENT };
  const response = await post(attempt, gateHeaders(attempt), {
    id: 0,
    method: "initialize",
    params,
  });
  const result = (await answerTo(0, response)).answer?.result;
  if (!isPlainObject(result)) return undefined;
  const id = response.headers.get("mcp-session-id");
  const session = {
    ...gateHeaders(attempt),
    "mcp-protocol-version": String(result.protocolVersion),
    ...(id && { "mcp-session-id": id }),
  };
  await (await post(attempt, session, { method: "notifications/initialized" })).body?.cancel();
  return session;
}

/** A courtesy, on which the outcome does not wait. */
function closeSession({ tenant, actuator }: Attempt, headers: HeaderValues): void {
  send(actuator, tenant.variables, { method: "DELETE", headers, signal: AbortSignal.timeout(5000) })
    .then((response) => response.body?.cancel())
    .catch(() => undefined);
}

async function callTool(attempt: Attempt, headers: HeaderValues, meta: JsonObject): Promise<Reply> {
  const { action, call } = attempt;
  attempt.begin();
  const _meta = { ...meta, chioRequestId: action.id };
  const response = await post(
    attempt,
    { ...headers, ...dispatchHeaders(attempt) },
    {
      id: 1,
      method: "tools/call",
      params: { name: call.operation, arguments: call.parameters, _meta },
    },
  );
  const { answer, isTooLarge } = await answerTo(1, response);
  if (!response.ok) return { ...statusFailure(response), ...resultIfItFits(answer?.error ?? null) };
  if (isTooLarge) return { error: TOO_LARGE, isInconclusive: true };
  if (answer === undefined) throw new Error("the response ended without an answer");
  const { result, error = null } = answer;
  if (!isPlainObject(result))
    return { error: "the MCP server answered with an error", ...resultIfItFits(error) };
  const cost = readCost(isPlainObject(result._meta) && result._meta["capgate/cost"]);
  return { error: failureIn(result), cost, ...resultIfItFits(result as Json) };
}

function failureIn({
  isError,
  resultType = "complete",
}: Readonly<Record<string, unknown>>): string | undefined {
  if (resultType !== "complete") return "the tool asked for more input, which nobody has approved";
  return isError === true ? "the tool reported an error" : undefined;
}

function post(
  { tenant, actuator, signal }: Attempt,
  headers: HeaderValues,
  message: object,
): Promise<Response> {
  return send(actuator, tenant.variables, {
    headers: { ...headers, accept: "application/json, text/event-stream" },
    body: stringifyJson({ jsonrpc: "2.0", ...message }),
    signal,
  });
}

/** A stream may have any number of messages before it. */
async function answerTo(
  id: number,
  response: Response,
): Promise<{ answer?: JsonObject | undefined; isTooLarge?: true }> {
  let answer: JsonObject | undefined;
  let unparsed = 0;
  const consider = (text: string): void => {
    unparsed = 0;
    const message = readAnswer(text);
    if (isPlainObject(message) && message.id === id && !("method" in message))
      answer ??= message as JsonObject;
  };
  const events = createParser({ onEvent: ({ data }) => consider(data) });
  const isStream = /^text\/event-stream/i.test(response.headers.get("content-type") ?? "");
  const parts: string[] = [];
  const take = (text: string): boolean => {
    unparsed += utf8Length(text);
    if (isStream) events.feed(text);
    else parts.push(text);
    return answer !== undefined || unparsed > RESULT_BYTES;
  };
  await readText(response, take, Number.POSITIVE_INFINITY);
  if (answer === undefined && unparsed > RESULT_BYTES) return { isTooLarge: true };
  if (!isStream) consider(parts.join(""));
  return { answer };
}
