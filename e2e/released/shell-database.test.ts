// A database that the released shell wrote, opened by this one.

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { workerFrom } from "../../build/workerd.ts";
import { useShell } from "../support/shell.ts";
import { grant, mint } from "../support/tokens.ts";

const shell = useShell({
  serviceBindings: { OLD__DEMO: "demo" },
  others: () => [workerFrom("build/demo-worker.ts", { name: "demo" })],
});

test("the actions in a database of 0.1.0 are shown, verified, approved and joined", async () => {
  const dump = readFileSync("e2e/support/shell/database-0.1.0.sql", "utf8");
  const writtenAt = Number(/ at (\d+)/.exec(dump)[1]);
  const { inside, admin, addKey } = await shell.tenant({ name: "old" });
  await inside({ advance: writtenAt + 10 - (await inside({})).now });
  const tables = await inside({
    sql: "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_*'",
  });
  await inside({ sql: tables.map(({ name }) => `DROP TABLE ${name};`).join("") + dump.trimEnd() });
  await inside({ restart: true });
  const statuses = await inside({ sql: "SELECT status FROM actions ORDER BY seq" });
  expect(statuses.slice(2)).toEqual(Array(2).fill({ status: "pending_approval" }));

  const capability = mint({
    issued_at: writtenAt,
    expires_at: writtenAt + 86_400,
    scope: { grants: [grant([], { tool_name: "refund" })] },
  });
  const bot = await addKey({ role: "agent", name: "bot", capability });
  const alice = await addKey({ role: "approver", name: "alice" });
  expect((await alice.list({ status: "pending_approval" })).actions).toMatchObject([
    { request_id: "held" },
  ]);
  const { actions } = await alice.list();
  const [revoked, held, , uncollected] = actions;
  expect(actions).toMatchObject([
    { status: "denied", blocking_reasons: [expect.stringContaining("revoked")] },
    { approvers: ["approver:alice", "approver:bob", "approver:carol"] },
    { rejection: { approver: "approver:alice", note: "not ours" } },
    { status: "executed", result: { refunded: 1 } },
  ]);
  expect(await admin("GET", `budgets?capability_id=${revoked.receipt.capability_id}`)).toEqual({
    budgets: [{ grant_index: 0, invocations: 0, cost: 0 }],
  });
  expect((await alice.approve(held.id)).result).toMatchObject({ refunded: 3 });
  for (const { id } of actions) expect((await alice.auditExport(id)).verified).toBe(true);

  await inside({ advance: 3600 });
  const call = { actuator: "s", operation: "refund", parameters: { amount: 1 }, join: true };
  await expect(bot.submit(call)).rejects.toMatchObject({
    earlier: { action_id: uncollected.id, finished_at: uncollected.receipt.timestamp },
  });
});
