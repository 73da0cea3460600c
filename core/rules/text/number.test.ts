import { test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("digits past a double's precision count", () => {
  const past = `${"0".repeat(400)}1`;
  expectToSort(
    ruleTest({ max: 5000 }),
    ["4999.99999999999999999999", "5000.000000000"],
    [`5000.${past}`, `-0.${past}`, `1${past}`],
  );
  expectToSort(
    ruleTest({ min: -10, max: -1 }),
    [`-1.${past}`, "-9.99999999999999999999"],
    [`-10.${past}`, "-0.99999999999999999999"],
  );
  expectToSort(ruleTest({ min: -1, max: 0 }), [`-0.${past}`], [`0.${past}`]);
});

test("64-bit integers are exact", () => {
  const max = 2n ** 63n + 1n;
  expectToSort(ruleTest({ min: max, max }), [max, `${max}`], [max + 1n, max - 1n, `${max}.5`]);
  expectToSort(ruleTest({ max: 2 ** 53 }), [2n ** 53n], [2n ** 53n + 1n]);
});

test("a double stands for the decimal that JSON writes", () => {
  const only = (number) => ruleTest({ min: number, max: number });
  expectToSort(only(0.1), [0.1, "0.1", "0.100"], ["0.1000000000000000055"]);
  expectToSort(
    only(-1.25e-7),
    ["-0.000000125"],
    ["-0.000000125000000000000000001", "-0.000000124999999999999999999"],
  );
  expectToSort(only(1e-10), ["0.0000000001"], ["0.00000000010000000000000000001"]);
  expectToSort(only(1.25e22), [1.25e22, `125${"0".repeat(20)}`], [`125${"0".repeat(19)}1`]);
  expectToSort(only(1e21), [`1${"0".repeat(21)}`], ["9".repeat(21)]);
});
