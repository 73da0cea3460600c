import { test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("members is an argument map", () => {
  expectToSort(
    ruleTest({ members: { a: 1, b: {} } }),
    [{ a: 1 }, { a: 1, b: [] }],
    [{}, { a: 2 }, { a: 1, c: 1 }, [1], "a", null],
  );
});

test("a member that JSON would leave out is missing", () => {
  const hidden = Object.defineProperty({}, "a", { value: 1 });
  expectToSort(ruleTest({ members: { a: 1 } }), [], [{ a: undefined }, hidden]);
});

test("an absent member does not make its optional object absent", () => {
  const holds = ruleTest({ members: { a: { each: 1 } }, optional: true });
  expectToSort(holds, [null, undefined, { a: [1] }], [{}, { a: [] }]);
});

test("keys is a rule for every name", () => {
  expectToSort(
    ruleTest({ keys: { like: "X-*" } }),
    [{}, { "X-A": 1, "X-B": {} }, { Host: undefined }],
    [{ Host: 1 }, { "X-A": 1, Host: null }, JSON.parse('{"__proto__":1}'), [], "X-A", 1, null],
  );
});

test("a name that counts as absent does not make its optional object absent", () => {
  expectToSort(ruleTest({ keys: { email: "*@a.test" }, optional: true }), [{}], [{ "": 1 }]);
});
