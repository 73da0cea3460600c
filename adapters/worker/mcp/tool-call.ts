// `tools/call` as a call, and a call that did not run as a tool's result.

import type { Call } from "../../common/call.ts";
import { type Stopped, whyStopped } from "../../common/http/answers.ts";
import { callerInHeaders, type HeaderReader } from "../../common/http/headers.ts";
import type { WireVerdict } from "../../common/wire-verdict.ts";
import type { Message } from "./message.ts";

export function callIn({ params, meta }: Message, server_id: string, header: HeaderReader): Call {
  const caller = callerInHeaders(header);
  return {
    server_id,
    tool_name: params.name,
    arguments: params.arguments ?? {},
    ...caller,
    request_id: meta.chioRequestId ?? caller.request_id,
    ...approvalExtensionsIn(meta),
  } as Call;
}

/** Under the names by which the kernel refuses them. */
function approvalExtensionsIn(meta: Message["meta"]): object {
  const pattern =
    /^(?:chio_)?(governed_intent|approval_tokens?|threshold_approval_proposal|supplemental_authorization)$/;
  return Object.fromEntries(
    Object.entries(meta).flatMap(([key, value]) => {
      const name = pattern.exec(key.replace(/[A-Z]/g, "_$&").toLowerCase())?.[1];
      return name === undefined || value === null ? [] : [[name, value]];
    }),
  );
}

/** A result, not an error, so that the model gets to read it. */
export function stoppedResult(
  outcome: Stopped,
  verdict: WireVerdict,
  hint?: string | null,
): object {
  const advice = hint ?? "Tell the user, rather than trying another way.";
  return {
    content: [{ type: "text", text: `Not run: ${whyStopped(outcome, verdict)}. ${advice}` }],
    isError: true,
    resultType: "complete",
    _meta: { "capgate/verdict": verdict },
  };
}
