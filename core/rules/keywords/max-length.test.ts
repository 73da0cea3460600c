import { expect, test } from "vitest";
import { expectToSort, NOT_STRINGS } from "../../../e2e/support/rules.ts";
import { parseJson } from "../../json/parse.ts";
import { ruleTest } from "../try-rule.ts";

test("counts UTF-8 bytes", () => {
  expectToSort(
    ruleTest({ max_length: 4 }),
    ["", "abcd", "éé", "漢a", "😀"],
    ["abcde", "ééa", "漢漢", "😀a", "\ud800", ...NOT_STRINGS],
  );
  expectToSort(ruleTest({ max_length: 0 }), [""], ["a"]);
});

test("2.0 is read as it is signed", () => {
  expectToSort(ruleTest({ max_length: parseJson("2.0") }), ["ab"], ["abc"]);
});

test.each([-1, 1.5, "1", null, 2 ** 53])("%o is no length", (max_length) =>
  expect(() => ruleTest({ max_length })).toThrow("whole number"),
);
