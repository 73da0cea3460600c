import { expect, test } from "vitest";
import { call, delegable, mintHeld, mintOwn } from "../../e2e/support/tokens.ts";
import { InputError, LimitError } from "../json/value.ts";
import { matchScope } from "../scope/match.ts";
import { readToken } from "../token/read.ts";
import { partsOf } from "./size.ts";

test.each([
  [{ a: {}, b: "x y", c: [1, 2, 3] }, 3],
  [{ a: { is: [1, 2, 3] } }, 2],
  [{ a: { any_of: [1, [1, 2], { each: {} }] } }, 5],
  [{ a: { like: ["", "ab**cd"] } }, 6],
  [{ a: { under: "C:\\ab/cd" } }, 5],
  [{ a: { command: "git log ..." } }, 5],
])("%j has %i parts", (map, parts) => expect(partsOf(map)).toBe(parts));

test("the rules of a chain have 32,768 parts in all", () => {
  const grantOf = (parts) =>
    delegable([], { arguments: { a: { any_of: Array(parts - 2).fill(1) } } });
  const chain = (last) => mintHeld(mintOwn([grantOf(16_384), grantOf(8192)]), [grantOf(last)]);
  expect(() => readToken(chain(8192))).not.toThrow();
  expect(() => readToken(chain(8193))).toThrow(LimitError);
  expect(() => matchScope({ grants: [grantOf(32_769)] }, call())).toThrow(LimitError);
});

test("a rule that holds itself is refused", () => {
  const rule = { any_of: [] };
  rule.any_of.push(rule);
  const grants = [delegable([], { arguments: { a: rule } })];
  expect(() => matchScope({ grants }, call())).toThrow(InputError);
});
