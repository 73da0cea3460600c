// A root and the tokens that its holders delegate: what they share, and what keeps them apart.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { forAll } from "../../e2e/support/random.ts";
import { dumpOf, inProcessTenant, usd } from "../../e2e/support/shell/in-process.ts";
import {
  agent,
  constraint,
  delegable,
  delegate,
  grant,
  issuer,
  keyNamed,
  mint,
  mintChild,
  mintHeld,
  mintOwn,
  mintParent,
  NOW,
  stranger,
} from "../../e2e/support/tokens.ts";
import { closeIfLapsed } from "../approval/close-pending.ts";
import { execute } from "../execution/execute.ts";
import { FAMILY_QUOTA } from "../store/tokens.ts";

const QUEUED = "execution_pending";
const reasonOf = ({ blocking_reasons, status }) => blocking_reasons[0] ?? status;
const exhausted = (id) => `invocation budget exhausted for capability ${id}`;
const once = [delegable([], { max_invocations: 1 })];

/** `call` is made with the key of the token's subject. */
function familyShell() {
  const shell = inProcessTenant();
  const keys = new Map();
  const keyOf = (subject) => {
    const name = `agent-${keys.size}`;
    keys.set(subject, keys.get(subject) ?? shell.addKey({ role: "agent", name, subject }));
    return keys.get(subject);
  };
  const call = (capability, tool = "t", args = {}) =>
    shell.propose(tool, args, { capability, key: keyOf(capability.subject) });
  async function reasons(...tokens) {
    const found = [];
    for (const token of tokens) found.push(reasonOf(await call(token)));
    return found;
  }
  return { ...shell, call, reasons };
}

describe("tokens with one id", () => {
  test("of two schemas or two issuers count apart, and a renewal counts on", async () => {
    const { tenant, reasons } = familyShell();
    tenant.settings.setDocument("policy", { trustedIssuers: [issuer.hex, stranger.hex] });
    const ours = mintOwn(once);
    const tokens = [
      ours,
      mint({ scope: ours.scope }),
      mint({ ...ours, signature: undefined, issuer: stranger.hex }, stranger),
    ];
    expect(await reasons(...tokens)).toEqual([QUEUED, QUEUED, QUEUED]);
    const renewed = mintOwn(once, { issued_at: NOW });
    expect(await reasons(...tokens, renewed)).toEqual(Array(4).fill(exhausted("token")));
    expect(
      tenant.ledger
        .budgetsOf("token")
        .map((each) => each.issuer)
        .sort(),
    ).toEqual([issuer.hex, stranger.hex, undefined].sort());
  });

  test("for two helpers count apart, and minting one again resets nothing", async () => {
    const { reasons } = familyShell();
    const root = mintOwn([delegable([], { max_invocations: 2 })]);
    const child = (fields) => mintHeld(root, once, fields);
    const others = [stranger, agent].map(({ hex }) => child({ subject: hex }));
    expect(await reasons(child(), child({ issued_at: NOW }), ...others)).toEqual([
      QUEUED,
      exhausted("token/child"),
      QUEUED,
      exhausted("token"),
    ]);
  });

  test("are each stored for their own action", async () => {
    const { call, approve } = familyShell();
    const root = mintOwn([delegable([], { ask: true })]);
    const only = (n) => call(mintHeld(root, [grant([], { arguments: { n } })]), "t", { n });
    for (const held of [await only(1), await only(2)])
      expect(reasonOf(await approve(held))).toBe(QUEUED);
  });

  test("do not let a holder's child stand in for the parent of a token of Chio's", async () => {
    const { propose, addKey, call } = familyShell();
    const parent = mintParent({ id: "token/child", expires_at: NOW + 100 });
    const fields = { subject: agent.hex };
    expect(reasonOf(await call(parent))).toBe(QUEUED);
    expect(reasonOf(await call(mintHeld(mintOwn([delegable()]), [delegable()], fields)))).toBe(
      QUEUED,
    );
    const key = addKey({ role: "agent", name: "helper", subject: delegate.hex });
    const capability = mintChild(parent, { expires_at: NOW + 100 });
    expect(reasonOf(await propose("t", {}, { key, capability }))).toBe(QUEUED);
  });
});

