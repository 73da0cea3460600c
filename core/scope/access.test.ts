import { expect, onTestFinished, test, vi } from "vitest";
import { coversAccess } from "./access.ts";

/** One token for each pattern, root first. */
const chainOf = (...patterns) =>
  patterns.reduce((parent, uri_pattern) => {
    const resource_grants = [{ uri_pattern, operations: ["read", "delegate"] }];
    return { scope: { resource_grants }, parent };
  }, undefined);
const reads = (token, name) => coversAccess(token, { operation: "read", name });

test("a name that climbs has to be written out in every token", () => {
  const name = "a/../b";
  expect(reads(chainOf(name, name), name)).toBe(true);
  expect(reads(chainOf(name, "a/*"), name)).toBe(false);
  expect(reads(chainOf("a/*", name), name)).toBe(false);
});

test("a name is decoded no more often for a chain than for one token", () => {
  const decode = vi.spyOn(globalThis, "decodeURIComponent");
  onTestFinished(() => decode.mockRestore());
  expect(reads(chainOf("*"), "%41")).toBe(true);
  const forOne = decode.mock.calls.length;
  expect(forOne).toBeGreaterThan(0);
  expect(reads(chainOf("*", "*", "*"), "%41")).toBe(true);
  expect(decode).toHaveBeenCalledTimes(2 * forOne);
});
