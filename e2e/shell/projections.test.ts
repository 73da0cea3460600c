import { parkedForA2a, parkedForAcp } from "capgate/shell/client";
import { expect, test } from "vitest";

const held = { id: "act_1", status: "pending_approval", review_route: "finance" };
const chio = { decision: "pending_approval", action_id: "act_1", review_route: "finance" };

test("a held action is a working task of A2A 1.0", () => {
  expect(parkedForA2a(held, { id: "task", contextId: "context" })).toEqual({
    id: "task",
    contextId: "context",
    status: {
      state: "TASK_STATE_WORKING",
      message: {
        messageId: "act_1-held",
        taskId: "task",
        contextId: "context",
        role: "ROLE_AGENT",
        parts: [{ text: "approval required" }],
      },
    },
    metadata: { chio },
  });
});

test("a held action is a pending tool call of ACP", () => {
  expect(parkedForAcp(held, { toolCallId: "call_1" })).toEqual({
    sessionUpdate: "tool_call_update",
    toolCallId: "call_1",
    status: "pending",
    content: [{ type: "content", content: { type: "text", text: "approval required" } }],
    _meta: { chio },
  });
  expect(() => parkedForAcp(held)).toThrow("give { toolCallId }");
});
