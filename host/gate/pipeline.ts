// message → call → verdict → authority → upstream → answer
//
// `http/` and `mcp/` read a message as a call. This file takes every call, from every host, to the
// kernel and then to its authority. The host sends on what is authorized, and answers the rest.

import type { Evidence } from "../authority/contract.ts";
import type { Call } from "../kernel/call.ts";
import type { WireVerdict } from "../kernel/wire-verdict.ts";
import type { ActionReport } from "./action-report.ts";
import { consult } from "./authority.ts";
import { decisionEntry } from "./decision-log.ts";
import { AGENT_KEY_HEADER, isForMediator, mediate } from "./mediator.ts";
import type { Authorized, Stopped } from "./outcome.ts";
import type { Exchange } from "./pipeline-input.ts";
import { consultWatching, unclearArguments } from "./unclear-arguments.ts";

/** The shell decided, and it runs the call itself if anyone does. */
export interface Mediated {
  readonly mayRun?: never;
  readonly outcome: "mediated";
  readonly report: ActionReport;
}

export type Decision = Authorized | Stopped | Mediated;

/** What only some transports have. */
interface Extras {
  /** MCP's `_meta`, in which a client may send a proof, or what only a mediator reads. */
  readonly meta?: Readonly<Record<string, unknown>>;
  /** The call as the kernel is to read it. `authorize` gets `call`, which no token shapes. */
  readonly checked?: Call;
  readonly isCancelled?: (() => boolean) | undefined;
  readonly round?: Evidence["round"];
  /** Throws if the tool would not get the call that this verdict covers. */
  readonly vet?: ((verdict: WireVerdict) => void) | undefined;
}

/** Logs one line. @throws {RequestError} */
export async function decideCall<Context>(
  exchange: Exchange<Context>,
  call: Call,
  { meta, checked = call, isCancelled, round, vet }: Extras = {},
): Promise<Decision> {
  const { gate, caller, header } = exchange;
  const { mediator } = gate;
  const verdict = await caller.check(mediator ? withoutIntent(checked) : checked);

  const isMediated = mediator !== undefined && isForMediator(caller, verdict);
  if (!isMediated && verdict.verdict === "deny")
    return logged(exchange, call, { outcome: "denied", verdict });
  const unclear = unclearArguments(exchange, call, verdict);

  if (isMediated) {
    const key = header(AGENT_KEY_HEADER);
    if (!key) return logged(exchange, call, withoutAgentKey(verdict));
    const report = await mediate({ url: mediator, key }, exchange, {
      call: checked,
      verdict,
      meta,
    });
    return { outcome: "mediated", report };
  }
  vet?.(verdict);
  const asked = { call, verdict, proof: meta?.chioDpopProof, isCancelled, round };
  const decision =
    unclear.size === 0 ? consult(exchange, asked) : consultWatching(unclear, exchange, asked);
  return logged(exchange, call, await decision);
}

/** The kernel would refuse an intent, which with a mediator goes on to one who can judge it. */
function withoutIntent(call: Call): Call {
  return { ...call, governed_intent: undefined } as Call;
}

function withoutAgentKey(verdict: WireVerdict): Stopped {
  return { outcome: verdict.verdict === "deny" ? "denied" : "no_agent_key", verdict };
}

function logged<Context>(
  { gate }: Exchange<Context>,
  call: Call,
  decision: Authorized | Stopped,
): Decision {
  gate.log(decisionEntry(decision, call));
  return decision;
}
