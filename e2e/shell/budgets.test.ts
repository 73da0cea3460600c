// Budgets, cumulative approval, lineage and sibling shares, on the shell in workerd.

import { delegate, issue } from "capgate";
import { expect, test } from "vitest";
import { outcome, tally, times, tokenOf, tokenWith, usd, useShell } from "../support/shell.ts";
import * as tokens from "../support/tokens.ts";

const { agent, constraint, delegable, grant, issuer, link, mint, mintChild, mintParent } = tokens;
const shell = useShell();
const pem = ({ privateKey }) => privateKey.export({ format: "pem", type: "pkcs8" });
const exhausted = ({ id }) => `invocation budget exhausted for capability ${id}`;
const budgetOf = async ({ admin }, { id }) =>
  (await admin("GET", `budgets?capability_id=${id}`)).budgets;
const cumulative = (units, id = "b") =>
  constraint("require_cumulative_approval_above", {
    threshold: usd(units),
    approval_budget_id: id,
    approval_budget_epoch: 1,
  });
const GOVERNED = "governed transaction denied: ";

test("of 30 concurrent calls on max_invocations 3, three run, even if guards wait", async () => {
  const { submit } = await shell.tenant();
  const capability = tokenWith([], { max_invocations: 3 });
  const release = shell.tool.stall("/ask");
  const all = times(30, () =>
    outcome(submit("t", { first: { ask: `${shell.tool.url}/ask` } }, { capability })),
  );
  await expect.poll(() => shell.tool.seen.length, { timeout: 4000 }).toBe(30);
  release({ body: '{"verdict":"allow"}' });
  expect(tally(await all)).toEqual({ executed: 3, [exhausted(capability)]: 27 });
  expect(shell.tool.seen.filter(({ path }) => path === "/t")).toHaveLength(3);
});

test("a call holds its cap, and settles at the reported cost, never above the hold", async () => {
  const tenant = await shell.tenant();
  const capability = tokenWith([], { max_cost_per_invocation: usd(100), max_total_cost: usd(430) });
  const pay = (amount, cost) => {
    shell.tool.answer = () => ({ headers: cost && { "x-capgate-cost": cost } });
    return tenant.submit("pay", { amount }, { capability });
  };
  expect(await outcome(pay(101))).toBe(exhausted(capability));
  for (const [cost, charged] of [
    ["30 USD", 30],
    ["999 USD", 100],
    ["1 EUR", 100],
    [undefined, 100],
    ["-5 USD", 100],
  ]) {
    expect((await pay(10, cost)).receipt.metadata.cost_charged).toEqual(usd(charged));
  }
  expect(await outcome(pay(0))).toBe(exhausted(capability));
  expect(await budgetOf(tenant, capability)).toEqual([
    { grant_index: 0, invocations: 5, cost: 430 },
  ]);
});

test("with only a total cap the amount is held, and there must be one, in its currency", async () => {
  const { submit } = await shell.tenant();
  const capability = tokenWith([], { max_total_cost: usd(100) });
  const run = (tool, parameters) => outcome(submit(tool, parameters, { capability }));
  expect(await run("t", {})).toContain("needs an amount");
  expect(await run("t", { amount: 1, currency: "eur" })).toContain("another currency");
  expect(await run("pay", { amount: 60 })).toBe("executed");
  expect(await run("pay", { amount: 41 })).toBe(exhausted(capability));
  expect(await run("t", { amount_units: 40 })).toBe("executed");
});

test("a held call keeps its budget until it is rejected or expires; an unknown outcome keeps it", async () => {
  const tenant = await shell.tenant({ route: { timeout_seconds: 2 } });
  const capability = tokenWith([], { max_invocations: 1, max_total_cost: usd(50) });
  const run = (tool) => tenant.submit(tool, { amount: 50 }, { capability });
  const held = await run("refund");
  expect(await outcome(run("pay"))).toBe(exhausted(capability));
  await tenant.alice.reject(held.id);
  expect(await outcome(tenant.bot.wait((await run("refund")).id, { intervalMs: 100 }))).toBe(
    "approval expired",
  );
  shell.tool.answer = () => ({ hangUp: true });
  expect(await outcome(run("pay"))).toBe("outcome unknown");
  expect(await budgetOf(tenant, capability)).toEqual([
    { grant_index: 0, invocations: 1, cost: 50 },
  ]);
});