describe("revoking", () => {
  const root = mintOwn([delegable([], { tool_name: "*", max_invocations: 9 })]);
  const middle = mintHeld(root, root.scope.grants);
  const leaf = mintHeld(middle, root.scope.grants, { subject: stranger.hex }, delegate);

  test.each([root, middle, leaf].flatMap(({ id, subject }) => [id, subject]))(
    "%s ends a new, a held and a queued call, and gives back their counts",
    async (name) => {
      const { tenant, call, approve } = familyShell();
      const [held, queued] = [await call(leaf, "refund"), await call(leaf)];
      tenant.tokens.revoke(name, NOW);
      await expect(approve(held)).rejects.toThrow(/already denied.*revoked/);
      for (const action of [await call(leaf), await execute(tenant, queued.id)])
        expect(action.checks.at(-1)).toMatchObject({
          name: "revocation",
          detail: expect.stringContaining(name),
        });
      expect(dumpOf(tenant.database).budgets.map((each) => each.invocations)).toEqual([0, 0, 0]);
    },
  );

  test("a child leaves its parent and its sibling", async () => {
    const { tenant, reasons } = familyShell();
    tenant.tokens.revoke(middle.id, NOW);
    const sibling = mintHeld(root, [grant()], { id: `${middle.id}2` });
    expect(await reasons(root, sibling)).toEqual([QUEUED, QUEUED]);
  });

  test("a subject ends its tokens of Chio's schema too, and their children", async () => {
    const { tenant, reasons } = familyShell();
    tenant.tokens.revoke(agent.hex, NOW);
    expect(await reasons(mintParent(), mintChild(mintParent()))).toEqual([
      `the capability's subject has been revoked: ${agent.hex}`,
      `delegation chain revoked at subject ${agent.hex}`,
    ]);
  });
});

describe("the record", () => {
  const root = mintOwn([delegable()]);
  const rootEntry = { capability_id: "token", issuer_hex: issuer.hex, subject_hex: agent.hex };

  test("does not name a subject that a holder only named", async () => {
    const { tenant, propose } = familyShell();
    const action = await propose("t", {}, { capability: mintHeld(root) });
    expect(action.checks.at(-1).name).toBe("subject");
    expect(tenant.actions.receiptOf(action).metadata.chain).toEqual([
      rootEntry,
      { capability_id: "token/child", issuer_hex: agent.hex, subject_hex: null },
    ]);
  });

  test.each([
    [
      "a child that the holder did not sign",
      mintHeld(root, [grant()], { issuer: agent.hex }, delegate),
    ],
    ["a child of another key", mintHeld(root, [grant()], {}, delegate)],
    [
      "a root that was edited",
      mintHeld({ ...root, subject: delegate.hex }, [grant()], {}, delegate),
    ],
  ])("has no chain for %s", async (_, capability) => {
    const { tenant, call } = familyShell();
    const action = await call(capability);
    expect([action.checks.at(-1).name, action.chain]).toEqual(["capability", undefined]);
    expect(JSON.stringify(tenant.actions.events(action.id))).not.toContain(agent.hex);
  });
});

test("a holder may not approve the calls of its own helper", async () => {
  const { call, approve, alice, bob } = familyShell();
  const holder = keyNamed("alice");
  expect(holder.hex).toBe(alice.public_key);
  const root = mintOwn([delegable([], { ask: true })], { subject: holder.hex });
  const held = await call(mintHeld(root, [grant()], {}, holder));
  await expect(approve(held, alice)).rejects.toThrow("not an approver");
  expect(reasonOf(await approve(held, bob))).toBe(QUEUED);
});

test("a child's cap changes nothing of what its root is charged", async () => {
  const { tenant, call } = familyShell();
  const root = mintOwn([delegable([], { max_total_cost: usd(100) })]);
  const child = (units) => mintHeld(root, [grant([], { max_cost_per_invocation: usd(units) })]);
  expect(reasonOf(await call(child(0)))).toContain("max_total_cost needs an amount");
  await call(child(90), "t", { amount: 5 });
  expect(tenant.ledger.budgetsOf("token")).toMatchObject([{ cost: 5 }]);
});

describe("a root's quota of stored tokens", () => {
  const root = mintOwn([delegable([], { tool_name: "*", max_invocations: 1000 })]);
  const FULL =
    "shell unavailable: too many tokens delegated from token have calls that are held or queued";

  test("is filled by held calls alone, stops no other root, and frees itself", async () => {
    const { tenant, call, reject, approve } = familyShell();
    const large = [grant([], { tool_name: ["t", "refund", "x".repeat(250_000)] })];
    const child = (n) => mintHeld(root, large, { id: `token/${n}` });
    const room = Math.floor(FAMILY_QUOTA.bytes / JSON.stringify(child(10)).length);
    const held = [];
    for (let n = 0; n < room; n++) held.push(await call(child(n), "refund"));
    expect(new Set(held.map(reasonOf))).toEqual(new Set(["pending_approval"]));

    expect(reasonOf(await call(child(room)))).toBe(FULL);
    expect(tenant.ledger.budgetsOf("token")).toMatchObject([{ invocations: room }]);
    expect(reasonOf(await call(child(1)))).toBe(QUEUED);
    expect(reasonOf(await call(mintOwn(large, { id: "other" })))).toBe(QUEUED);
    await reject(held[0]);
    expect(reasonOf(await call(child(room)))).toBe(QUEUED);
    expect(reasonOf(await approve(held[2]))).toBe(QUEUED);
  }, 30_000);

  test("bounds their number, and keeps those that unfinished actions need", async () => {
    const { tenant, call } = familyShell();
    const child = (n) => mintHeld(root, [grant()], { id: `token/${n}` });
    const stored = () => dumpOf(tenant.database).family_tokens.length;
    const first = await call(child(0));
    for (let n = 2; n < FAMILY_QUOTA.tokens; n++)
      tenant.database.run(
        "INSERT INTO family_tokens SELECT ?, family, 1, '' FROM family_tokens LIMIT 1",
        `${n}`,
      );
    await call(child(1));
    expect(stored()).toBe(FAMILY_QUOTA.tokens);
    await call(child(2));
    expect(stored()).toBe(3);
    expect((await execute(tenant, first.id)).status).toBe("executed");
  });
});

