// Random histories against a model that is written from the rules, and shares no code with the shell.

import { delegate, issue } from "capgate";
import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll } from "../support/random.ts";
import { tally, usd, useShell } from "../support/shell.ts";
import { agent, constraint, issuer } from "../support/tokens.ts";

const shell = useShell();
const [CALLS, TOTAL, THRESHOLD, TIMEOUT] = [4, 150, 200, 1000];
const SHARES = [undefined, 6000, 4000, 3000];

/** A root and three children, who together claim more than its whole share. */
async function family(now) {
  const pem = ({ privateKey }) => privateKey.export({ format: "pem", type: "pkcs8" });
  const threshold = {
    threshold: usd(THRESHOLD),
    approval_budget_id: "b",
    approval_budget_epoch: 1,
  };
  const grant = {
    server_id: "s",
    tool_name: "pay",
    operations: ["invoke", "delegate"],
    constraints: [constraint("require_cumulative_approval_above", threshold)],
    max_invocations: CALLS,
    max_total_cost: usd(TOTAL),
  };
  const terms = { subject: agent.hex, scope: { grants: [grant] }, ttl: 100_000, clock: () => now };
  const parent = await issue({ ...terms, key: pem(issuer), id: "0" });
  const child = (share, id) =>
    delegate({ ...terms, parent, key: pem(agent), issuerKey: pem(issuer), share, id: `${id}` });
  return Promise.all(SHARES.map((share, id) => (share ? child(share, id) : parent)));
}

class Model {
  actions = [];
  revoked = new Set();

  sum(counts, measure) {
    return this.actions.filter(counts).reduce((total, action) => total + measure(action), 0);
  }

  spent(holder) {
    const isLive = (action) =>
      action.holder === holder && ["executed", "pending_approval"].includes(action.status);
    const costOf = ({ status, amount, cost }) =>
      status === "executed" ? Math.min(amount, cost) : amount;
    return { invocations: this.sum(isLive, () => 1), cost: this.sum(isLive, costOf) };
  }

  account() {
    const amountIn = (wanted) =>
      this.sum(
        ({ status }) => status === wanted,
        ({ amount }) => amount,
      );
    return { reserved: amountIn("pending_approval"), captured: amountIn("executed") };
  }

  leased() {
    return new Set(
      this.actions
        .filter(({ status, holder }) => status === "executed" && holder > 0)
        .map(({ holder }) => holder),
    );
  }

  isRevoked(holder) {
    return this.revoked.has(holder) || this.revoked.has(0);
  }

  run(holder) {
    const shares = [...this.leased().add(holder)].reduce(
      (total, each) => total + (SHARES[each] ?? 0),
      0,
    );
    return this.isRevoked(holder) || shares > 10_000 ? "denied" : "executed";
  }

  submit({ holder, amount, isRisky }) {
    const { invocations, cost } = this.spent(holder);
    if (this.isRevoked(holder) || invocations >= CALLS || cost + amount > TOTAL) return "denied";
    const { reserved, captured } = this.account();
    return isRisky || reserved + captured + amount >= THRESHOLD
      ? "pending_approval"
      : this.run(holder);
  }
}

const holder = fc.nat(3);
const tens = fc.nat(8).map((count) => count * 10);
const step = (weight, type, fields = {}) => ({
  weight,
  arbitrary: fc.record({ type: fc.constant(type), ...fields }),
});
const STEP = fc.oneof(
  step(20, "submit", { holder, amount: tens, cost: tens, isRisky: fc.boolean() }),
  step(10, "approve", { pick: fc.nat() }),
  step(4, "reject", { pick: fc.nat() }),
  step(2, "race", { pick: fc.nat() }),
  step(3, "resubmit", { pick: fc.nat() }),
  step(3, "wait"),
  step(2, "restart"),
  step(1, "revoke", { holder }),
);

test("no history overspends, leaks a hold, or runs anything unauthorized", async () => {
  const seen = [];
  await forAll(
    fc.noShrink(fc.noBias(fc.array(STEP, { minLength: 40, maxLength: 40 }))),
    async (steps) => {
      const { submit, alice, bob, admin, inside } = await shell.tenant({
        actuator: { idempotent: true, rail_id: "rail" },
        route: { timeout_seconds: TIMEOUT },
      });
      shell.tool.reset().answer = ({ body }) => ({
        headers: { "x-capgate-cost": `${JSON.parse(body).cost} USD` },
      });
      const tokens = await family((await inside({})).now);
      const model = new Model();
      const held = () => model.actions.filter(({ status }) => status === "pending_approval");
      const send = ({ holder, amount, cost, isRisky, request_id }) =>
        submit(
          "pay",
          { amount, cost },
          {
            request_id,
            capability: tokens[holder],
            parent: tokens[0],
            risk: isRisky ? "high" : "low",
          },
        );

      for (const [index, step] of steps.entries()) {
        const target = held()[step.pick % held().length];
        if (step.type === "submit") {
          const action = { ...step, request_id: `r${index}`, status: model.submit(step), age: 0 };
          model.actions.push(Object.assign(action, { id: (await send(action)).id }));
        } else if (step.type === "resubmit" && model.actions.length > 0) {
          const action = model.actions[step.pick % model.actions.length];
          expect((await send(action)).id).toBe(action.id);
        } else if (step.type === "approve" && target) {
          await alice.approve(target.id);
          target.status = model.run(target.holder);
        } else if (step.type === "reject" && target) {
          await alice.reject(target.id);
          target.status = "rejected";
        } else if (step.type === "race" && target) {
          const answers = await Promise.allSettled([
            alice.approve(target.id),
            bob.reject(target.id),
          ]);
          expect(tally(answers.map(({ status }) => status))).toEqual({ fulfilled: 1, rejected: 1 });
          target.status = answers[0].value ? model.run(target.holder) : "rejected";
        } else if (step.type === "wait") {
          await inside({ advance: TIMEOUT * 0.6 });
          for (const action of held()) if (++action.age === 2) action.status = "rejected";
        } else if (step.type === "restart") {
          await inside({ restart: true });
        } else if (step.type === "revoke") {
          await admin("POST", "revocations", { capability_id: `${step.holder}` });
          model.revoked.add(step.holder);
          for (const action of held()) if (model.isRevoked(action.holder)) action.status = "denied";
        }

        const [books] = await inside({
          sql: `SELECT (SELECT json_group_array(status) FROM (SELECT status FROM actions ORDER BY seq)) AS statuses,
          (SELECT json_group_object(capability_id, json_object('invocations', invocations, 'cost', cost)) FROM budgets) AS budgets,
          (SELECT json_group_array(0 + child_id) FROM leases) AS leases,
          total(reserved) AS reserved, total(captured) AS captured FROM accounts`,
        });
        expect(JSON.parse(books.statuses)).toEqual(model.actions.map(({ status }) => status));
        expect(books).toMatchObject(model.account());
        expect(new Set(JSON.parse(books.leases))).toEqual(model.leased());
        for (const holder of SHARES.keys()) {
          expect(JSON.parse(books.budgets)[holder] ?? { invocations: 0, cost: 0 }).toEqual(
            model.spent(holder),
          );
        }
        const executed = model.actions.filter(({ status }) => status === "executed");
        expect(shell.tool.seen.map(({ headers }) => headers["idempotency-key"]).sort()).toEqual(
          executed.map(({ id }) => id).sort(),
        );
      }
      seen.push(...model.actions.map(({ status }) => status));
    },
    12,
  );
  for (const status of ["executed", "denied", "rejected", "pending_approval"])
    expect(tally(seen)[status]).toBeGreaterThan(10);
});
