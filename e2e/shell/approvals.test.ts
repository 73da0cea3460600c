// Holding, approving, and the audit trail, on the shell in workerd.

import { createPublicKey, verify } from "node:crypto";
import { generateKey, verifyReceipt } from "capgate";
import * as client from "capgate/shell";
import { expect, test } from "vitest";
import { outcome, tally, times, tokenWith, useShell } from "../support/shell.ts";
import { agent, canonical, constraint, hashOf, keyNamed, mint, sha256 } from "../support/tokens.ts";

const shell = useShell();
const { signApproval, verifyAudit } = client;
const parkOf = ({ receipt }) => receipt.metadata.threshold_approval;

function isSigned(key, { signature, ...body }, text = canonical(body)) {
  const jwk = { kty: "OKP", crv: "Ed25519", x: Buffer.from(key, "hex").toString("base64url") };
  return verify(
    null,
    Buffer.from(text),
    createPublicKey({ format: "jwk", key: jwk }),
    Buffer.from(signature, "hex"),
  );
}

test("a held call has Chio's proposal and receipt, and its approval is signed and bound", async () => {
  const { submit, alice, admin, status, capability, policy } = await shell.tenant();
  const held = await submit("refund", { amount: 10 }, { request_id: "r" });
  const { proposal } = held;
  const approvers = (await admin("GET", "keys")).keys
    .filter(({ role }) => role === "approver")
    .map(({ name, public_key }) => ({ identifier: name, public_key }))
    .sort((left, right) => left.identifier.localeCompare(right.identifier));
  expect(proposal).toMatchObject({
    request_id: "r",
    subject: agent.hex,
    authorizing_capability_digest: hashOf(capability),
    policy_hash: hashOf(policy),
    threshold: 1,
    eligible_set_digest: sha256(`chio.approver-set.v1\0${canonical(approvers)}`),
    proposal_deadline: proposal.proposal_created_at + 3600,
  });
  expect(isSigned(status.kernel_key, proposal)).toBe(true);
  const proposal_hash = sha256(`${proposal.schema}\0${canonical(proposal)}`);
  expect(held.receipt.decision).toEqual({
    verdict: "deny",
    guard: "kernel",
    reason: "approval required",
  });
  expect(parkOf(held)).toMatchObject({ proposal_hash, state: "approval_required" });
  expect(await verifyReceipt(held.receipt, status.kernel_key)).toMatchObject({
    ok: true,
    authorized: false,
  });
  expect(shell.tool.seen).toEqual([]);

  const done = await alice.approve(held.id, { note: "fine" });
  expect(done).toMatchObject({
    status: "executed",
    decision: "needs_approval",
    result: { amount: 10 },
  });
  expect(parkOf(done)).toEqual({ ...parkOf(held), state: "approved" });
  const { trace } = await alice.get(held.id);
  expect(trace.map(({ type }) => type)).toEqual([
    "proposal_received",
    "verdict",
    "approval",
    "execution",
  ]);
  expect(hashOf(trace[1].data.built_intent)).toBe(proposal.governed_intent_hash);
  expect(trace[1].data.built_intent.context).toEqual({ arguments_hash: hashOf({ amount: 10 }) });
  expect(trace[2].data).toMatchObject({
    approver: "approver:alice",
    note: "fine",
    token: { threshold_proposal_hash: proposal_hash },
  });
  expect(isSigned(approvers[0].public_key, trace[2].data.token)).toBe(true);
});

test("twenty approvals at once enqueue one execution", async () => {
  const { submit, alice, bob, carol } = await shell.tenant();
  const { id } = await submit("refund");
  const answers = await times(20, (index) =>
    [alice, bob, carol][index % 3].approve(id).catch((error) => error),
  );
  expect(tally(answers.map(({ status }) => status))).toEqual({ executed: 1, 409: 19 });
  expect(shell.tool.seen).toHaveLength(1);
});

test("a held amount of 10 cannot be resubmitted as 1000", async () => {
  const { submit, alice } = await shell.tenant();
  const { id } = await submit("refund", { amount: 10 }, { request_id: "r" });
  const raise = () => submit("refund", { amount: 1000 }, { request_id: "r" });
  await expect(raise()).rejects.toMatchObject({ status: 409, request_id: "r" });
  await expect(alice.approve(id, { parameters: { amount: 1000 } })).rejects.toMatchObject({
    status: 400,
  });
  await alice.approve(id);
  await expect(raise()).rejects.toMatchObject({ status: 409 });
  expect(await outcome(submit("refund", { amount: 1000 }))).toBe("pending_approval");
  expect(shell.tool.seen.map(({ body }) => body)).toEqual(['{"amount":10}']);
});

