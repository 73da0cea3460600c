// The one place where a call, over plain HTTP or MCP, meets the kernel and then its authority.

import type { Call } from "../common/call.ts";
import type { Stopped } from "../common/http/answers.ts";
import { consult } from "../common/http/authority.ts";
import { logEntry } from "../common/http/decision-log.ts";
import type { Action } from "../common/shell/action.ts";
import type { PendingVerdict, WireVerdict } from "../common/wire-verdict.ts";
import { checkAtEdge, isForMediator, mediate } from "./mediator.ts";
import type { GateSettings } from "./options.ts";

/** A call, and how its protocol ends it either way. */
export interface Attempt {
  readonly request: Request;
  readonly token: string;
  readonly call: Call;
  /** Runs once the token has verified and before any authority is asked. @throws {Refusal} */
  admit?(subject: string): Promise<void>;
  /** Sends it to the upstream. */
  run(verdict: PendingVerdict): Promise<Response>;
  /** MCP's `_meta`, in which a client may send what only a mediator reads. */
  readonly meta?: Readonly<Record<string, unknown>>;
  /** Tells the client what the mediator made of it. */
  report(action: Action): Response;
  /** Tells the client that it did not run. */
  stop(outcome: Stopped, verdict: WireVerdict): Promise<Response>;
}

export async function dispatch(gate: GateSettings, attempt: Attempt): Promise<Response> {
  const { request, token, call } = attempt;
  const verdict = await checkAtEdge(gate, token, call);
  if (attempt.admit && verdict.subject_hex !== null) await attempt.admit(verdict.subject_hex);

  if (gate.mediator && isForMediator(verdict, call)) return await mediate(gate, attempt, verdict);

  const outcome = await consult(gate, call, verdict, { request });
  gate.log(logEntry(outcome, verdict, call));
  return outcome === "authorized"
    ? await attempt.run(verdict as PendingVerdict)
    : await attempt.stop(outcome, verdict);
}
