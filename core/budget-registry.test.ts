import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll } from "../e2e/support/random.ts";
import { BudgetRegistry } from "./budget-registry.ts";

function registryWith(share) {
  const registry = new BudgetRegistry();
  registry.registerParent("p", share);
  return registry;
}

test("refuses in Chio's words", () => {
  const registry = registryWith(5000);
  expect(registry.registerParent("p", 5000)).toBeUndefined();
  expect(registry.tryAdmitChild("p", "a", 3000)).toBeUndefined();
  const refusals = [
    registry.registerParent("q", 10_001),
    registry.registerParent("p", 1),
    registry.tryAdmitChild("q", "b", 10_001),
    registry.tryAdmitChild("p", "b", 10_001),
    registry.tryAdmitChild("p", "a", 1),
    registry.verifyChildAdmission("p", "b", 2001),
    registry.releaseChild("p", "a", 1),
  ];
  expect(refusals.map(({ message }) => message)).toEqual([
    "child q share 10001 bps exceeds the 10000 bps per-token cap",
    "child capability p already admitted under this parent with a different share",
    "parent capability q is not registered",
    "child b share 10001 bps exceeds the 10000 bps per-token cap",
    "child capability a already admitted under this parent with a different share",
    "child b share 2001 bps + sibling sum 3000 bps > parent share 5000 bps",
    "child capability a release share 1 bps does not match admitted share 3000 bps",
  ]);
  for (const share of [-1, Number.NaN, 0.5])
    expect(registry.tryAdmitChild("p", "b", share).kind).toBe("share_exceeds_cap");
  registry.evictParent("p");
  expect(registry.tryAdmitChild("p", "a", 3000).kind).toBe("unknown_parent");
  expect(registry.releaseChild("p", "a", 1)).toBeUndefined();
});

test("follows a model of leases, and never oversubscribes", () => {
  const SHARES = { a: 4000, b: 4000, c: 4000, d: 2000 };
  const step = fc.tuple(
    fc.constantFrom("tryAdmitChild", "verifyChildAdmission", "previewAdmission", "releaseChild"),
    fc.constantFrom(...Object.keys(SHARES)),
  );
  return forAll(fc.array(step, { maxLength: 40, size: "max" }), (steps) => {
    const registry = registryWith(10_000);
    const holders = new Map();
    for (const [method, id] of steps) {
      const total = [...new Set([...holders.keys(), id])].reduce(
        (sum, each) => sum + SHARES[each],
        0,
      );
      const fits = method === "releaseChild" || total <= 10_000;
      expect(registry[method]("p", id, SHARES[id]) === undefined).toBe(fits);
      if (!fits || method === "previewAdmission") continue;
      if (method !== "releaseChild")
        holders.set(id, (holders.get(id) ?? 0) + (method === "tryAdmitChild" ? 1 : 0));
      else if (holders.get(id) > 1) holders.set(id, holders.get(id) - 1);
      else holders.delete(id);
    }
  });
});

test("a share is freed with its last lease, and only then", () => {
  const registry = registryWith(5000);
  const siblingRefusal = (share = 5000) => registry.previewAdmission("p", "b", share)?.kind;
  expect(registry.releaseChild("p", "a", 3000)).toBeUndefined();
  for (let lease = 0; lease < 2; lease++)
    expect(registry.tryAdmitChild("p", "a", 3000)).toBeUndefined();
  registry.registerParent("p", 5000);
  expect(siblingRefusal(2000)).toBeUndefined();
  registry.releaseChild("p", "a", 3000);
  expect(siblingRefusal()).toBe("oversubscribed_siblings");
  registry.releaseChild("p", "a", 3000);
  expect(siblingRefusal()).toBeUndefined();
  // A second release frees nothing more, and the child has to fit again.
  registry.releaseChild("p", "a", 3000);
  expect(siblingRefusal(5001)).toBe("oversubscribed_siblings");
  registry.verifyChildAdmission("p", "b", 5000);
  expect(registry.tryAdmitChild("p", "a", 3000).kind).toBe("oversubscribed_siblings");
  registry.releaseChild("p", "b", 5000);
  expect(registry.tryAdmitChild("p", "a", 3000)).toBeUndefined();
});
