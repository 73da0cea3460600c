import { expect, test } from "vitest";
import { CORPUS } from "../support/corpus.ts";
import { testSameBytes } from "../support/same-bytes.ts";

test("the corpus has at least 300 cases", () => {
  expect(CORPUS.flatMap(({ cases }) => cases).length).toBeGreaterThanOrEqual(300);
});

testSameBytes(CORPUS);
