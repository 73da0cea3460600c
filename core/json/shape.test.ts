import { expect, test } from "vitest";
import { anyJson, boolean, dictionary, record, u64 } from "./shape.ts";

test("a 64-bit integer has one form", () => {
  expect([2n ** 53n - 1n, 2n ** 53n].map((value) => u64(value))).toEqual([2 ** 53 - 1, 2n ** 53n]);
});

test.each([
  [u64, 2n ** 64n, "expected exact integer"],
  [record({ a: anyJson }), {}, "missing value at /a"],
  [dictionary(boolean), [true], "expected object"],
  [dictionary(boolean), { "~/": 1 }, "expected boolean at /~0~1"],
])("refuses with the cause and the place (%#)", (shape, value, message) =>
  expect(() => shape(value)).toThrow(message),
);
