import assert from "node:assert/strict";
import { ORIGIN, openGate, REQUEST_WORDS } from "../gate.ts";

const send = openGate({ mcp: { path: "/mcp", server_id: "s" } });

const post = (message, headers = "") =>
  `POST /mcp\ncontent-type: application/json${headers}\n\n${JSON.stringify({ jsonrpc: "2.0", ...message })}`;
const toolCall = (params) => ({ id: 1, method: "tools/call", params });
const version = { "io.modelcontextprotocol/protocolVersion": "2026-07-28" };

export const seeds = [
  post(toolCall({ name: "read", arguments: { path: "/workspace/a" } })),
  post(toolCall({ name: "closed", _meta: { chioRequestId: "r", approvalToken: null } })),
  post(
    toolCall({ name: "open", arguments: { a: [{ b: 1 }] }, _meta: version }),
    "\nmcp-protocol-version: 2026-07-28\nmcp-method: tools/call\nmcp-name: =?base64?b3Blbg==?=",
  ),
  post({ id: "a", method: "tools/list" }),
  post({ id: 2, method: "resources/read", params: { uri: "a" } }),
  post({ id: 2, method: "subscriptions/listen", params: { notifications: { taskIds: [] } } }),
  post({ id: 2, method: "tasks/get", params: { taskId: "a.b" } }),
  post({ method: "notifications/initialized" }, "\nmcp-session-id: a.b"),
  post({ id: 3, result: {} }),
  "GET /mcp",
];
export const words = [
  ...REQUEST_WORDS,
  ...new Set(seeds.join().match(/"[\w/]+":?/g)),
  '"Method":"tools/call",',
  '"Arguments":{},',
  "\nmcp-name: open",
];

const RUNS_NOTHING =
  /^(notifications\/|(initialize|ping|server\/discover|subscriptions\/listen|logging\/setLevel|resources\/unsubscribe|[a-z/]+\/list)$)/;

export async function fuzz(data) {
  const { call, forwarded } = await send(data);
  if (forwarded === undefined) return;
  assert.equal(forwarded.url.replace(/\/$/, ""), `${ORIGIN}/mcp`);
  assert.equal(forwarded.headers.get("mcp-session-id"), null);
  if (forwarded.method !== "POST") return assert.equal(forwarded.body, null);

  const message = await forwarded.json();
  assert.ok(!Array.isArray(message));
  const method = member(message, "method");
  assert.equal(forwarded.headers.get("mcp-method") ?? method, method);
  if (call === undefined) return assert.match(method ?? "ping", RUNS_NOTHING);
  const params = member(message, "params");
  assert.deepEqual(
    [method, member(params, "name"), member(params, "arguments") ?? {}],
    ["tools/call", call.tool_name, call.arguments],
  );
}

/** As Go's reader finds it: case is ignored, and the last one wins. */
function member(object, name) {
  return Object.entries(object).findLast(([key]) => key.toUpperCase() === name.toUpperCase())?.[1];
}