test("each approver counts once towards the quorum, and one rejection is final", async () => {
  const { submit, alice, bob, carol } = await shell.tenant({ route: { quorum: 2 } });
  const [first, second] = [await submit("refund"), await submit("refund")];
  for (const { id } of [first, first, second]) {
    expect(await alice.approve(id)).toMatchObject({
      status: "pending_approval",
      approved_by: ["approver:alice"],
    });
  }
  expect(await outcome(bob.approve(first.id))).toBe("executed");
  const rejected = await carol.reject(second.id, { note: "no" });
  expect([rejected.status, parkOf(rejected).state]).toEqual(["rejected", "rejected"]);
  await expect(bob.approve(second.id)).rejects.toMatchObject({ status: 409 });
  expect(shell.tool.seen).toHaveLength(1);
});

test("neither an outsider nor the proposer can approve", async () => {
  const { submit, addKey, alice } = await shell.tenant({
    route: { approvers: ["alice", "bot", "twin"] },
  });
  const others = await Promise.all([
    addKey({ role: "approver", name: "outsider" }),
    addKey({ role: "approver", name: "bot" }),
    addKey({ role: "approver", name: "twin", public_key: agent.hex }),
  ]);
  const { id } = await submit("refund");
  for (const other of others) {
    await expect(other.approve(id)).rejects.toMatchObject({ status: 403 });
    await expect(other.reject(id)).rejects.toMatchObject({ status: 403 });
  }
  await expect(
    addKey({ role: "approver", name: "third", public_key: agent.hex }),
  ).rejects.toMatchObject({ status: 409 });
  expect(await outcome(alice.approve(id))).toBe("executed");
});

test("an approver's own token must be theirs, live, for this call and unused", async () => {
  const { submit, addKey } = await shell.tenant({ route: { approvers: ["own"] } });
  const key = keyNamed("own");
  const own = await addKey({ role: "approver", name: "own", public_key: key.hex });
  const [first, second] = [await submit("refund"), await submit("refund")];
  const pem = key.privateKey.export({ format: "pem", type: "pkcs8" });
  const token = await signApproval({ key: pem, proposal: first.proposal, decision: "approved" });
  const changed = (members) => {
    const body = { ...token, ...members, signature: undefined };
    return { ...body, signature: key.sign(canonical(body)) };
  };
  for (const [id, bad, message] of [
    [first.id, undefined, "must send a token"],
    [second.id, token, "another request"],
    [first.id, { ...token, id: "other" }, "signature"],
    [first.id, changed({ decision: "denied" }), "decision"],
    [first.id, changed({ expires_at: token.expires_at + 1 }), "not valid now"],
    [first.id, changed({ issued_at: token.issued_at + 600 }), "not valid now"],
    [
      first.id,
      await signApproval({
        key: await generateKey(),
        proposal: first.proposal,
        decision: "approved",
      }),
      "another approver's",
    ],
  ]) {
    await expect(own.approve(id, { token: bad })).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining(message),
    });
  }
  expect(await outcome(own.approve(first.id, { token }))).toBe("executed");
  await expect(own.approve(second.id, { token })).rejects.toThrow(
    "already been consumed (replay detected)",
  );
});

test("the alarm rejects an overdue action, and a deadline never outlasts the token", async () => {
  const { submit, bot, alice, inside } = await shell.tenant({ route: { timeout_seconds: 1 } });
  const { id } = await submit("refund");
  const expired = await bot.wait(id, { intervalMs: 100 });
  expect(expired).toMatchObject({ status: "rejected", blocking_reasons: ["approval expired"] });
  expect(parkOf(expired).state).toBe("expired");
  await expect(alice.approve(id)).rejects.toMatchObject({ status: 409 });

  const expires_at = (await inside({})).now + 100;
  const capability = mint({ expires_at });
  const held = await (await shell.tenant()).submit("t", {}, { capability, risk: "high" });
  expect(held.proposal.proposal_deadline).toBe(expires_at);
});

test("the last approval runs admission again, which may deny the call", async () => {
  const { submit, admin, alice, bot } = await shell.tenant({
    registration: { model: { model_id: "a" } },
  });
  const models = { allowed_model_ids: ["a"], min_safety_tier: null };
  const capability = tokenWith([constraint("model_constraint", models)]);
  const { id } = await submit("refund", {}, { capability });
  await admin("PATCH", `keys/${bot.id}`, { model: { model_id: "b" } });
  const action = await alice.approve(id);
  expect([action.status, parkOf(action).state]).toEqual(["denied", "denied"]);
  expect(action.blocking_reasons[0]).toContain("the model is not allowed");
  expect(shell.tool.seen).toEqual([]);
});

test("dual approval takes two, and a call that nobody could approve is denied", async () => {
  const capability = tokenWith([constraint("require_dual_approval", true)]);
  const { submit, alice, bob } = await shell.tenant();
  const { id } = await submit("t", {}, { capability });
  expect(await outcome(alice.approve(id))).toBe("pending_approval");
  expect(await outcome(bob.approve(id))).toBe("executed");

  const reason =
    "governed transaction denied: request has no matching threshold approval policy requirement";
  const alone = await shell.tenant({ route: { approvers: ["alice"] } });
  expect(await outcome(alone.submit("t", {}, { capability }))).toBe(reason);
  const nobody = await shell.tenant({ policy: { review_routes: {} } });
  expect(await outcome(nobody.submit("refund"))).toBe(reason);
});