// Random histories, against a model that is written from the rules.

const FAMILY = [
  { id: "r", calls: 9, total: 260, threshold: 240 },
  { id: "r/a", calls: 5, total: 160, threshold: 90 },
  { id: "r/a/x", calls: 2, total: 400 },
  { id: "r/a/y", calls: 9, total: 90, ask: true },
  { id: "r/b", calls: 5, total: 400 },
];

const TOKENS = new Map();
for (const { id, calls, total, threshold, ask } of FAMILY) {
  const terms = { threshold: usd(threshold), approval_budget_id: "b", approval_budget_epoch: 1 };
  const constraints = threshold ? [constraint("require_cumulative_approval_above", terms)] : [];
  const limits = { tool_name: "pay", max_invocations: calls, max_total_cost: usd(total), ask };
  const grants = [delegable(constraints, limits)];
  const parent = TOKENS.get(id.slice(0, -2));
  const fields = { id, subject: agent.hex };
  TOKENS.set(id, parent ? mintHeld(parent, grants, fields) : mintOwn(grants, fields));
}

function totalsOf(actions, { id }) {
  const live = actions.filter(
    ({ holder, status }) => holder.startsWith(id) && !["denied", "rejected"].includes(status),
  );
  const sum = (measure) => live.reduce((total, action) => total + measure(action), 0);
  return {
    invocations: live.length,
    cost: sum(({ status, amount, cost }) =>
      status === "executed" ? Math.min(amount, cost) : amount,
    ),
    account: sum(({ amount }) => amount),
  };
}

function expectedStatus(actions, { holder, amount }) {
  const chain = FAMILY.filter(({ id }) => holder.startsWith(id)).map((token) => ({
    ...token,
    ...totalsOf(actions, token),
  }));
  if (chain.some((each) => each.invocations >= each.calls || each.cost + amount > each.total))
    return "denied";
  const isHeld = chain.some((each) => each.ask || each.account + amount >= each.threshold);
  return isHeld ? "pending_approval" : QUEUED;
}

test("in every history each token's books hold just the calls made with it or below it", async () => {
  const tens = fc.nat(7).map((count) => count * 10);
  const step = fc.record({
    type: fc.constantFrom("submit", "submit", "submit", "approve", "reject", "execute", "wait"),
    holder: fc.constantFrom(...TOKENS.keys()),
    amount: tens,
    cost: tens,
  });
  const seen = new Set();
  const history = fc.noBias(fc.array(step, { minLength: 30, maxLength: 30 }));
  await forAll(
    history,
    async (steps) => {
      const { tenant, tool, time, call, approve, reject } = familyShell();
      const catalog = tenant.settings.document("catalog");
      tenant.settings.setDocument("catalog", {
        actuators: { s: { ...catalog.actuators.s, rail_id: "rail" } },
      });
      const actions = [];
      for (const { type, ...step } of steps) {
        const held = actions.filter(({ status }) => status === "pending_approval");
        const queued = actions.find(({ status }) => status === QUEUED);
        if (type === "submit") {
          const { id } = await call(TOKENS.get(step.holder), "pay", { amount: step.amount });
          actions.push({ ...step, id, status: expectedStatus(actions, step) });
        } else if (type === "approve" && held[0]) {
          await approve(held[0]);
          held[0].status = QUEUED;
        } else if (type === "reject" && held[0]) {
          await reject(held[0]);
          held[0].status = "rejected";
        } else if (type === "execute" && queued) {
          const headers = { "x-capgate-cost": `${queued.cost} USD` };
          tool.answer = () => Response.json({}, { headers });
          await execute(tenant, queued.id);
          queued.status = "executed";
        } else if (type === "wait") {
          time.now += 3600;
          for (const action of held) action.status = "rejected";
        }

        for (const { id, status } of actions) {
          expect(closeIfLapsed(tenant, tenant.actions.get(id)).status).toBe(status);
          seen.add(status);
        }
        for (const token of FAMILY) {
          const { invocations, cost } = totalsOf(actions, token);
          const [books = { invocations: 0, cost: 0 }] = tenant.ledger.budgetsOf(token.id);
          expect(books).toMatchObject({ invocations, cost });
        }
      }
    },
    15,
  );
  expect(seen.size).toBe(5);
}, 30_000);
