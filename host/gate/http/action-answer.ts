// The shell's action as an HTTP answer. Only `executed` reads as a success.

import { stringifyJson } from "#core";
import type { Status } from "../../shell-client/action.ts";
import { type ActionReport, isRepeat, whyNoResult } from "../action-report.ts";
import { type Answer, jsonAnswer } from "../answers.ts";

const ANSWERS: Readonly<Record<Status, readonly [status: number, error?: string]>> = {
  executed: [200],
  pending_approval: [409, "chio_approval_required"],
  execution_pending: [202, "execution_pending"],
  execution_failed: [502, "execution_failed"],
  rejected: [403, "chio_access_denied"],
  denied: [403, "chio_access_denied"],
};

export function actionAnswer(report: ActionReport): Answer {
  if (isRepeat(report)) {
    const { error, message, earlier } = report;
    return answerAbout(409, { error, message, ...earlier }, earlier?.action_id);
  }
  const { id: action_id, status, review_route, receipt, result, result_omitted } = report;
  const [code, error] = ANSWERS[status];
  const body =
    status === "executed" && result_omitted === undefined
      ? result
      : { error, message: whyNoResult(report), action_id, status, review_route, result };
  return answerAbout(code, body, action_id, receipt?.id);
}

function answerAbout(
  status: number,
  body: unknown,
  actionId: string | undefined,
  receiptId?: string,
): Answer {
  return jsonAnswer(status, stringifyJson(body), {
    "cache-control": "no-store",
    ...(actionId && { "x-capgate-action": actionId }),
    ...(receiptId && { "x-chio-receipt-id": receiptId }),
  });
}
