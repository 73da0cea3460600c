// `tools/call` as a call.

import type { Call } from "../../kernel/call.ts";
import type { Answer } from "../answers.ts";
import { isAuthorityObject } from "../authority.ts";
import type { Caller } from "../caller.ts";
import type { Content } from "../http/content.ts";
import { reportedVerdict } from "../outcome.ts";
import { decideCall } from "../pipeline.ts";
import { actionResult } from "./action-result.ts";
import { rpcAnswer } from "./answers.ts";
import { asCall, ownName } from "./as-call.ts";
import { checkRequiredMeta } from "./headers.ts";
import type { Endpoint } from "./member-names.ts";
import type { Message } from "./message.ts";
import { notRunReply, notRunText } from "./not-run.ts";
import type { McpExchange } from "./pipeline-input.ts";
import { prepareRelay, type Relay } from "./relay.ts";

/** @throws {RequestError} */
export async function decideToolCall<Context>(
  exchange: McpExchange<Context>,
  message: Message,
  content: Content | undefined,
): Promise<Answer | Relay> {
  const { gate, server, caller, header } = exchange;
  if (gate.mediator) checkRequiredMeta(message, header);
  // A grant for every server would cover a tool of none.
  if (caller.verified) ownName(server, message.params.name as string);
  const call = callIn(message, server, caller);
  // First, so that no authority counts a call that is then refused for its session.
  const relay =
    caller.verified && (await prepareRelay(exchange, caller.verified, message, content));

  const isCancelled = relay && server.cancellations.watch(message, relay.sender);
  const round = relay?.round?.openTicket.bind(relay.round, relay.holder, call);
  const decision = await decideCall(exchange, call, { meta: message.meta, isCancelled, round });
  if (decision.outcome === "mediated")
    return rpcAnswer(message.id, { result: actionResult(decision.report) });
  if (!decision.mayRun) {
    const text = notRunText(decision, caller, call, gate.grantedBy);
    return rpcAnswer(message.id, notRunReply(message.params, text, reportedVerdict(decision)));
  }
  if (relay === undefined) throw new Error("a rejected token passes no call");
  if (isAuthorityObject(gate.authorize) && decision.verdict.unenforced.some(isOncePerCall))
    relay.round?.allowNext(relay.holder, call);
  return Object.assign(relay, decision);
}

function isOncePerCall(check: string): boolean {
  return check === "approval" || check === "max_invocations";
}

function callIn(message: Message, server: Endpoint, { claims }: Caller): Call {
  const { meta } = message;
  // Written out: in Node 20, an object that starts with a spread and then grows slows all who read it.
  const { server_id, tool_name, arguments: args } = asCall(message, server, "POST");
  return {
    server_id,
    tool_name,
    arguments: args,
    ...claims,
    request_id: meta.chioRequestId ?? claims.request_id,
    ...approvalExtensionsIn(meta),
  } as Call;
}

/** Under the names by which the kernel refuses them. */
function approvalExtensionsIn(meta: Message["meta"]): object {
  const pattern =
    /^(?:chio_)?(governed_intent|approval_tokens?|threshold_approval_proposal|supplemental_authorization)$/;
  return Object.fromEntries(
    Object.entries(meta).flatMap(([key, value]) => {
      if (key.length > 64) return [];
      const name = pattern.exec(key.replace(/[A-Z]/g, "_$&").toLowerCase())?.[1];
      return name === undefined || value === null ? [] : [[name, value]];
    }),
  );
}
