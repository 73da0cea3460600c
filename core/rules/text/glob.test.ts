import { test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("the text on either side of a star does not overlap", () => {
  expectToSort(ruleTest({ like: "ab*ba" }), ["abba", "abxba"], ["aba", "abbax"]);
  expectToSort(ruleTest({ like: "*ab*ab*" }), ["abab", "xabxabx"], ["ab", "aba"]);
});

test("** grows when a later * cannot reach", () => {
  expectToSort(ruleTest({ like: "**/a*b*c" }), ["x/a/ab/abc", "//abc"], ["x/a/bc", "x/ab/c"]);
  expectToSort(ruleTest({ like: "**aa*b" }), ["aa/aaab"], ["aa/ab"]);
  expectToSort(ruleTest({ like: "*a**b*c" }), ["a/b/bc"], ["/a/bc", "a/b/c"]);
  expectToSort(ruleTest({ like: "a***b" }), ["a/b"], ["a/c"]);
});

test("a long literal fits whole", () => {
  const start = "a".repeat(20);
  expectToSort(
    ruleTest({ like: `*${start}b*` }),
    [`${start}b`, `${start}c${start}ab`],
    [`${start}c`],
  );
});
