// What a client is told about a call that did not run.

import { deny } from "#core";
import type { Diagnostic } from "../kernel/diagnostic.ts";
import { denyVerdict, type WireVerdict } from "../kernel/wire-verdict.ts";
import type { Outcome } from "./authority.ts";
import type { RequestError } from "./request-error.ts";

export interface Answer {
  readonly status: number;
  readonly json: object;
  readonly headers?: Readonly<Record<string, string>>;
}

export type Stopped = Exclude<Outcome, "authorized">;

export function noTokenVerdict(place = "X-Chio-Capability or Authorization: Bearer"): WireVerdict {
  const denial = deny("malformed_token", `none in ${place}`);
  return denyVerdict(denial);
}

const DENIED = "chio_access_denied";
const PENDING = "chio_approval_required";
const COVERED = "the token covers this call, but ";

// Never 2xx, which a proxy reads as a yes.
const ANSWERS: Readonly<Record<Stopped, readonly [status: number, error: string, why?: string]>> = {
  no_token: [401, DENIED],
  denied: [403, DENIED],
  no_authority: [409, PENDING, "it needs an authority's approval"],
  no_agent_key: [409, PENDING, "it needs the shell's approval: send X-Capgate-Agent-Key"],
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

export function whyStopped(outcome: Stopped, verdict: WireVerdict): string {
  const why = ANSWERS[outcome][2];
  return why === undefined ? verdict.reason : COVERED + why;
}

export function answerFor(outcome: Stopped, verdict: WireVerdict): Answer {
  const [status, error] = ANSWERS[outcome];
  const json = { error, message: whyStopped(outcome, verdict), ...verdict };
  return status === 401
    ? { status, json, headers: { "www-authenticate": "Bearer" } }
    : { status, json };
}

export function errorAnswer(refusal: RequestError): Answer {
  const { status } = refusal;
  return { status, json: refusal, ...(status === 503 && { headers: { "retry-after": "1" } }) };
}

export function asDownload(status: number, diagnostic: Diagnostic): Answer {
  const headers = { "content-disposition": 'attachment; filename="capgate-diagnostic.json"' };
  return { status, json: diagnostic, headers };
}
