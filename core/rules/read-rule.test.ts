import { expect, test } from "vitest";
import { expectToSort, NOT_STRINGS } from "../../e2e/support/rules.ts";
import { ruleTest } from "./try-rule.ts";

test("every keyword of a rule holds", () => {
  const holds = ruleTest({ like: "a*", not_like: "ab", max_length: 2 });
  expectToSort(holds, ["a", "ac"], ["b", "ab", "acc", null, undefined]);
});

test("{} and a lone optional are anything", () => {
  for (const rule of [{}, { optional: true }])
    expectToSort(ruleTest(rule), [undefined, "", [], ...NOT_STRINGS], []);
});

test("optional passes null and absence, and no other empty value", () => {
  expectToSort(
    ruleTest({ under: "/w", optional: true }),
    [undefined, null, "/w"],
    ["", [], {}, 0, false, "/x"],
  );
});

test("a value that counts as absent passes an optional rule whatever else that says", () => {
  expectToSort(
    ruleTest({ email: "*@a.test", like: "b*", optional: true }),
    ["", "b@a.test"],
    ["c@a.test"],
  );
});

test.each([
  [{ undr: "/w" }, "/undr"],
  [{ constructor: 1 }, "/constructor"],
  [JSON.parse('{"__proto__":{}}'), "/__proto__"],
  [{ except: ".env" }, "/except"],
  [{ flags: "-a" }, "/flags"],
  [{ operands: {} }, "/operands"],
  [{ optional: false }, "/optional"],
  [{ like: 1 }, "/like"],
  [{ like: ["a", null] }, "/like/1"],
  [{ under: undefined }, "/under"],
  [{ under: "/w", except: null }, "/except"],
  [{ any_of: {} }, "/any_of"],
  [{ any_of: [1, { each: null }] }, "/any_of/1/each"],
  [{ max_items: "1" }, "/max_items"],
  [{ members: [] }, "/members"],
  [{ members: { "\ud800": {} } }, "/members"],
  [{ members: { a: { keys: { x: 1 } } } }, "/members/a/keys/x"],
])("%j is refused at %s", (rule, place) => {
  expect(() => ruleTest(rule)).toThrow(new RegExp(` at /value${place}$`));
});

test.each([
  ["each", (rule) => ({ each: rule })],
  ["keys", (rule) => ({ keys: rule })],
  ["members", (rule) => ({ members: { a: rule } })],
  ["any_of", (rule) => ({ any_of: [rule] })],
  ["operands", (rule) => ({ command: "a ...", operands: rule })],
])("rules nest 16 deep through %s, and no deeper", (_, around) => {
  const nested = (depth) => (depth === 1 ? {} : around(nested(depth - 1)));
  expect(() => ruleTest(nested(16))).not.toThrow();
  expect(() => ruleTest(nested(17))).toThrow("16");
});
