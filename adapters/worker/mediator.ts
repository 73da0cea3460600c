// With a mediator the gate runs nothing itself. It denies what it can, and hands the rest to the shell.

import { messageOf, parseJson, type Shape } from "capgate/core";
import type { Call } from "../common/call.ts";
import { logEntry } from "../common/http/decision-log.ts";
import { Refusal } from "../common/http/refusal.ts";
import type { Kernel } from "../common/kernel.ts";
import type { KernelOptions } from "../common/options.ts";
import type { Action } from "../common/shell/action.ts";
import { askShell, type ShellAddress, ShellError } from "../common/shell/connection.ts";
import { toJsonText } from "../common/token-text.ts";
import type { WireVerdict } from "../common/wire-verdict.ts";
import type { Attempt } from "./dispatch.ts";
import type { GateSettings } from "./options.ts";
import { baseUrl, type Fetcher } from "./upstream.ts";

const AGENT_KEY_HEADER = "x-capgate-agent-key";

export const mediatorOption: Shape<ShellAddress> = (value, place) =>
  typeof (value as Fetcher).fetch === "function"
    ? (value as Fetcher)
    : baseUrl(value, place, "a binding");

export function withCumulative(options: KernelOptions): KernelOptions {
  const features = { ...options.peer?.features, cumulative_approval_budget: true };
  return { ...options, peer: { ...options.peer, features } };
}

export function checkAtEdge(gate: GateSettings, token: string, call: Call): Promise<WireVerdict> {
  const { kernel, cumulativeKernel } = gate;
  return cumulativeKernel
    ? checkForMediator(kernel, cumulativeKernel, token, call)
    : kernel.check(token, call);
}

async function checkForMediator(
  kernel: Kernel,
  cumulativeKernel: Kernel,
  token: string,
  call: Call,
): Promise<WireVerdict> {
  // The kernel would refuse an intent, which here goes on to an authority that can judge it.
  const plain = { ...call, governed_intent: undefined };
  const verdict = await kernel.check(token, plain);
  // Negotiating this tightens the rules for every delegated token, so it is only for those that need it.
  return verdict.reason.endsWith("cumulative_approval_budget was not negotiated")
    ? await cumulativeKernel.check(token, plain)
    : verdict;
}

/** A pass, or a verified token whose constraints only the shell can decide. */
export function isForMediator({ code, reason, subject_hex }: WireVerdict, call: Call): boolean {
  if (code === "capability_only" || code === "constraint_unsupported") return true;
  const isCumulative = code === "feature_unsupported" && reason.endsWith("approval enforcement");
  return isCumulative && subject_hex !== null && subject_hex === (call.agent_id ?? subject_hex);
}

/** @throws {Refusal} */
export async function mediate(
  gate: GateSettings,
  attempt: Attempt,
  verdict: WireVerdict,
): Promise<Response> {
  const { request, token, call, meta } = attempt;
  const key = request.headers.get(AGENT_KEY_HEADER);
  if (!key) {
    const outcome = verdict.verdict === "deny" ? "denied" : "no_agent_key";
    gate.log(logEntry(outcome, verdict, call));
    return await attempt.stop(outcome, verdict);
  }
  const submission = {
    actuator: call.server_id,
    operation: call.tool_name,
    parameters: call.arguments,
    request_id: call.request_id,
    join: call.request_id === undefined,
    capability: token,
    parent: call.parent,
    dpop_proof: meta?.chioDpopProof ?? jsonHeader(request, "x-capgate-proof"),
    governed_intent:
      (call as { governed_intent?: unknown }).governed_intent ??
      jsonHeader(request, "x-capgate-intent"),
    gate: verdict,
  };
  const connection = { url: gate.mediator as ShellAddress, key };
  const action = await askShell<Action>(connection, "POST", "/v1/actions", submission).catch(
    (error: unknown) => {
      if (error instanceof ShellError && error.status >= 400 && error.status < 500)
        throw new Refusal(error.status, error.code, `the shell refused: ${error.message}`);
      gate.log({ ...logEntry("mediated", verdict, call), code: "mediator_failed" });
      const message =
        "the shell did not answer, and the call may have run; repeating it with the same request id is safe";
      throw new Refusal(502, "mediator_failed", message);
    },
  );
  gate.log({ ...logEntry("mediated", verdict, call), code: action.status, action_id: action.id });
  return attempt.report(action);
}

/** JSON, or its base64url. */
function jsonHeader({ headers }: Request, name: string): unknown {
  const value = headers.get(name);
  try {
    return value === null ? undefined : parseJson(toJsonText(value));
  } catch (error) {
    throw new Refusal(400, "invalid_json", `${name}: ${messageOf(error)}`);
  }
}
