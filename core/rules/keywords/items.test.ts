import { test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("each item meets the rule", () => {
  expectToSort(
    ruleTest({ each: [1, 2] }),
    [[1], [2, 1, 2]],
    [[3], [3, 1], [1, 3], [[1]], [null], 1, "1", { 0: 1, length: 1 }],
  );
});

test("max_items bounds the length, alone or with each", () => {
  expectToSort(ruleTest({ max_items: 2 }), [["a"], [{}, []]], [[1, 2, 3], "ab", { length: 1 }]);
  expectToSort(ruleTest({ max_items: 2, each: 1 }), [[1, 1]], [[1, 1, 1], [2]]);
});

test("an empty array counts as absent, at any depth", () => {
  expectToSort(ruleTest({ each: {} }), [[[]], [null]], [[]]);
  expectToSort(ruleTest({ max_items: 0 }), [], [[], [1]]);
  expectToSort(ruleTest({ each: 1, optional: true }), [[], [1]], [[2], ""]);
  expectToSort(ruleTest({ each: { each: 1 }, optional: true }), [[], [[1]]], [[[]], [[1], []]]);
  expectToSort(ruleTest({ each: { each: 1, optional: true } }), [[[]], [null]], [[], null]);
});
