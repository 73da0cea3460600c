// Asks the person at an MCP client by elicitation, and carries a call over its further rounds.

import type { ExaminedToken, ToolCall } from "#core";
import type { Round } from "../../host/authority/contract.ts";
import { randomHex } from "../../host/crypto/bytes.ts";
import {
  ASKING_FAILED,
  answerIn,
  CANNOT_ASK,
  elicitation,
  hasForms,
  TOO_LONG,
  tooLate,
} from "../../host/gate/mcp/elicitation.ts";
import { questionText } from "../../host/gate/mcp/question-text.ts";
import type { Approval, Guard } from "./guard.ts";
import { type Context, type Params, signalOf, statedCapabilities } from "./mcp-request.ts";

/** The SDK's `Server`, inside an `McpServer`. */
export interface Connection {
  getClientCapabilities(): unknown;
  elicitInput(params: object, options: object): Promise<unknown>;
}

export interface ToolRequest {
  readonly guard: Guard;
  readonly token: ExaminedToken;
  readonly params: Params;
  readonly context: Context;
}

/** For a person to answer, as the ready authority's `ask` has by default. */
const SECONDS = 300;
const TIMED_OUT = -32001;
const QUESTION = /^capgate\/approval\/(\d{1,15})\.([\da-f]{32})\./;

/** The answer, or the result that asks for it. */
export async function ask(
  request: ToolRequest,
  connection: Connection,
  call: ToolCall,
): Promise<Approval | { readonly result: object }> {
  const { guard, context } = request;
  const stated = statedCapabilities(context);
  if (!hasForms(stated ?? connection.getClientCapabilities())) return CANNOT_ASK;
  const text = questionText(call);
  if (text === undefined) return TOO_LONG;
  if (stated !== undefined) {
    const name = questionName(request, guard.now() + SECONDS, randomHex(16));
    const inputRequests = { [name]: elicitation(text) };
    return { result: { resultType: "input_required", inputRequests } };
  }
  try {
    const result = await connection.elicitInput(elicitation(text).params, {
      relatedRequestId: context.mcpReq?.id ?? context.requestId,
      signal: signalOf(context),
      timeout: SECONDS * 1000,
    });
    return approvalBy(result, randomHex(16));
  } catch (error) {
    const isLate = [TIMED_OUT, "REQUEST_TIMEOUT"].includes(Object(error).code);
    return isLate ? tooLate(SECONDS * 1000) : ASKING_FAILED;
  }
}

/**
 * The client answers under this name, in a new request that any instance may get. So the name says
 * which call it is for, and `requestState` is left to the tool. It needs no secret, since the client
 * could as well say yes.
 */
function questionName({ guard, token, params }: ToolRequest, until: number, nonce: string): string {
  const call = guard.nameOf(token.token.subject, params.name, params.arguments ?? {}, until, nonce);
  return `capgate/approval/${until}.${nonce}.${call}`;
}

/** From revision 2026-07-28 on. `undefined` unless the request answers a question on this call. */
export function answerSent(request: ToolRequest): Approval | undefined {
  const responses = Object.entries(request.context.mcpReq?.inputResponses ?? {});
  const [name = "", response] = responses.find(([key]) => QUESTION.test(key)) ?? [];
  const [, until, nonce = ""] = QUESTION.exec(name) ?? [];
  if (until === undefined || name !== questionName(request, Number(until), nonce)) return undefined;
  return request.guard.now() > Number(until) ? tooLate(SECONDS * 1000) : approvalBy(response, name);
}

function approvalBy(result: unknown, id: string): Approval {
  const answer = answerIn(result);
  return answer === true ? { id } : answer;
}

/** The tool has asked for input of its own. One more round stands on this one's approval and count. */
export function allowNextRound(request: ToolRequest): void {
  const round: Round = { nonce: randomHex(16), expiresAt: request.guard.now() + SECONDS };
  request.guard.memory.set(roundName(request), round);
}

export function takeRound(request: ToolRequest): Round | undefined {
  const { guard, context } = request;
  const { mcpReq } = context;
  if (mcpReq?.inputResponses === undefined && mcpReq?.requestState() === undefined)
    return undefined;
  const name = roundName(request);
  const round = guard.memory.get(name) as Round | null | undefined;
  if (!round) return undefined;
  guard.memory.set(name, null);
  return guard.now() > round.expiresAt ? undefined : round;
}

function roundName({ guard, token, params }: ToolRequest): string {
  return guard.nameOf(token.token.signature, params.name, params.arguments ?? {});
}
