import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { parseJson } from "../../json/parse.ts";
import { ruleTest } from "../try-rule.ts";

test("a bare value is equalled exactly, with no conversion", () => {
  expectToSort(ruleTest("main"), ["main"], ["Main", "main ", "mai", "ｍain", ["main"], null]);
  expectToSort(ruleTest(1), [1], ["1", true, [1], 2, 1.5, Number.NaN]);
  expectToSort(ruleTest(false), [false], [true, 0, "", "false", null]);
  expectToSort(ruleTest("a*"), ["a*"], ["ab"]);
});

test("a list is any one of its values, and an empty one is none", () => {
  expectToSort(ruleTest(["a", 2, true]), ["a", 2, true], ["b", "2", ["a", 2, true], null]);
  expectToSort(ruleTest([]), [], ["", [], null]);
});

test("is takes null too, which is not the same as absent", () => {
  expectToSort(ruleTest({ is: [null, "a"] }), [null, "a"], [undefined, "null", 0, "", []]);
  expectToSort(ruleTest({ is: "a" }), ["a"], [null, "b"]);
});

test("numbers are equal by value, however they are written", () => {
  expectToSort(
    ruleTest(100),
    ["100.0", "1e2"].map((text) => parseJson(text)),
    [100.5],
  );
  expectToSort(ruleTest(parseJson("5.0")), [5, 5n], ["5"]);
  expectToSort(ruleTest(0), [0, -0, parseJson("-0")], [5e-324]);
  expectToSort(ruleTest(10n ** 19n), [1e19, parseJson("1e19")], [10n ** 19n + 1n]);
  expectToSort(ruleTest(2n ** 53n + 1n), [2n ** 53n + 1n], [2 ** 53, 2n ** 53n]);
  expectToSort(ruleTest(2 ** 53 - 1), [2n ** 53n - 1n], [2n ** 53n]);
});

test.each([
  [null],
  [[null]],
  [[[]]],
  [[{}]],
  [{ is: {} }],
  [{ is: [[1]] }],
  ["\ud800"],
  [2n ** 64n],
])("%o is no rule", (rule) => expect(() => ruleTest(rule)).toThrow("expected string"));
