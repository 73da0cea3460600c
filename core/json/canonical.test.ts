import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll } from "../../e2e/support/random.ts";
import { canonical } from "../../e2e/support/tokens.ts";
import { canonicalize, canonicalizeStrict, stringifyJson } from "./canonical.ts";
import { parseJson } from "./parse.ts";
import { InputError, LimitError } from "./value.ts";

test.each([
  ['{"2":0,"10":0,"\ue000":0,"𐀀":0}', '{"10":0,"2":0,"𐀀":0,"\ue000":0}'],
  [
    "[1.0,-0,1e21,1e-7,9007199254740993,9007199254740993.0]",
    "[1,0,1e+21,1e-7,9007199254740993,9007199254740992]",
  ],
  ["-9223372036854775808", "-9223372036854775808"],
  ["18446744073709551616", "18446744073709552000"],
  ['"\\u001F\\u007f\\u2028\\/\\b"', '"\\u001f\u007f\u2028/\\b"'],
  ['{"__proto__":[]}', '{"__proto__":[]}'],
])("writes %s", (text, written) => expect(canonicalize(parseJson(text))).toBe(written));

test("agrees with an independent writer", () =>
  forAll(fc.jsonValue({ stringUnit: "binary" }), (value) =>
    expect(canonicalize(value)).toBe(canonical(value)),
  ));

test.each([
  [Number.NaN],
  [new Date(0)],
  [new Map()],
  [[undefined]],
  [() => 1],
  ["\ud800"],
  [{ "\ud800": 1 }],
  [2n ** 64n],
  [-(2n ** 63n) - 1n],
])("refuses %s", (value) => expect(() => canonicalize(value)).toThrow(InputError));

test("stops at a cycle, and at the length given", () => {
  const cycle = [];
  cycle.push(cycle);
  expect(() => canonicalize(cycle)).toThrow(LimitError);
  const vast = Array.from({ length: 100 }).reduce((inner) => [inner, inner], 0);
  expect(() => canonicalize(vast, 1000)).toThrow(LimitError);
});

test("writes 127 levels of objects and the length given, and no more", () => {
  const nested = (levels) => Array.from({ length: levels }).reduce((a) => ({ a }), 0);
  expect(canonicalize(nested(127))).toBe(JSON.stringify(nested(127)));
  expect(() => canonicalize(nested(128))).toThrow("nested more than 127 levels deep");
  expect(canonicalize({ a: [1] }, 9)).toBe('{"a":[1]}');
  expect(() => canonicalize({ a: [1] }, 8)).toThrow(LimitError);
});

test("strict text mode refuses numbers that readers take differently", () => {
  expect(canonicalizeStrict('{"b":0.10,"a":[9007199254740991,15e-1,0]}')).toBe(
    '{"a":[9007199254740991,1.5,0],"b":0.1}',
  );
  for (const text of [
    "9007199254740992",
    "1.0",
    "1e2",
    "-0",
    "1e21",
    "0.10000000000000001",
    "3e-324",
    "0.99999999999999985",
    '{"a":1,"a":1}',
  ]) {
    expect(() => canonicalizeStrict(text), text).toThrow(InputError);
  }
});

test("stringifyJson writes what parseJson reads back the same", () => {
  const text = '{"b":[1,1.0,-0.0,1e+21,0.5,18446744073709551615,100000000000000000000.0],"a":null}';
  expect(stringifyJson(parseJson(text))).toBe(text);
});
