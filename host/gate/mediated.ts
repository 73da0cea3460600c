// The shell's action, as the client of the gate hears of it. Only `executed` reads as a success.

import { isPlainObject, stringifyJson } from "#core";
import { type Action, type EarlierRun, isSettled, type Status } from "../shell-client/action.ts";
import { parkedForMcp } from "../shell-client/projections.ts";

/** The shell's answer to a call that repeats one that has run. */
export interface Repeat {
  readonly error: string;
  readonly message: string;
  /** Unset when an identical call that waited with this one was given the outcome. */
  readonly earlier: EarlierRun | undefined;
}

const ANSWERS: Readonly<Record<Exclude<Status, "executed">, readonly [number, string, string]>> = {
  pending_approval: [409, "chio_approval_required", "Not run: it waits for approval. "],
  execution_pending: [202, "execution_pending", "Still running. "],
  execution_failed: [502, "execution_failed", "Failed: "],
  rejected: [403, "chio_access_denied", "Not run: "],
  denied: [403, "chio_access_denied", "Not run: "],
};

function whyNoResult(action: Action): string {
  const { id, status, blocking_reasons, result_omitted, rejection } = action;
  if (status === "executed") return `The call ran, but ${result_omitted}`;
  if (!isSettled(status)) {
    // An action that was given no request id has its own id for one.
    const how = action.request_id === id ? "" : ", with the same request id,";
    return `${ANSWERS[status][2]}Repeat the identical call${how} for its outcome`;
  }
  const reasons = blocking_reasons.join("; ");
  if (action.outcome_unknown)
    return `It may have run: ${reasons}. Before repeating it, have the provider asked about ${id}`;
  const note = rejection?.note ? `. The note from ${rejection.approver}: ${rejection.note}` : "";
  return ANSWERS[status][2] + reasons + note;
}

export function actionResponse(answer: Action | Repeat): Response {
  if ("earlier" in answer) {
    const { error, message, earlier } = answer;
    return jsonResponse(409, { error, message, ...earlier }, earlier?.action_id);
  }
  const { id: action_id, status, review_route, receipt, result, result_omitted } = answer;
  const [code, error] = status === "executed" ? [200] : ANSWERS[status];
  const body =
    status === "executed" && result_omitted === undefined
      ? result
      : { error, message: whyNoResult(answer), action_id, status, review_route, result };
  return jsonResponse(code, body, action_id, receipt?.id);
}

function jsonResponse(
  status: number,
  body: unknown,
  actionId: string | undefined,
  receiptId?: string,
): Response {
  return new Response(stringifyJson(body), {
    status,
    headers: {
      "content-type": "application/json",
      "cache-control": "no-store",
      ...(actionId && { "x-capgate-action": actionId }),
      ...(receiptId && { "x-chio-receipt-id": receiptId }),
    },
  });
}

/** The result of MCP's `tools/call`. */
export function actionResult(answer: Action | Repeat): object {
  const resultType = "complete";
  if ("earlier" in answer) return { ...repeatResult(answer), resultType };
  const own = answer.status === "pending_approval" ? parkedForMcp(answer) : settledResult(answer);
  return { ...own, resultType };
}

/** A model reads only the text, so the earlier result is there. */
function repeatResult({ error, message, earlier }: Repeat): object {
  const { result, result_omitted, ...run } = earlier ?? {};
  const texts = [`${error}: ${message}`];
  if (earlier) texts.push(`The earlier call's result: ${result_omitted ?? stringifyJson(result)}`);
  return {
    content: texts.map((text) => ({ type: "text", text })),
    isError: true,
    _meta: { chio: { error, ...run } },
  };
}

function settledResult(action: Action): object {
  const { id: action_id, status, result, result_omitted, receipt } = action;
  const chio = { action_id, status, receipt_id: receipt?.id };
  const hasRun = status === "executed";
  const members = isPlainObject(result) ? result : undefined;
  const isError = hasRun ? undefined : true;
  // An MCP actuator's result is one already, but it says nothing of an attempt that went unanswered.
  if (action.actuator_type === "mcp" && !action.outcome_unknown && Array.isArray(members?.content))
    return { ...members, isError, _meta: { ...(members._meta as object), chio } };
  const hasResult = hasRun && result_omitted === undefined;
  return {
    content: [{ type: "text", text: hasResult ? stringifyJson(result) : whyNoResult(action) }],
    structuredContent: hasResult ? members : undefined,
    isError,
    _meta: { chio },
  };
}