test("a failed grant gives way to the next, and the failure that got furthest is reported", async () => {
  const { submit } = await shell.tenant();
  const never = grant([constraint("regex_match", "never")]);
  const capability = tokenOf(
    never,
    grant([], { max_invocations: 1 }),
    grant([], { max_invocations: 1 }),
  );
  const run = (parameters) => outcome(submit("t", parameters, { capability }));
  expect(await run({ first: "throw" })).toContain('guard "first"');
  expect([await run(), await run(), await run()]).toEqual([
    "executed",
    "executed",
    exhausted(capability),
  ]);
});

test("of two concurrent 60s against a cumulative 100, one parks, with Chio's receipt", async () => {
  const { submit, alice } = await shell.tenant();
  const capability = tokenWith([cumulative(100)]);
  const pay = (amount) => submit("pay", { amount }, { capability });
  const both = await times(2, () => pay(60));
  expect(tally(both.map(({ status }) => status))).toEqual({ executed: 1, pending_approval: 1 });
  const held = both.find(({ proposal }) => proposal);
  expect(held.blocking_reasons).toEqual([]);
  expect(held.receipt.decision).toEqual({
    verdict: "deny",
    guard: "kernel",
    reason: "cumulative approval required",
  });
  expect(Object.keys(held.receipt.metadata.threshold_approval).sort()).toEqual([
    "proposal_deadline",
    "proposal_hash",
    "proposal_id",
    "state",
  ]);

  await alice.reject(held.id);
  expect(await outcome(pay(39))).toBe("executed");
  const onThreshold = await pay(1);
  expect(await outcome(alice.approve(onThreshold.id))).toBe("executed");
  expect(await outcome(pay(0))).toBe("pending_approval");
});

test("a root and its children share one cumulative account", async () => {
  const { submit } = await shell.tenant();
  const scopeOf = (make) => ({ grants: [make([cumulative(100)], { tool_name: "pay" })] });
  const parent = await issue({ key: pem(issuer), subject: agent.hex, scope: scopeOf(delegable) });
  const terms = {
    parent,
    key: pem(agent),
    issuerKey: pem(issuer),
    subject: agent.hex,
    share: 5000,
  };
  const children = await times(2, () => delegate({ ...terms, scope: scopeOf(grant) }));
  const results = [];
  for (const capability of [parent, ...children])
    results.push(await outcome(submit("pay", { amount: 40 }, { capability })));
  expect(results).toEqual(["executed", "executed", "pending_approval"]);
});

test.each([
  [
    {},
    [cumulative(1)],
    { max_total_cost: usd(9) },
    { amount: 5 },
    "durable admission failed: durable monetary admission requires a qualified payment adapter",
  ],
  [
    {},
    [cumulative(1), cumulative(1, "c")],
    {},
    { amount: 5 },
    `${GOVERNED}a matching grant must contain exactly one cumulative approval constraint`,
  ],
  [
    { policy: { peer: {} } },
    [cumulative(1)],
    {},
    { amount: 5 },
    `${GOVERNED}cumulative approval budgets were not negotiated`,
  ],
  [{}, [cumulative(1)], {}, {}, `${GOVERNED}cumulative approval intent requires a maximum amount`],
  [
    {},
    [cumulative(1)],
    {},
    { amount: 5, currency: "EUR" },
    `${GOVERNED}cumulative approval intent currency does not match the capability`,
  ],
  [
    { policy: { review_routes: {} } },
    [cumulative(1)],
    {},
    { amount: 5 },
    `${GOVERNED}request has no matching threshold approval policy requirement`,
  ],
  [
    {},
    [cumulative(1)],
    {},
    { amount: 5, first: { verdict: "deny" } },
    'guard denied the request: guard "first" denied the request',
  ],
  [
    {},
    [cumulative(1)],
    {},
    { amount: 5, hook: "stuck" },
    "durable admission failed: runtime admission reservation retained on pending approval",
  ],
])(
  "a hard deny never parks, and reserves nothing (%#)",
  async (options, constraints, fields, parameters, reason) => {
    const { submit, inside } = await shell.tenant(options);
    expect(
      await outcome(submit("t", parameters, { capability: tokenWith(constraints, fields) })),
    ).toBe(reason);
    expect(
      await inside({ sql: "SELECT reserved FROM accounts UNION SELECT cost FROM budgets" }),
    ).toEqual([]);
  },
);

test("a cost cap parks on a recoverable rail", async () => {
  const { submit } = await shell.tenant({ actuator: { idempotent: true, rail_id: "card" } });
  const capability = tokenWith([cumulative(1)], { max_total_cost: usd(9) });
  expect(await outcome(submit("pay", { amount: 5 }, { capability }))).toBe("pending_approval");
});

const parent = mintParent();
const childOf = (id, budget_share_bps) => mintChild(parent, { id, budget_share_bps });
const childTenant = () =>
  shell.tenant({ registration: { subject: tokens.delegate.hex, capability: undefined } });

