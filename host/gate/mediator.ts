// With a mediator the gate runs nothing itself. It denies what it can, and hands the rest to the shell.

import { messageOf, parseJson } from "#core";
import type { Call } from "../kernel/call.ts";
import type { ChainEntry } from "../kernel/chain.ts";
import { PROOF_HEADER } from "../kernel/proof.ts";
import { toJsonText } from "../kernel/token-text.ts";
import type { PendingVerdict, WireVerdict } from "../kernel/wire-verdict.ts";
import { type Action, type ShellStatus, toApiCall } from "../shell-client/action.ts";
import {
  askShell,
  type Connection,
  type ShellAddress,
  ShellError,
} from "../shell-client/connection.ts";
import { type ActionReport, isRepeat } from "./action-report.ts";
import type { Caller } from "./caller.ts";
import { logEntry } from "./decision-log.ts";
import type { HeaderReader } from "./http/headers.ts";
import { LimitReached } from "./limit-reached.ts";
import type { Outcome } from "./outcome.ts";
import type { Exchange } from "./pipeline-input.ts";
import { RequestError } from "./request-error.ts";

export const AGENT_KEY_HEADER = "x-capgate-agent-key";

/** These errors tell what became of a call, so they are reported as its outcome. */
const REPEATS = ["already_executed", "outcome_collected"];

/** A pass, or a deny over something that only the shell can decide. */
export function isForMediator(caller: Caller, { code, capability_id }: WireVerdict): boolean {
  // The verdict has no id if the call was refused before the token was looked at.
  if (caller.verified === undefined || capability_id === null) return false;
  if (code === "feature_unsupported") return caller.needsCumulativeApproval === true;
  return code === "capability_only" || code === "constraint_unsupported";
}

/**
 * For a message that the shell never sees: whether the request's agent key is registered to the
 * presented token's subject, which is what the shell takes for possession.
 */
export async function askPossession(
  mediator: ShellAddress,
  header: HeaderReader,
  { chain }: PendingVerdict,
): Promise<Outcome> {
  const key = header(AGENT_KEY_HEADER);
  if (!key) return "no_agent_key";
  try {
    const status = await askShell<ShellStatus>({ url: mediator, key }, "GET", "/v1/status");
    const isSubject = status.subject === (chain.at(-1) as ChainEntry).subject_hex;
    return isSubject ? "authorized" : "declined";
  } catch (error) {
    return error instanceof ShellError && error.status === 401 ? "declined" : "authority_failed";
  }
}

interface CheckedCall {
  readonly call: Call & { readonly governed_intent?: unknown };
  readonly verdict: WireVerdict;
  readonly meta: Readonly<Record<string, unknown>> | undefined;
}

/** Logs one line. @throws {RequestError} */
export async function mediate<Context>(
  shell: Connection,
  { gate, caller, header }: Exchange<Context>,
  { call, verdict, meta }: CheckedCall,
): Promise<ActionReport> {
  const submission = {
    ...toApiCall({
      server_id: call.server_id,
      tool_name: call.tool_name,
      arguments: call.arguments,
    }),
    request_id: call.request_id,
    join: call.request_id === undefined,
    capability: caller.token,
    parent: call.parent,
    dpop_proof: meta?.chioDpopProof ?? jsonHeader(header, PROOF_HEADER),
    governed_intent: call.governed_intent ?? jsonHeader(header, "x-capgate-intent"),
    gate: verdict,
  };
  const entry = logEntry("mediated", verdict, call);
  const report = await submit(shell, submission);
  if (report === undefined) {
    gate.log({ ...entry, code: "mediator_failed" });
    throw mediatorFailed(call);
  }
  const [code, action_id] = isRepeat(report)
    ? [report.error, report.earlier?.action_id]
    : [report.status, report.id];
  gate.log({ ...entry, code, action_id });
  return report;
}

/** `undefined` if the shell did not answer. @throws {RequestError} */
async function submit(shell: Connection, submission: object): Promise<ActionReport | undefined> {
  try {
    return await askShell<Action>(shell, "POST", "/v1/actions", submission);
  } catch (error) {
    if (!(error instanceof ShellError)) return undefined;
    const { status, code, message, earlier, retry_after = 1 } = error;
    if (REPEATS.includes(code)) return { error: code, message, earlier };
    const refusal = `the shell refused: ${message}`;
    if (status === 429) throw new LimitReached(code, refusal, retry_after);
    // A shell that is overloaded has not read the call, so it has not run it.
    if ((status < 400 || status >= 500) && code !== "overloaded") return undefined;
    throw new RequestError(status, code, refusal);
  }
}

function mediatorFailed({ request_id }: Call): RequestError {
  const advice =
    request_id === undefined
      ? "it has no request id, so a repeat may run it again"
      : "repeating it with the same request id is safe";
  const message = `the shell did not answer, and the call may have run; ${advice}`;
  return new RequestError(502, "mediator_failed", message);
}

/** JSON, or its base64url. */
function jsonHeader(header: HeaderReader, name: string): unknown {
  const value = header(name) ?? undefined;
  try {
    return value === undefined ? undefined : parseJson(toJsonText(value));
  } catch (error) {
    throw new RequestError(400, "invalid_json", `${name}: ${messageOf(error)}`);
  }
}
