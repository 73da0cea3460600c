// What the shell made of a call that a gate handed it.

import { type Action, type EarlierRun, isSettled, type Status } from "../shell-client/action.ts";

/** The shell's answer to a call that repeats one that has run. */
export interface Repeat {
  readonly error: string;
  readonly message: string;
  /** Unset when an identical call that waited with this one was given the outcome. */
  readonly earlier: EarlierRun | undefined;
}

export type ActionReport = Action | Repeat;

export function isRepeat(report: ActionReport): report is Repeat {
  return "earlier" in report;
}

const OPENINGS: Readonly<Record<Exclude<Status, "executed">, string>> = {
  pending_approval: "Not run: it waits for approval. ",
  execution_pending: "Still running. ",
  execution_failed: "Failed: ",
  rejected: "Not run: ",
  denied: "Not run: ",
};

export function whyNoResult(action: Action): string {
  const { id, status, blocking_reasons, result_omitted, rejection } = action;
  if (status === "executed") return `The call ran, but ${result_omitted}`;
  if (!isSettled(status)) {
    // An action that was given no request id has its own id for one.
    const how = action.request_id === id ? "" : ", with the same request id,";
    return `${OPENINGS[status]}Repeat the identical call${how} for its outcome`;
  }
  const reasons = blocking_reasons.join("; ");
  if (action.outcome_unknown)
    return `It may have run: ${reasons}. Before repeating it, have the provider asked about ${id}`;
  const note = rejection?.note ? `. The note from ${rejection.approver}: ${rejection.note}` : "";
  return OPENINGS[status] + reasons + note;
}
