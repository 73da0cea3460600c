import { expect, test } from "vitest";
import { asciiLowerCase, compareUtf8, exceedsBytes, quoteName, utf8Length } from "./text.ts";

test.each([0x7f, 0x80, 0x7ff, 0x800, 0xd7ff, 0xe000, 0xffff, 0x10000, 0x10ffff])(
  "code point %d is as long as in UTF-8",
  (code) => {
    const text = String.fromCodePoint(code);
    const bytes = Buffer.byteLength(text);
    expect(utf8Length(text)).toBe(bytes);
    expect([exceedsBytes(text, bytes), exceedsBytes(text, bytes - 1)]).toEqual([false, true]);
  },
);

test("text is ordered by its UTF-8 bytes", () => {
  const sorted = ["", "\0", "a", "a\0", "aa", "ab", "\ue000", "𐀀"];
  for (const [index, left] of sorted.entries()) {
    expect(sorted.map((right) => Math.sign(compareUtf8(left, right)))).toEqual(
      sorted.map((_, other) => Math.sign(index - other)),
    );
  }
});

test("only ASCII letters change case", () => {
  expect(asciiLowerCase("AB\u212aÉ")).toBe("ab\u212aÉ");
  expect(asciiLowerCase("\u212a")).toBe("\u212a");
});

test("a name in a message is cut after 64 characters", () => {
  const name = "a".repeat(64);
  expect([name, `${name}b`].map(quoteName)).toEqual([`"${name}"`, `"${name}…"`]);
});
