import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { parseJson } from "../../json/parse.ts";
import { ruleTest } from "../try-rule.ts";

test("both ends are included", () => {
  expectToSort(ruleTest({ min: -2, max: 2.5 }), [-2, 0, 2.5, 2n], [-2.000001, 2.500001, 3n]);
});

test("a max that is not negative has a min of 0", () => {
  expectToSort(ruleTest({ max: 10 }), [0, -0, "-0", "-0.0", 10], [-1, -5e-324, "-0.1", 11]);
  expectToSort(ruleTest({ max: 0 }), [0], [-1, 1]);
  expectToSort(ruleTest({ max: -1 }), [-1, -1e300], [0, -0.5]);
  expectToSort(ruleTest({ min: -5 }), [-5, 1e300], [-6]);
});

test("a string counts only if it is plain decimal", () => {
  expectToSort(
    ruleTest({ min: -5000, max: 5000 }),
    ["10", "-2.5", "0", "0.50", "5000.000", "4321.125"],
    [
      "010",
      "00",
      "1e3",
      "+1",
      "",
      " 1",
      "1 ",
      "1\n",
      "1.",
      ".5",
      "-",
      "0x1",
      "1_0",
      "1,0",
      "١",
      "5001",
    ],
  );
});

test("nothing else is a number", () => {
  const others = [null, true, [1], {}, Number.NaN, Number.POSITIVE_INFINITY, 2n ** 64n, undefined];
  expectToSort(ruleTest({ min: 0 }), [parseJson("1.0")], others);
});

test.each([{ min: "1" }, { max: null }, { max: [1] }, { min: Number.NaN }])(
  "%o is no rule",
  (rule) => expect(() => ruleTest(rule)).toThrow("expected number"),
);
