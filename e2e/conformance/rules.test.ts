import { expect, test } from "vitest";
import { testSameBytes } from "../support/same-bytes.ts";
import RULES from "./rule-vectors.ts";

test("the file has its vectors", () => {
  expect(RULES.cases.length).toBeGreaterThanOrEqual(383);
});

testSameBytes([RULES]);
