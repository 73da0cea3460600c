import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll, textOf } from "../../e2e/support/random.ts";
import { parseJson } from "./parse.ts";
import { InputError, LimitError, WholeDouble } from "./value.ts";

test.each([
  ["9007199254740991", 9007199254740991],
  ["9007199254740993", 9007199254740993n],
  ["18446744073709551615", 2n ** 64n - 1n],
  ["-9223372036854775808", -(2n ** 63n)],
  ["18446744073709551616", new WholeDouble(2 ** 64)],
  ["-9223372036854775809", new WholeDouble(-(2 ** 63))],
  ["1.0", new WholeDouble(1)],
  ["1e2", new WholeDouble(100)],
  ["-0", new WholeDouble(-0)],
  ["0.5", 0.5],
  [" \t\r\n[true,false,null]", [true, false, null]],
  ['"\\ud83d\\ude00\\/\\\\"', "😀/\\"],
])("reads %s exactly", (text, value) => expect(parseJson(text)).toStrictEqual(value));

test.each([
  ['{"a":1,\n "\\u0061":2}', 'duplicate key "a" at line 2, column 2'],
  ['{"__proto__":1,"__proto__":2}', 'duplicate key "__proto__"'],
  ['"\\ud800"', "lone surrogate"],
  ['"\ud800"', "lone surrogate"],
  ['"a\tb"', "control character"],
  ['"\\x"', "bad escape"],
  ["1e400", "number out of range"],
  ["\ufeff1", "expected a value at line 1, column 1"],
  ["01", "unexpected text after the value"],
  ["trux", "expected a value"],
  ['{"a":1]', 'expected "," or "}"'],
  ["[1}", 'expected "," or "]"'],
  ["[1,,2]", "expected a value"],
  ["{'a':1}", "expected a key in double quotes"],
  ['{"a" 1}', 'expected ":"'],
  ["[1", "the text ends"],
  ['"a', "unterminated string"],
])("refuses %j", (text, cause) => expect(() => parseJson(text)).toThrow(cause));

test("reads 127 levels and refuses 128", () => {
  const nested = (levels) => `${"[".repeat(levels - 1)}{}${"]".repeat(levels - 1)}`;
  expect(parseJson(nested(127))).toEqual(JSON.parse(nested(127)));
  expect(() => parseJson(nested(128))).toThrow(LimitError);
});

test("refuses more than 2^20 arrays and objects, where one with an index for a key counts four", () => {
  const within = `[${'{"0":0},{"9":0,"1":0},'.repeat(2 ** 17 - 1)}{"/":0},{":":0},[[[[[]]]]]]`;
  expect(parseJson(within)).toHaveLength(2 ** 18 + 1);
  expect(() => parseJson(`[${within}]`)).toThrow("too many arrays and objects");
});

test("takes __proto__ for an ordinary key", () => {
  const value = parseJson('{"__proto__":{"admin":true}}');
  expect(Object.keys(value)).toEqual(["__proto__"]);
  expect(value.admin).toBeUndefined();
});

test("keeps a named top-level object as its text", () => {
  const kept = '{ "a": "}\\\\", "b": {"c": "\\"{"} }';
  expect(parseJson(`{"kept":${kept},"other":{"kept":{}}}`, { keepAsText: ["kept"] })).toEqual({
    kept,
    other: { kept: {} },
  });
  expect(parseJson('{"kept":[1]}', { keepAsText: ["kept"] })).toEqual({ kept: [1] });
  expect(() => parseJson('{"kept":{"a":{}', { keepAsText: ["kept"] })).toThrow(
    "unterminated object",
  );
});

test("reads whatever JSON.stringify writes", () =>
  forAll(fc.jsonValue({ stringUnit: "binary" }), (value) => {
    expect(JSON.stringify(parseJson(JSON.stringify(value, null, 1)), exactAsDouble)).toBe(
      JSON.stringify(value),
    );
  }));

test("accepts only what JSON.parse accepts, and reads it the same", () =>
  forAll(
    textOf([...'{}[]:,"\\-+.eE01 \n\u00a0u/', '"a"', '"b":', "true", "null", "\\u0041"], 7),
    (text) => {
      const theirs = attempt(() => JSON.stringify(JSON.parse(text)));
      const ours = attempt(() => JSON.stringify(parseJson(text), exactAsDouble));
      if (typeof ours === "string") expect(ours).toBe(theirs);
      else if (typeof theirs === "string")
        expect(ours.message).toMatch(/duplicate|range|surrogate/);
      else expect(ours).toBeInstanceOf(InputError);
    },
    20_000,
  ));

const exactAsDouble = (_, value) => (typeof value === "bigint" ? Number(value) : value);

function attempt(run) {
  try {
    return run();
  } catch (error) {
    return error;
  }
}

test("a whole double compares as its number", () => expect(parseJson("1000.0") > 100).toBe(true));

test.each([
  ['{"a":1,\n}', "JSON allows no trailing comma, and there is one at line 1, column 7"],
  ["[1, ]", "JSON allows no trailing comma, and there is one at line 1, column 3"],
  ['// keys\n{"a":1}', "JSON allows no comment, and one starts at line 1, column 1"],
  ['{\n  /* b */ "a":1}', "JSON allows no comment, and one starts at line 2, column 3"],
  ['{"a":1 # b\n}', "JSON allows no comment, and one starts at line 1, column 8"],
  ["[1] // b", "JSON allows no comment, and one starts at line 1, column 5"],
])("names the comment or the comma in %j", (text, message) =>
  expect(() => parseJson(text)).toThrow(message),
);

test("spends a memory budget, more of it on keys in new orders, and stops when it is gone", () => {
  const spent = (text) => {
    const memory = { bytes: 1e6 };
    parseJson(text, { memory });
    return 1e6 - memory.bytes;
  };
  const objects = (keyOf) => `[${Array.from({ length: 100 }, (_, n) => `{"${keyOf(n)}":0}`)}]`;
  expect(spent(objects((n) => `k${n}`))).toBeGreaterThan(2 * spent(objects(() => "k")));
  const bytes = spent("[[],1.5]");
  expect(parseJson("[[],1.5]", { memory: { bytes } })).toEqual([[], 1.5]);
  expect(() => parseJson("[[],1.5]", { memory: { bytes: bytes - 1 } })).toThrow("fit in memory");
});

test.each([
  ['{\n  "a" 1}', { fault: 'expected ":"', line: 2, column: 7 }],
  ['{"a"', { fault: 'expected ":"', line: undefined, column: undefined }],
])("the error for %j has its cause and its place as fields", (text, fields) => {
  expect(() => parseJson(text)).toThrow(expect.objectContaining({ name: "InputError", ...fields }));
});
