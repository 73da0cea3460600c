// With a mediator the gate runs nothing itself. It denies what it can, and hands the rest to the shell.

import { expected, messageOf, parseJson, type Shape } from "#core";
import type { KernelOptions } from "../kernel/options.ts";
import { toJsonText } from "../kernel/token-text.ts";
import type { WireVerdict } from "../kernel/wire-verdict.ts";
import type { Action, ShellStatus } from "../shell-client/action.ts";
import { askShell, type ShellAddress, ShellError } from "../shell-client/connection.ts";
import type { Outcome } from "./authority.ts";
import { logEntry } from "./decision-log.ts";
import type { Fetcher } from "./fetch/upstream.ts";
import type { HeaderReader } from "./http/headers.ts";
import { readUrl } from "./http/upstream-url.ts";
import type { GateSettings } from "./options.ts";
import type { Attempt } from "./pipeline.ts";
import { RequestError } from "./request-error.ts";

const AGENT_KEY_HEADER = "x-capgate-agent-key";

/** These refusals tell what became of a call, so they are reported as its outcome. */
const REPEATS = ["already_executed", "outcome_collected"];

export const mediatorOption: Shape<ShellAddress> = (value, place) => {
  if (typeof (value as Fetcher).fetch === "function") return value as Fetcher;
  const { base, query } = readUrl(value, place, "a binding");
  return query === "" ? base : expected("a URL with no query", value, place);
};

/** Negotiating this tightens the rules for every delegated token, so it is only for those that need it. */
export function withCumulative(options: KernelOptions): KernelOptions {
  const features = { ...options.peer?.features, cumulative_approval_budget: true };
  return { ...options, peer: { ...options.peer, features } };
}

/** Of a verified token: a pass, or constraints that only the shell can decide. */
export function isForMediator({ code, reason }: WireVerdict): boolean {
  if (code === "capability_only" || code === "constraint_unsupported") return true;
  return code === "feature_unsupported" && reason.endsWith("approval enforcement");
}

/**
 * For a message that the shell never sees: whether the request's agent key is registered to this
 * subject, which is what the shell takes for possession.
 */
export async function askPossession(
  mediator: ShellAddress,
  header: HeaderReader,
  subject: string,
): Promise<Outcome> {
  const key = header(AGENT_KEY_HEADER);
  if (!key) return "no_agent_key";
  try {
    const status = await askShell<ShellStatus>({ url: mediator, key }, "GET", "/v1/status");
    return status.subject === subject ? "authorized" : "declined";
  } catch (error) {
    return error instanceof ShellError && error.status === 401 ? "declined" : "authority_failed";
  }
}

/** @throws {RequestError} */
export async function mediate(
  gate: GateSettings,
  attempt: Attempt,
  verdict: WireVerdict,
): Promise<Response> {
  const { request, caller, call, meta } = attempt;
  const key = request.headers.get(AGENT_KEY_HEADER);
  if (!key) {
    const outcome = verdict.verdict === "deny" ? "denied" : "no_agent_key";
    gate.log(logEntry(outcome, verdict, call));
    return attempt.stop(outcome, verdict);
  }
  const submission = {
    actuator: call.server_id,
    operation: call.tool_name,
    parameters: call.arguments,
    request_id: call.request_id,
    join: call.request_id === undefined,
    capability: caller.token,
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
      if (error instanceof ShellError && REPEATS.includes(error.code))
        return { error: error.code, message: error.message, earlier: error.earlier };
      if (error instanceof ShellError && error.status >= 400 && error.status < 500)
        throw new RequestError(error.status, error.code, `the shell refused: ${error.message}`);
      gate.log({ ...logEntry("mediated", verdict, call), code: "mediator_failed" });
      const advice = submission.join
        ? "it has no request id, so a repeat may run it again"
        : "repeating it with the same request id is safe";
      const message = `the shell did not answer, and the call may have run; ${advice}`;
      throw new RequestError(502, "mediator_failed", message);
    },
  );
  const [code, action_id] =
    "earlier" in action ? [action.error, action.earlier?.action_id] : [action.status, action.id];
  gate.log({ ...logEntry("mediated", verdict, call), code, action_id });
  return attempt.report(action);
}

/** JSON, or its base64url. */
function jsonHeader({ headers }: Request, name: string): unknown {
  const value = headers.get(name);
  try {
    return value === null ? undefined : parseJson(toJsonText(value));
  } catch (error) {
    throw new RequestError(400, "invalid_json", `${name}: ${messageOf(error)}`);
  }
}
