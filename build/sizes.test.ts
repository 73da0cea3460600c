import { expect, test } from "vitest";
import { assertSizes, BUDGETS } from "./sizes.ts";

test.each(BUDGETS)("a budget that $name exceeds fails the build", (budget) =>
  expect(assertSizes([{ ...budget, bytes: 1000 }])).rejects.toThrow("may be 1000"),
);
