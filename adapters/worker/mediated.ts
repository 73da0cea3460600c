// The shell's action, as the client of the gate hears of it. Only `executed` reads as a success.

import { isPlainObject, stringifyJson } from "capgate/core";
import type { Action, Status } from "../common/shell/action.ts";
import { parkedForMcp } from "../common/shell/projections.ts";

const UNFINISHED = "Repeat the identical call, with the same request id, for its outcome";

const ANSWERS: Readonly<Record<Exclude<Status, "executed">, readonly [number, string, string]>> = {
  pending_approval: [
    409,
    "chio_approval_required",
    `Not run: it waits for approval. ${UNFINISHED}`,
  ],
  execution_pending: [202, "execution_pending", `Still running. ${UNFINISHED}`],
  execution_failed: [502, "execution_failed", "Failed: "],
  rejected: [403, "chio_access_denied", "Not run: "],
  denied: [403, "chio_access_denied", "Not run: "],
};

function whyNoResult({ status, blocking_reasons, result_omitted }: Action): string {
  return status === "executed"
    ? `The call ran, but ${result_omitted}`
    : ANSWERS[status][2] + blocking_reasons.join("; ");
}

export function actionResponse(action: Action): Response {
  const { id: action_id, status, review_route, receipt, result, result_omitted } = action;
  const [code, error] = status === "executed" ? [200] : ANSWERS[status];
  const body =
    status === "executed" && result_omitted === undefined
      ? result
      : { error, message: whyNoResult(action), action_id, status, review_route, result };
  return new Response(stringifyJson(body), {
    status: code,
    headers: {
      "content-type": "application/json",
      "cache-control": "no-store",
      "x-capgate-action": action_id,
      ...(receipt && { "x-chio-receipt-id": receipt.id }),
    },
  });
}

/** The result of MCP's `tools/call`. */
export function actionResult(action: Action): object {
  const own = action.status === "pending_approval" ? parkedForMcp(action) : settledResult(action);
  return { ...own, resultType: "complete" };
}

function settledResult(action: Action): object {
  const { id: action_id, status, result, result_omitted, receipt } = action;
  const chio = { action_id, status, receipt_id: receipt?.id };
  const hasRun = status === "executed";
  const members = isPlainObject(result) ? result : undefined;
  const isError = hasRun ? undefined : true;
  // An MCP actuator's result is one already.
  if (action.actuator_type === "mcp" && Array.isArray(members?.content))
    return { ...members, isError, _meta: { ...(members._meta as object), chio } };
  const hasResult = hasRun && result_omitted === undefined;
  return {
    content: [{ type: "text", text: hasResult ? stringifyJson(result) : whyNoResult(action) }],
    structuredContent: hasResult ? members : undefined,
    isError,
    _meta: { chio },
  };
}