test("a child needs a stored, verified parent that covers it", async () => {
  const { submit } = await childTenant();
  const run = (capability, more) => outcome(submit("t", {}, { capability, ...more }));
  const child = childOf("a", 100);
  expect(await run(child)).toContain("delegation admission failed: ancestor parent is not stored");
  const forged = { ...parent, expires_at: parent.expires_at + 1 };
  expect(await run(child, { parent: forged })).toMatch(
    /^delegation admission failed: .*signature is invalid/,
  );
  const brief = mintParent({ expires_at: tokens.NOW + 600 });
  expect(await run(child, { parent: brief })).toMatch(/^delegation admission failed: .*outlives/);
  expect([await run(child, { parent }), await run(childOf("b", 100))]).toEqual([
    "executed",
    "executed",
  ]);
});

test("each hop of a longer chain is checked, and revoking its root stops it", async () => {
  const { submit, admin } = await shell.tenant();
  const [top, middle] = [tokens.keyNamed("top"), tokens.keyNamed("middle")];
  const links = [
    link(top, middle, { capability_id: "root" }),
    link(middle, agent, { capability_id: "mid" }),
  ];
  const rootWith = (fields) =>
    mint({ id: "root", subject: top.hex, scope: { grants: [delegable([], fields)] } });
  const mid = mint({
    id: "mid",
    subject: middle.hex,
    scope: { grants: [delegable()] },
    delegation_chain: [links[0]],
  });
  const run = (root) =>
    outcome(submit("t", {}, { capability: mint({ delegation_chain: links }), parent: mid, root }));
  expect(await run()).toContain("ancestor root is not stored");
  expect(await run(rootWith({ max_invocations: 1 }))).toMatch(
    /^delegation admission failed: .*not a subset/,
  );
  expect(await run(rootWith())).toBe("executed");
  await admin("POST", "revocations", { capability_id: "root" });
  expect(await run()).toBe("delegation chain revoked at ancestor root");
});

test("siblings cannot lease more than their parent has, and a held call has no lease", async () => {
  const { submit, alice } = await childTenant();
  const run = (capability, risk) => submit("t", {}, { capability, parent, risk });
  const held = await run(childOf("a", 6000), "high");
  for (const child of [childOf("b", 6000), childOf("b", 6000), childOf("c", 4000)]) {
    expect(await outcome(run(child))).toBe("executed");
  }
  const refused = /^sibling-sum budget admission failed: /;
  expect(await outcome(run(childOf("d", 1)))).toMatch(refused);
  expect(await outcome(run(childOf("b", 1)))).toMatch(refused);
  expect(await outcome(alice.approve(held.id))).toMatch(refused);
});

test("revoking a parent stops its child, even one approved and not yet dispatched", async () => {
  const { submit, alice, admin, inside } = await childTenant();
  const release = shell.tool.stall("/again");
  const capability = mintChild(parent, { scope: { grants: [grant([], { max_invocations: 1 })] } });
  const parameters = { first: { askAgain: `${shell.tool.url}/again` } };
  const { id } = await submit("t", parameters, { capability, parent, risk: "high" });
  const approved = alice.approve(id);
  await expect.poll(() => shell.tool.seen.length, { timeout: 4000 }).toBe(1);
  expect((await alice.get(id)).status).toBe("execution_pending");
  expect(await inside({ sql: "SELECT holders FROM leases" })).toEqual([{ holders: 1 }]);

  await admin("POST", "revocations", { capability_id: "parent" });
  release({ body: "true" });
  const reason = "delegation chain revoked at ancestor parent";
  expect(await approved).toMatchObject({ status: "execution_failed", blocking_reasons: [reason] });
  expect(await outcome(submit("t", {}, { capability }))).toBe(reason);
  expect(shell.tool.seen.map(({ path }) => path)).toEqual(["/again"]);
  expect(
    await inside({ sql: "SELECT holders FROM leases UNION SELECT invocations FROM budgets" }),
  ).toEqual([{ holders: 0 }]);
});

test("books that do not add up stop the tenant until an admin resumes it", async () => {
  const { submit, alice, admin, inside } = await shell.tenant();
  const { id } = await submit("refund", {}, { capability: tokenWith([], { max_invocations: 1 }) });
  await inside({ sql: "DELETE FROM budgets" });
  await expect(alice.reject(id)).rejects.toMatchObject({ status: 503 });
  expect(await outcome(submit("t"))).toBe("shell unavailable: integrity latch");
  await admin("POST", "resume");
  expect(await outcome(submit("t"))).toBe("executed");
});
