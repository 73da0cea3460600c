import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll } from "../e2e/support/random.ts";
import { BoundedMap } from "./bounded-map.ts";

test("never returns more weight than its capacity, nor a replaced value", () =>
  forAll(
    fc.array(fc.tuple(fc.nat(30), fc.integer({ min: 1, max: 20 })), { size: "large" }),
    (entries) => {
      const map = new BoundedMap(40, (weight) => weight);
      for (const [key, weight] of entries) map.set(key, weight);
      const kept = [...new Map(entries)]
        .map(([key, weight]) => [map.get(key), weight])
        .filter(([found]) => found !== undefined);
      for (const [found, weight] of kept) expect(found).toBe(weight);
      expect(kept.reduce((sum, [found]) => sum + found, 0)).toBeLessThanOrEqual(40);
    },
  ));

test("an entry in use outlasts any number of others", () => {
  const map = new BoundedMap(10);
  map.set("used", true);
  for (let key = 0; key < 100; key++) {
    map.set(key, true);
    expect(map.get("used")).toBe(true);
  }
  expect(map.get(0)).toBeUndefined();
});