test("a webhook hears of a held call, without its parameters, until it has answered", async () => {
  const { submit, inside, status } = await shell.tenant({
    route: { webhook: { url: `${shell.tool.url}/hook` } },
  });
  shell.tool.answer = () => ({ status: shell.tool.seen.length === 1 ? 500 : 200 });
  const { id } = await submit("refund", { card: "private" });
  await expect
    .poll(() => inside({ sql: "SELECT attempts FROM notices" }))
    .toEqual([{ attempts: 1 }]);
  await inside({ advance: 2 });
  await expect.poll(() => inside({ sql: "SELECT * FROM notices" })).toEqual([]);
  expect(shell.tool.seen).toHaveLength(2);
  const { body, headers } = shell.tool.seen[1];
  expect(JSON.parse(body)).toMatchObject({
    action_id: id,
    operation: "refund",
    review_route: "default",
  });
  expect(body).not.toContain("private");
  expect(isSigned(status.kernel_key, { signature: headers["x-capgate-signature"] }, body)).toBe(
    true,
  );
});

test("a list comes in pages, held actions oldest first, and all expire together", async () => {
  const { submit, alice, inside } = await shell.tenant();
  const ids = [];
  for (let index = 0; index < 70; index++) ids.push((await submit("refund")).id);
  const first = await alice.list({ status: "pending_approval" });
  const second = await alice.list({ status: "pending_approval", after: first.next });
  expect([...first.actions, ...second.actions].map(({ id }) => id)).toEqual(ids);
  expect(second.next).toBeNull();
  expect((await alice.list()).actions[0].id).toBe(ids.at(-1));
  await inside({ advance: 3600 });
  await expect
    .poll(async () => (await alice.list({ status: "pending_approval" })).actions)
    .toEqual([]);
  await inside({ advance: -3600 });
});

test("an export catches an edited, dropped or reordered event, even with the chain redone", async () => {
  const { submit, alice, status, inside } = await shell.tenant();
  const { id } = await submit("refund", { amount: 10 });
  await alice.approve(id);
  const audit = await alice.auditExport(id);
  expect(audit.verified).toBe(true);
  expect(verifyAudit(`\ufeff${JSON.stringify(audit, null, 2)}`, status.kernel_key)).toEqual({
    verified: true,
    action_id: id,
    events: 4,
    fault: null,
  });
  expect(verifyAudit(audit, agent.hex).fault).toContain("not a trusted key");

  const rechained = (events) => {
    let prev_hash = null;
    return events.map((event, seq) => {
      const body = { ...event, seq, prev_hash, hash: undefined };
      prev_hash = hashOf(body);
      return { ...body, hash: prev_hash };
    });
  };
  expect(rechained(audit.events)).toEqual(audit.events);
  const [a, b, c, d] = audit.events;
  const edited = { ...a, data: { ...a.data, parameters: { amount: 1 } } };
  for (const changed of [[edited, b, c, d], [a, b, d], [a, b, c], [a, c, b, d], []]) {
    for (const events of [changed, rechained(changed)]) {
      for (const head of [audit.head, { ...audit.head, size: events.length }]) {
        expect(verifyAudit({ ...audit, events, head }, status.kernel_key).verified).toBe(false);
      }
    }
  }
  await inside({
    sql: `UPDATE events SET parameters = replace(parameters, '"amount":10', '"amount":11')`,
  });
  expect((await alice.auditExport(id)).verified).toBe(false);
});

test("a held call is a success in no protocol", async () => {
  const { submit } = await shell.tenant();
  const held = await submit("refund");
  const chio = { decision: "pending_approval", action_id: held.id, review_route: "default" };
  expect(client.parkedForChio(held)).toMatchObject({
    verdict: "pending_approval",
    output: held.proposal,
    reason: null,
    terminal_state: { state: "incomplete", reason: "approval_required" },
  });
  expect(client.parkedForMcp(held)).toMatchObject({
    isError: true,
    content: [{ text: "approval_required" }, {}],
    _meta: { chio },
  });
  expect(client.parkedForA2a(held)).toMatchObject({
    status: { state: "TASK_STATE_WORKING", message: { parts: [{ text: "approval required" }] } },
    metadata: { chio },
  });
  expect(client.parkedForAcp(held, { toolCallId: "call" })).toMatchObject({
    status: "pending",
    _meta: { chio },
  });
  expect(client.parkedForAgUi(held, { threadId: "t", runId: "r" })).toMatchObject({
    type: "RUN_FINISHED",
    outcome: {
      type: "interrupt",
      interrupts: [{ id: held.id, reason: "approval_required", metadata: { chio } }],
    },
  });
  const executed = await submit("t");
  expect(() => client.parkedForMcp(executed)).toThrow("executed, not held");
});
