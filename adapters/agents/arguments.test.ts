import { expect, test } from "vitest";
import { argumentsOf, readsAs } from "./arguments.ts";

class Fields {
  path = "/a";
}
class Private {
  #path = "/a";
  get path() {
    return this.#path;
  }
}
class Named {
  toString() {
    return "/a";
  }
}

test.each([
  [new Date(0), "1970-01-01T00:00:00.000Z"],
  [new URL("https://a.example"), "https://a.example/"],
  [2n ** 64n - 1n, 2n ** 64n - 1n],
  [2n ** 64n, "18446744073709551616"],
  [[undefined], [null]],
  [{ a: undefined }, {}],
  [new Set([1]), [1]],
  [new Map([["a", 1]]), { a: 1 }],
  [new Map([[1, 2]]), [[1, 2]]],
  [Buffer.from("abc"), "YWJj"],
  [/a/g, "/a/g"],
  [new Fields(), { path: "/a" }],
  [new Private(), { path: "/a" }],
  [new Named(), "/a"],
])("the rules read %o as %o", (value, json) => {
  expect(argumentsOf({ value }, 9)).toStrictEqual({ value: json });
  expect(readsAs({ value }, { value: json }, 9)).toBe(true);
});

test("a lone value gets a name, and __proto__ stays a member", () => {
  expect([argumentsOf("a", 9), argumentsOf(undefined, 9)]).toEqual([{ input: "a" }, {}]);
  const text = '{"__proto__":{"a":1}}';
  expect(JSON.stringify(argumentsOf(JSON.parse(text), 9))).toBe(text);
});

test("what cannot be read is refused, with its place", () => {
  expect(() => argumentsOf({ a: [new (class {})()] }, 9)).toThrow(/shows nothing.*a\/0/);
  expect(() => argumentsOf({ a: [[]] }, 2)).toThrow(/deeper than 2/);
});

test.each([
  [{ a: 1 }, { a: 2 }],
  [{ a: 1 }, { a: 1, b: 1 }],
  [{ a: [1] }, { a: [1, 1] }],
  [{ a: [] }, { a: {} }],
  [{ a: null }, { a: {} }],
  [{ a: new Set([1]) }, { a: {} }],
  [{ a: Array(1) }, { a: [1] }],
])("%j is not %j", (left, right) => {
  const reads = (input, other) => readsAs(input, argumentsOf(other, 9), 9);
  expect([reads(left, right), reads(right, left), reads(left, left)]).toEqual([false, false, true]);
});
