// What becomes of a held action when an admin changes something, or stops the tenant.

import { expect, test } from "vitest";
import { outcome, tokenWith, useShell } from "../support/shell.ts";
import { stranger } from "../support/tokens.ts";

const shell = useShell();

async function holding(parameters = {}, route = {}) {
  const tenant = await shell.tenant({ route: { approvers: ["alice", "bob", "dan"], ...route } });
  const token = tokenWith([], { max_invocations: 5 });
  const { id } = await tenant.submit("refund", parameters, { capability: token });
  const calls = async () =>
    (await tenant.admin("GET", `budgets?capability_id=${token.id}`)).budgets[0].invocations;
  const revoke = () => tenant.admin("POST", "revocations", { capability_id: token.id });
  return { ...tenant, id, calls, revoke };
}

test.each([
  [
    "policy has changed",
    (t) => t.admin("PUT", "policy", { ...t.policy, approval_required_at: "low" }),
  ],
  ["catalog has changed", (t) => t.admin("PUT", "catalog", { actuators: {} })],
  ["has been revoked", (t) => t.revoke()],
  ["no longer matches", (t) => t.admin("DELETE", `keys/${t.bob.id}`)],
  ["its route's approvers", (t) => t.addKey({ role: "approver", name: "dan" })],
  ["key has been removed", (t) => t.admin("DELETE", `keys/${t.bot.id}`)],
  [
    "does not match capability subject",
    (t) => t.admin("PATCH", `keys/${t.bot.id}`, { subject: stranger.hex, capability: null }),
  ],
])("it is closed at once, and gives back its budget, when: %s", async (reason, change) => {
  const tenant = await holding({}, { quorum: 2 });
  const { id, alice, bob, calls } = tenant;
  await bob.approve(id);
  await change(tenant);
  expect(await calls()).toBe(0);
  expect((await alice.list({ status: "pending_approval" })).actions).toEqual([]);
  expect(await alice.get(id)).toMatchObject({
    status: "denied",
    blocking_reasons: [expect.stringContaining(reason)],
    receipt: { metadata: { threshold_approval: { state: "denied" } } },
  });
  await expect(alice.approve(id)).rejects.toMatchObject({
    status: 409,
    message: expect.stringContaining(reason),
  });
  expect((await alice.auditExport(id)).verified).toBe(true);
  expect(shell.tool.seen).toEqual([]);
});

test("a change that does not touch it leaves it approvable", async () => {
  const { id, admin, addKey, alice, bot, carol, policy } = await holding();
  await admin("PUT", "policy", policy);
  await admin("POST", "revocations", { capability_id: "another" });
  await admin("PATCH", `keys/${bot.id}`, { capability: tokenWith() });
  await admin("DELETE", `keys/${carol.id}`);
  await addKey({ role: "approver", name: "alice" });
  expect(await outcome(alice.approve(id))).toBe("executed");
});

test.each([1, 2])("during a stop it stays held, with a quorum of %i", async (quorum) => {
  const { id, admin, alice, bob, submit } = await holding({}, { quorum });
  const other = await submit("refund");
  await admin("POST", "stop");
  await expect(alice.approve(id)).rejects.toMatchObject({ status: 409, code: "emergency_stop" });
  expect(await alice.get(id)).toMatchObject({ status: "pending_approval", approved_by: [] });
  expect((await alice.reject(other.id)).status).toBe("rejected");
  await admin("POST", "resume");
  if (quorum === 2) await bob.approve(id);
  expect(await outcome(alice.approve(id))).toBe("executed");
});

test("it stays held under the integrity latch too", async () => {
  const { id, admin, alice, inside } = await holding();
  await inside({ sql: "INSERT INTO settings VALUES ('integrity_latch', 'drill')" });
  await expect(alice.approve(id)).rejects.toMatchObject({ status: 409, code: "integrity_latch" });
  await admin("POST", "resume");
  expect(await outcome(alice.approve(id))).toBe("executed");
});

test.each([
  ["a stop", (t) => t.admin("POST", "stop"), "pending_approval", 1],
  ["a revocation", (t) => t.revoke(), "denied", 0],
  [
    "a change that is undone",
    async (t) => {
      await t.admin("PUT", "catalog", { actuators: {} });
      await t.admin("PUT", "catalog", t.catalog);
    },
    "denied",
    0,
  ],
])("%s while an approval waits for a guard runs nothing", async (_, change, status, calls) => {
  const allow = { body: '{"verdict":"allow"}' };
  shell.tool.answer = () => allow;
  const tenant = await holding({ first: { ask: `${shell.tool.url}/ask` } });
  const release = shell.tool.stall("/ask");
  const approval = tenant.alice.approve(tenant.id).catch((error) => error);
  await expect.poll(() => shell.tool.seen.length).toBe(2);
  await change(tenant);
  release(allow);
  expect((await approval).status).toBe(409);
  expect([(await tenant.alice.get(tenant.id)).status, await tenant.calls()]).toEqual([
    status,
    calls,
  ]);
  expect((await tenant.alice.auditExport(tenant.id)).verified).toBe(true);
  expect(shell.tool.seen).toHaveLength(2);
});

test("a rejection names its approver and note, and an expiry has none", async () => {
  const { id, alice, bob, bot, submit, inside } = await holding();
  const [silent, overdue] = [await submit("refund"), await submit("refund")];
  expect(overdue.rejection).toBeNull();
  await alice.reject(id, { note: "not ours" });
  expect((await bot.get(id)).rejection).toEqual({ approver: "approver:alice", note: "not ours" });
  expect((await bob.reject(silent.id)).rejection).toEqual({ approver: "approver:bob", note: null });
  await inside({ advance: 3600 });
  expect(await bot.get(overdue.id)).toMatchObject({ status: "rejected", rejection: null });
  await inside({ advance: -3600 });
});
