// The one place where a call, over plain HTTP or MCP, meets the kernel and then its authority.

import type { Call } from "../kernel/call.ts";
import type { PendingVerdict, WireVerdict } from "../kernel/wire-verdict.ts";
import type { Action } from "../shell-client/action.ts";
import type { Stopped } from "./answers.ts";
import { consult } from "./authority.ts";
import type { Caller } from "./caller.ts";
import { logEntry } from "./decision-log.ts";
import type { Repeat } from "./mediated.ts";
import { isForMediator, mediate } from "./mediator.ts";
import type { GateSettings } from "./options.ts";

/** A call, and how its protocol ends it either way. */
export interface Attempt {
  readonly request: Request;
  readonly caller: Caller;
  readonly call: Call;
  /** Sends it to the upstream. */
  run(verdict: PendingVerdict): Promise<Response>;
  /** MCP's `_meta`, in which a client may send what only a mediator reads. */
  readonly meta?: Readonly<Record<string, unknown>>;
  /** Tells the client what the mediator made of it. */
  report(action: Action | Repeat): Response;
  /** Tells the client that it did not run. */
  stop(outcome: Stopped, verdict: WireVerdict): Response;
}

/**
 * Neither this nor its callers wait for `run`, they return it. A function that waited would keep the
 * parsed arguments alive for as long as the tool takes, and they are by then no longer counted.
 */
export async function dispatch(gate: GateSettings, attempt: Attempt): Promise<Response> {
  const { request, caller, call } = attempt;
  // The kernel would refuse an intent, which with a mediator goes on to one who can judge it.
  const verdict = caller.check(
    gate.mediator ? ({ ...call, governed_intent: undefined } as Call) : call,
  );
  if (gate.mediator && caller.verified && isForMediator(verdict))
    return await mediate(gate, attempt, verdict);

  const outcome = await consult(gate, call, verdict, { request });
  gate.log(logEntry(outcome, verdict, call));
  return outcome === "authorized"
    ? attempt.run(verdict as PendingVerdict)
    : attempt.stop(outcome, verdict);
}
