import { test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("one of the rules has to hold, whole", () => {
  expectToSort(
    ruleTest({ any_of: ["auto", { min: 1, max: 3 }, { like: "v*", max_length: 2 }] }),
    ["auto", 2, "v1"],
    ["v10", "x", 4, null, []],
  );
  expectToSort(ruleTest({ any_of: [] }), [], ["", null, []]);
});

test("the keywords beside it hold too", () => {
  const holds = ruleTest({ any_of: [{ like: "a*" }, { like: "b*" }], max_length: 2 });
  expectToSort(holds, ["a1", "b"], ["a12", "c"]);
});

test("only the rule's own optional lets the argument be left out", () => {
  expectToSort(ruleTest({ any_of: [{}] }), [1, null], [undefined]);
  expectToSort(ruleTest({ any_of: [{ is: 1, optional: true }] }), [1, null], [undefined, 2]);
});

test("an empty array is absent through it", () => {
  const any_of = ["a", { each: "a" }];
  expectToSort(ruleTest({ any_of }), ["a", ["a"]], [[]]);
  expectToSort(ruleTest({ any_of, optional: true }), [[], undefined], [["b"], "b", ""]);
});
