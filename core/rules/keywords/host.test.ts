import { test } from "vitest";
import { expectToSort, NOT_STRINGS } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("takes a bare host", () => {
  expectToSort(
    ruleTest({ host: ["db.test", "::1"] }),
    ["db.test", "::1", "[::1]"],
    [
      "db.test:5432",
      "[::1]:80",
      "https://db.test",
      "db.test/",
      "u@db.test",
      " db.test",
      "",
      ...NOT_STRINGS,
    ],
  );
  expectToSort(ruleTest({ host: [] }), [], ["db.test"]);
});
