// What a client is told about a call that did not run.

import { deny } from "#core";
import { denyVerdict, GRANT_LIMITS } from "../kernel/wire-verdict.ts";
import { type Log, logEntry, NEEDS_APPROVAL } from "./decision-log.ts";
import { retryAfterOf } from "./limit-reached.ts";
import { reportedVerdict, type Stopped } from "./outcome.ts";
import { asRequestError, type RequestError } from "./request-error.ts";

export interface Answer {
  readonly mayRun?: never;
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  /** JSON text. */
  readonly body: string;
}

export function jsonAnswer(status: number, body: string, headers?: Answer["headers"]): Answer {
  // A new object each time: some servers write the length into the one that they are given.
  return { status, headers: { "content-type": "application/json", ...headers }, body };
}

const DENIED = "chio_access_denied";
const PENDING = "chio_approval_required";

// Never 2xx, which a proxy reads as a yes.
const ANSWERS: Readonly<
  Record<Stopped["outcome"], readonly [status: number, error: string, why?: string]>
> = {
  no_token: [401, DENIED],
  denied: [403, DENIED],
  no_authority: [409, PENDING, "it needs an authority's approval"],
  no_agent_key: [409, PENDING, "it needs the shell's approval: send X-Capgate-Agent-Key"],
  approval_unenforced: [409, PENDING, NEEDS_APPROVAL],
  limit_unenforced: [409, PENDING, "its grant sets a limit that nothing here enforces"],
  possession_unenforced: [
    409,
    PENDING,
    "it can delegate, so its helpers have seen it, and nothing here checks who is presenting it; use a token without delegate",
  ],
  declined: [403, DENIED, "the authority did not approve it"],
  authority_failed: [403, DENIED, "the authority failed to answer"],
  authority_timed_out: [403, DENIED, "the authority did not answer in time"],
};

export function whyStopped(
  { outcome, verdict, refusal }: Stopped,
  grantedBy = "the token",
): string {
  const why = refusal?.message ?? ANSWERS[outcome][2];
  if (why === undefined) return verdict.reason;
  const limits = GRANT_LIMITS.filter((limit) => verdict.unenforced.some((name) => name === limit));
  const sets = outcome === "limit_unenforced" ? `; it sets ${limits.join(", ")}` : "";
  return `${grantedBy} covers this call, but ${why}${sets}`;
}

/** @param members What the body has beside `error` and `message`. */
export function stoppedAnswer(
  stopped: Stopped,
  members: object = reportedVerdict(stopped),
): Answer {
  const [status, error] = ANSWERS[stopped.outcome];
  const body = JSON.stringify({ error, message: whyStopped(stopped), ...members });
  return jsonAnswer(status, body, status === 401 ? { "www-authenticate": "Bearer" } : undefined);
}

/** Logs one line. */
export function askForToken(
  log: Log,
  place = "X-Chio-Capability or Authorization: Bearer",
): Answer {
  const verdict = denyVerdict(deny("malformed_token", `none in ${place}`));
  log(logEntry("no_token", verdict));
  return stoppedAnswer({ outcome: "no_token", verdict });
}

/** For whatever was thrown while a message was being served. */
export function loggedError(log: Log, thrown: unknown): RequestError {
  const error = asRequestError(thrown);
  // The upstream fails only after the decision, which has its line.
  if (![501, 502, 504].includes(error.status)) log(logEntry("refused", error));
  return error;
}

/** @param body What to say in place of the error's own JSON. */
export function errorAnswer(error: RequestError, body = JSON.stringify(error)): Answer {
  const seconds = retryAfterOf(error);
  return jsonAnswer(error.status, body, seconds ? { "retry-after": `${seconds}` } : undefined);
}
