import { expect, test } from "vitest";
import * as predicates from "./predicates.ts";
import { RevocationView } from "./revocation.ts";

const MAX = 2n ** 64n - 1n;

test("revocation, nonces and proofs of possession", () => {
  const { revocationSnapshotDenies: denies, nonceAdmits, dpopAdmits } = predicates;
  expect([denies(false, false), denies(true, false), denies(false, true)]).toEqual([
    false,
    true,
    true,
  ]);
  expect([nonceAdmits(false), nonceAdmits(true)]).toEqual([true, false]);
  const good = { isRequired: true, isPresent: true, isValid: true, isNonceFresh: true };
  expect(dpopAdmits(good)).toBe(true);
  for (const name of ["isPresent", "isValid", "isNonceFresh"]) {
    expect(dpopAdmits({ ...good, [name]: false })).toBe(false);
    expect(dpopAdmits({ ...good, [name]: false, isRequired: false })).toBe(true);
  }
});

test("freshness includes both ends, and does not wrap", () => {
  const isFresh = (issuedAt, now = 1000) =>
    predicates.dpopFreshnessValid({ now, issuedAt, ttl: 300, skew: 30 });
  expect([699, 700, 1030, 1031].map((issuedAt) => isFresh(issuedAt))).toEqual([
    false,
    true,
    true,
    false,
  ]);
  expect(isFresh(MAX, MAX)).toBe(true);
});

test("a commit subtracts both costs, or neither", () => {
  const remaining = { invocations: 1, units: MAX };
  expect(predicates.budgetCommit(remaining, { invocations: 1, units: 1 })).toEqual({
    accepted: true,
    remaining: { invocations: 0, units: MAX - 1n },
  });
  expect(predicates.budgetCommit(remaining, { invocations: 2, units: 1 })).toEqual({
    accepted: false,
    remaining,
  });
  expect(
    predicates.budgetPrecheck({ invocations: 1, units: 1 }, { invocations: 1, units: 2 }),
  ).toBe(false);
  expect(predicates.budgetPrecheck(remaining, remaining)).toBe(true);
  expect(() => predicates.budgetCommit(remaining, { invocations: 0, units: -1 })).toThrow(
    "integer",
  );
});

test("a charge has to fit all three caps", () => {
  const charge = {
    count: 2,
    committed: 90,
    cost: 10,
    maxInvocations: 3,
    maxCostPerInvocation: 10,
    maxTotalCost: 100,
  };
  expect(predicates.budgetChargeAdmits(charge)).toBe(true);
  for (const tighter of [
    { maxInvocations: 2 },
    { maxCostPerInvocation: 9 },
    { maxTotalCost: 99 },
  ]) {
    expect(predicates.budgetChargeAdmits({ ...charge, ...tighter })).toBe(false);
  }
  expect(predicates.budgetChargeAdmits({ count: MAX, committed: MAX, cost: 1 })).toBe(true);
  expect(() => predicates.budgetChargeAdmits({ ...charge, committed: MAX })).toThrow(
    "total cost overflow",
  );
});

test("a receipt is coupled only when every field is", () => {
  const all = {
    capability: true,
    request: true,
    verdict: true,
    policyHash: true,
    evidenceClass: true,
  };
  expect(predicates.receiptFieldsCoupled(all)).toBe(true);
  for (const name of Object.keys(all))
    expect(predicates.receiptFieldsCoupled({ ...all, [name]: false })).toBe(false);
});

test("the revocation view moves only forwards", () => {
  const view = new RevocationView();
  const snapshot = (epoch, ...revoked) => ({
    epoch,
    rootHash: new Array(32).fill(1),
    issuedAtUnixMs: 5,
    revoked,
  });
  expect(view.installIfNewer(snapshot(2, "𐀀", "\ue000", "a", "a"))).toMatchObject({
    ok: true,
    previous: { epoch: 0, revoked: [] },
  });
  expect(view.snapshot.revoked).toEqual(["a", "\ue000", "𐀀"]);
  expect(view.installIfNewer(snapshot(2))).toEqual({
    ok: false,
    reason: "candidate snapshot epoch 2 is not strictly greater than installed epoch 2",
  });
  expect([view.isRevoked("a"), view.isRevoked("A")]).toEqual([true, false]);
  expect(() => view.installIfNewer({ ...snapshot(3), rootHash: [] })).toThrow("32 byte values");
});

test("the pipeline allows only when the core and every guard do", () => {
  const allows = predicates.guardPipelineAllows;
  expect([allows(true, []), allows(true, ["allow", "allow"])]).toEqual([true, true]);
  for (const step of ["deny", "error"]) expect(allows(true, ["allow", step])).toBe(false);
  expect(allows(false, ["allow"])).toBe(false);
});
