// Our own tokens at a gate whose mediator is the shell.

import { createGate } from "capgate/worker";
import { expect, test } from "vitest";
import { useShell } from "../support/shell.ts";
import {
  canonical,
  delegable,
  delegate,
  grant,
  issuer,
  mintHeld,
  mintOwn,
} from "../support/tokens.ts";

const shell = useShell();

function sender(token, { key }) {
  const gate = createGate({
    trustedIssuers: [issuer.hex],
    mediator: shell.url,
    mcp: { path: "/mcp", server_id: "s" },
    routes: [{ method: "POST", path: "/notes/:id", server_id: "s", tool_name: "t" }],
    upstream: () => Response.json({ jsonrpc: "2.0", id: 1, result: {} }),
    log: false,
  });
  const headers = {
    "content-type": "application/json",
    "x-chio-capability": canonical(token),
    "x-capgate-agent-key": key,
  };
  return (path, body = {}) =>
    gate.fetch(
      new Request(`http://gate.test${path}`, {
        method: "POST",
        headers,
        body: JSON.stringify(body),
      }),
    );
}

test("a call that asks reaches the shell, and is held", async () => {
  const { bot, alice } = await shell.tenant();
  const send = sender(mintOwn([grant([], { arguments: { id: 5 }, ask: true })]), bot);
  const held = await send("/notes/5");
  const { action_id, status } = await held.json();
  expect([held.status, status, shell.tool.seen]).toEqual([409, "pending_approval", []]);
  await alice.approve(action_id);
  await expect.poll(() => shell.tool.seen.map(({ body }) => body)).toEqual(['{"id":5}']);
});

test("a child that can delegate needs the agent key of its own subject, and not its root's", async () => {
  const { bot: rootsKey, addKey } = await shell.tenant();
  const leafsKey = await addKey({ role: "agent", name: "helper", subject: delegate.hex });
  const child = mintHeld(mintOwn([delegable()]), [delegable()]);
  const ping = async (token, key) =>
    (await sender(token, key)("/mcp", { jsonrpc: "2.0", id: 1, method: "ping" })).status;
  expect([await ping(child, leafsKey), await ping(child, rootsKey)]).toEqual([200, 403]);
  expect(await ping(child.parent, leafsKey)).toBe(403);
  expect((await sender(child.parent, leafsKey)("/notes/1")).status).toBe(403);
  expect(shell.tool.seen).toEqual([]);
});
