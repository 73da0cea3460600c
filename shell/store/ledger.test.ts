// The ledger on a real SQLite, with the functions of admission that take from it.

import { beforeEach, describe, expect, test } from "vitest";
import { dumpOf, emptyDatabase, usd } from "../../e2e/support/shell/in-process.ts";
import { takeBudget, takeCumulative, takeLease } from "../admission/budget.ts";
import { CheckFailed, GrantFailed } from "../admission/checks.ts";
import { IntegrityError } from "./database.ts";
import { Ledger } from "./ledger.ts";

const MOST = Number.MAX_SAFE_INTEGER;
const U64 = 2n ** 64n - 1n;

let database;
let ledger;
beforeEach(() => {
  database = emptyDatabase();
  ledger = new Ledger(database);
});

function take(grant, amount, { id = "token", index = 0 } = {}) {
  return database.transaction(() =>
    takeBudget(ledger, { examined: { token: { id } }, index, grant, amount }),
  );
}

const totals = (invocations, cost) => [{ grant_index: 0, invocations, cost }];
const spent = () => ledger.budgetsOf("token");

describe("a budget", () => {
  test("is not kept for a grant without limits", () => {
    expect(take({}, usd(5))).toBeUndefined();
    expect(spent()).toEqual([]);
  });

  test("admits exactly max_invocations calls, and another once one is released", () => {
    const grant = { max_invocations: 2 };
    const budget = take(grant);
    take(grant);
    expect(() => take(grant)).toThrow(GrantFailed);
    expect(spent()).toEqual(totals(2, 0));
    ledger.release({ budget });
    expect(spent()).toEqual(totals(1, 0));
    expect(take(grant)).toEqual({ capability_id: "token", grant_index: 0, units: 0 });
  });

  test("is one grant's of one token", () => {
    const grant = { max_invocations: 1 };
    take(grant);
    take(grant, undefined, { index: 1 });
    take(grant, undefined, { id: "other" });
    expect(spent()).toEqual([...totals(1, 0), { grant_index: 1, invocations: 1, cost: 0 }]);
  });

  test("admits a total of exactly max_total_cost, and not one unit more", () => {
    const grant = { max_total_cost: usd(100) };
    take(grant, usd(60));
    expect(() => take(grant, usd(41))).toThrow("invocation budget exhausted for capability token");
    take(grant, usd(40));
    expect(() => take(grant, usd(1))).toThrow(GrantFailed);
    take(grant, usd(0));
    expect(spent()).toEqual(totals(3, 100));
  });

  test("admits exactly max_cost_per_invocation", () => {
    const grant = { max_cost_per_invocation: usd(10) };
    expect(() => take(grant, usd(11))).toThrow(GrantFailed);
    expect(spent()).toEqual([]);
    expect(take(grant, usd(10))).toMatchObject(usd(10));
  });

  test("takes nothing without an amount, or in another currency", () => {
    const grant = { max_total_cost: usd(100) };
    expect(() => take(grant)).toThrow("max_total_cost needs an amount");
    expect(() => take(grant, { units: 1, currency: "EUR" })).toThrow("another currency");
    expect(spent()).toEqual([]);
  });

  test("under a 64-bit cap counts exactly up to 2^53 - 1, and then refuses", () => {
    const grant = { max_total_cost: usd(U64) };
    const budget = take(grant, usd(MOST - 1));
    take(grant, usd(1));
    expect(spent()).toEqual(totals(2, MOST));
    expect(() => take(grant, usd(1))).toThrow(GrantFailed);
    ledger.release({ budget });
    expect(spent()).toEqual(totals(1, 1));
  });
});

describe("settling a hold of 100", () => {
  test.each([
    ["a lower cost", usd(30), 30],
    ["no cost at all", usd(0), 0],
    ["the same cost", usd(100), 100],
    ["a higher cost", usd(101), 100],
    ["another currency", { units: 1, currency: "EUR" }, 100],
    ["no report", undefined, 100],
  ])("at %s", (_, reported, charged) => {
    const budget = take({ max_total_cost: usd(100) }, usd(100));
    expect(ledger.settle({ budget }, reported)).toEqual(usd(charged));
    expect(spent()).toEqual(totals(1, charged));
  });
});

test("a budget that counts only calls has no cost to settle", () => {
  const budget = take({ max_invocations: 1 }, usd(5));
  expect(ledger.settle({ budget }, usd(5))).toBeUndefined();
  expect(spent()).toEqual(totals(1, 0));
});

describe("a cumulative account", () => {
  const reserve = (units, threshold = 100) =>
    database.transaction(() => takeCumulative(ledger, { id: "account", units, threshold }));
  const holding = (units) => ({ account: { id: "account", units } });
  const balance = () => ledger.post("account", 0, 0);

  test("needs approval from exactly its threshold", () => {
    expect([reserve(60), reserve(39), reserve(1), reserve(0)]).toEqual([false, false, true, true]);
  });

  test("gets back what is released, and keeps what is captured", () => {
    reserve(60);
    reserve(30);
    ledger.release(holding(30));
    const rest = ledger.capture(holding(60));
    expect(balance()).toEqual({ reserved: 0, captured: 60 });
    ledger.release(rest);
    expect(balance()).toEqual({ reserved: 0, captured: 60 });
    expect(reserve(40)).toBe(true);
  });

  test("compares exactly with a 64-bit threshold, and refuses to pass 2^53 - 1", () => {
    expect(reserve(MOST, 2n ** 53n)).toBe(false);
    expect(() => reserve(1, U64)).toThrow("would overflow");
    expect(balance()).toEqual({ reserved: MOST, captured: 0 });
  });
});

describe("a parent's share", () => {
  const lease = (id, budget_share_bps, parentShare) =>
    takeLease(ledger, { id, budget_share_bps }, { id: "parent", budget_share_bps: parentShare });

  test("is leased up to exactly its size", () => {
    lease("a", 3000, 5000);
    expect(() => lease("b", 2001, 5000)).toThrow("sibling-sum budget admission failed");
    expect(lease("b", 2000, 5000)).toEqual({ parent_id: "parent", child_id: "b", share: 2000 });
  });

  test("counts a child once, and is free when its last call is released", () => {
    const [first, second] = [lease("a"), lease("a")];
    ledger.release({ lease: first });
    expect(() => lease("b", 1)).toThrow(CheckFailed);
    ledger.release({ lease: second });
    expect(dumpOf(database).leases).toEqual([]);
    expect(lease("b").share).toBe(10_000);
  });

  test("stays taken once a call has been sent", () => {
    ledger.release(ledger.capture({ lease: lease("a") }));
    expect(() => lease("b", 1)).toThrow(CheckFailed);
  });
});

test.each([
  ["invocations", () => ({ budget: take({ max_invocations: 1 }) })],
  ["reserved", () => ledger.post("account", 1, 0) && { account: { id: "account", units: 1 } }],
  ["holders", () => ({ lease: takeLease(ledger, { id: "child" }, { id: "parent" }) })],
])("releasing %s twice changes nothing, and sets the integrity latch", (column, takeHold) => {
  const hold = takeHold();
  ledger.release(hold);
  const before = dumpOf(database);
  expect(() => database.transaction(() => ledger.release(hold))).toThrow(IntegrityError);
  const settings = [{ name: "integrity_latch", value: `${column} would fall below zero` }];
  expect(dumpOf(database)).toEqual({ ...before, settings });
});
