import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll, textOf } from "../../../e2e/support/random.ts";
import { withMember } from "./with-member.ts";

const set = (json) => withMember(json, ["p", "m", "t"], "new");

test("keeps the spelling of all else", () => {
  expect(set("{}")).toBe('{"p":{"m":{"t":"new"}}}');
  expect(set(' {"id":1.50 } ')).toBe(' {"id":1.50 ,"p":{"m":{"t":"new"}}} ');
  expect(set('{"p" : { } }')).toBe('{"p" : {"m":{"t":"new"}} }');
  expect(set('{"p":{"m":null,"n":1e400}}')).toBe('{"p":{"m":{"t":"new"},"n":1e400}}');
  expect(set('{"p":{"m":{"t":{"a":[1,"]"]},"u":1}}}')).toBe('{"p":{"m":{"t":"new","u":1}}}');
  expect(set('{"\\u0070":{"m":{"\\u0074":"old"}}}')).toBe('{"\\u0070":{"m":{"\\u0074":"new"}}}');
  expect(set('{"p":{"a":{"m":{"t":"mine"}}}}')).toBe(
    '{"p":{"a":{"m":{"t":"mine"}},"m":{"t":"new"}}}',
  );
});

test("changes that member and no other, whatever the strings hold", async () => {
  const text = textOf(["p", "m", "t", '"', "\\", "{", "}", "[", "]", ",", ":", " "], 4);
  const name = fc.oneof(fc.constantFrom("p", "m", "t"), text);
  const { object } = fc.letrec((tie) => ({
    object: fc.dictionary(name, tie("value"), { maxKeys: 4 }),
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(text, fc.integer(), fc.constant(null)),
      { weight: 3, arbitrary: tie("object") },
      fc.array(tie("value"), { maxLength: 2 }),
    ),
  }));
  const asObject = (value) => (typeof value === "object" && !Array.isArray(value) ? value : {});
  let replaced = 0;
  const agrees = (given, indent) => {
    const p = asObject(given.p);
    const m = asObject(p?.m);
    if (m?.t !== undefined) replaced++;
    const expected = { ...given, p: { ...p, m: { ...m, t: "new" } } };
    expect(JSON.parse(set(JSON.stringify(given, null, indent)))).toEqual(expected);
  };
  await forAll(object, fc.constantFrom("", "\t", "\r "), agrees, 3000);
  expect(replaced).toBeGreaterThan(0);
});
