import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { assertWithinBudget } from "./inspector.ts";

test("the budget counts all of the files, gzipped", () => {
  const half = randomBytes(60_000).toString("base64");
  expect(() => assertWithinBudget({ half, padding: " ".repeat(100_000) })).not.toThrow();
  expect(() => assertWithinBudget({ half, other: half })).toThrow(/under 106000/);
});
