// The shell's action as the result of `tools/call`. Only `executed` reads as a success.

import { isPlainObject, stringifyJson } from "#core";
import type { Action } from "../../shell-client/action.ts";
import { parkedForMcp } from "../../shell-client/projections.ts";
import { type ActionReport, isRepeat, type Repeat, whyNoResult } from "../action-report.ts";

export function actionResult(report: ActionReport): object {
  const resultType = "complete";
  if (isRepeat(report)) return { ...repeatResult(report), resultType };
  const own = report.status === "pending_approval" ? parkedForMcp(report) : decidedResult(report);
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

function decidedResult(action: Action): object {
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
