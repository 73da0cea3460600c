// `tools/call` as a call, and a call that did not run as a tool's result.

import type { Call } from "../../kernel/call.ts";
import type { WireVerdict } from "../../kernel/wire-verdict.ts";
import { type Stopped, whyStopped } from "../answers.ts";
import type { Caller } from "../caller.ts";
import { opaqueNames, refuseDuplicateNames } from "../duplicate-names.ts";
import type { Content } from "../http/content.ts";
import { actionResult } from "../mediated.ts";
import { dispatch } from "../pipeline.ts";
import { checkRequiredMeta, type Message, reply } from "./message.ts";
import { type Exchange, type Relayed, relay, unseal } from "./relay.ts";

/** @throws {RequestError} */
export async function serveCall(
  exchange: Exchange,
  message: Message,
  content: Content | undefined,
): Promise<Response> {
  const { gate, mcp, incoming, caller } = exchange;
  if (gate.mediator) checkRequiredMeta(message, incoming.header);
  const call = callIn(message, mcp.server_id, caller);
  refuseDuplicateNames(call.arguments, opaqueNames(gate.opaqueArguments, call));
  const relayed = caller.verified && (await unseal(exchange, caller.verified, message, content));
  return dispatch(gate, {
    request: incoming.request,
    caller,
    call,
    // Only a token that has verified gets this far.
    run: (verdict) => relay(exchange, relayed as Relayed, verdict),
    meta: message.meta,
    report: (action) => reply(message.id, { result: actionResult(action) }),
    stop(outcome, verdict) {
      // The model is told what it can change itself, never how the gate could be loosened.
      const hint = outcome === "denied" ? caller.explain(call).caller_hint : null;
      return reply(message.id, stoppedReply(message, outcome, verdict, hint));
    },
  });
}

function callIn({ params, meta }: Message, server_id: string, { claims }: Caller): Call {
  return {
    server_id,
    tool_name: params.name,
    arguments: params.arguments ?? {},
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

/** A result, so that the model gets to read it. A client that asked for a task takes no other result. */
function stoppedReply(
  { params }: Message,
  outcome: Stopped,
  verdict: WireVerdict,
  hint: string | null,
): object {
  const advice = hint ?? "Tell the user, rather than trying another way.";
  const text = `Not run: ${whyStopped(outcome, verdict)}. ${advice}`;
  const _meta = { "capgate/verdict": verdict };
  if (params.task !== undefined) return { error: { code: -32602, message: text, data: _meta } };
  return {
    result: { content: [{ type: "text", text }], isError: true, resultType: "complete", _meta },
  };
}
