// An action that awaits approval, in each protocol's words. None of them reads as a success, and no
// reply in any of these protocols counts as an approval.

import type { Action } from "./action.ts";

/** @throws {TypeError} for an action that does not await approval, which these would misreport. */
function reference({ id, status, review_route }: Action) {
  if (status !== "pending_approval") throw new TypeError(`the action is ${status}, not held`);
  return { decision: "pending_approval", action_id: id, review_route } as const;
}

/** Chio's own response to a call that awaits approval. */
export function parkedForChio(action: Action) {
  const { decision, ...where } = reference(action);
  return {
    request_id: action.request_id,
    verdict: decision,
    output: action.proposal,
    reason: null,
    terminal_state: { state: "incomplete", reason: "approval_required" },
    receipt: action.receipt,
    ...where,
  } as const;
}

/** The result of `tools/call`. The second text tells a model what to do next. */
export function parkedForMcp(action: Action) {
  const chio = reference(action);
  const advice = `Nothing has run. Action ${chio.action_id} waits for approval on the review route ${chio.review_route}. Repeat the identical call later for its outcome.`;
  return {
    isError: true,
    content: [
      { type: "text", text: "approval_required" },
      { type: "text", text: advice },
    ],
    _meta: { chio },
  } as const;
}

/** A task of A2A 1.0. Both ids default to the action's. */
export function parkedForA2a(action: Action, { id = action.id, contextId = action.id } = {}) {
  const message = {
    messageId: `${action.id}-held`,
    taskId: id,
    contextId,
    role: "ROLE_AGENT",
    parts: [{ text: "approval required" }],
  } as const;
  const status = { state: "TASK_STATE_WORKING", message } as const;
  return { id, contextId, status, metadata: { chio: reference(action) } } as const;
}

/** The `update` of ACP's `session/update`. @throws {TypeError} without the tool call's id. */
export function parkedForAcp(action: Action, call: { toolCallId: string }) {
  const _meta = { chio: reference(action) };
  if (typeof call?.toolCallId !== "string")
    throw new TypeError("parkedForAcp: give { toolCallId }, the id of the tool call that is held");
  return {
    sessionUpdate: "tool_call_update",
    toolCallId: call.toolCallId,
    status: "pending",
    content: [{ type: "content", content: { type: "text", text: "approval required" } }],
    _meta,
  } as const;
}

/** The event to send in place of the blocked one. */
export function parkedForAgUi(action: Action, run: { threadId: string; runId: string }) {
  const metadata = { chio: reference(action) };
  const interrupts = [{ id: action.id, reason: "approval_required", metadata }] as const;
  const { threadId, runId } = run;
  const outcome = { type: "interrupt", interrupts } as const;
  return { type: "RUN_FINISHED", threadId, runId, outcome } as const;
}
