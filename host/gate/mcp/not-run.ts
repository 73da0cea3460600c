// What a model is told of a call that did not run.

import { CAPGATE_SCHEMA } from "#core";
import type { Call } from "../../kernel/call.ts";
import { whyStopped } from "../answers.ts";
import type { LocalCaller } from "../caller.ts";
import type { Stopped } from "../outcome.ts";

export const NOT_RUN = "Not run: ";

/** After a deny, the model is told what it can change itself, never how the gate could be loosened. */
export function notRunText(
  stopped: Stopped,
  caller: LocalCaller,
  call: Call,
  grantedBy?: string,
): string {
  const why = whyStopped(stopped, grantedBy);
  const { outcome, refusal } = stopped;
  // After a person's no, a hint would only coach the model around it.
  const mayHaveHint =
    outcome === "denied" || outcome === "approval_unenforced" || refusal?.wasUnasked;
  const hint = mayHaveHint ? caller.explain(call).caller_hint : null;
  if (hint === null) return `${NOT_RUN}${why}. Tell the user, rather than trying another way.`;
  // The reason ends in the first argument at fault, and the hint lists them all.
  const isByRules =
    stopped.verdict.code === "out_of_scope" && caller.verified?.token.schema === CAPGATE_SCHEMA;
  return `${NOT_RUN}${isByRules ? "this call is not in capability scope" : why}. ${hint}`;
}

type Reply =
  | { readonly result: object }
  | { readonly error: { readonly code: number; readonly message: string; readonly data: object } };

/** A result, so that the model gets to read it. A client that asked for a task takes no other result. */
export function notRunReply(
  { task }: { readonly task?: unknown },
  text: string,
  verdict: object | undefined,
): Reply {
  const _meta = { "capgate/verdict": verdict };
  if (task !== undefined) return { error: { code: -32602, message: text, data: _meta } };
  return {
    result: { content: [{ type: "text", text }], isError: true, resultType: "complete", _meta },
  };
}
