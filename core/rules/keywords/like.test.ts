import { expect, test } from "vitest";
import { CONTROLS, expectToSort, NOT_STRINGS } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("the whole string fits, with case", () => {
  expectToSort(
    ruleTest({ like: ["fix-*", "main"] }),
    ["fix-", "fix-12", "main"],
    ["Fix-1", "a-fix-1", "fix", "main2", "main\n", "\ud800", "fix-\ud800", ...NOT_STRINGS],
  );
  expectToSort(ruleTest({ like: [] }), [], ["", "a"]);
});

test("* stops at a separator or a control, and ** only at U+0000", () => {
  const stopped = ["/", "\\", ...CONTROLS].map((stop) => `a${stop}b`);
  expectToSort(ruleTest({ like: "*" }), ["", "a b", "~\xa0é😀"], [...stopped, "/a"]);
  expectToSort(
    ruleTest({ like: "**" }),
    stopped.filter((text) => text !== "a\0b"),
    ["a\0b"],
  );
});

test("a backslash makes the next character literal", () => {
  expectToSort(ruleTest({ like: String.raw`a\*\\\b` }), ["a*\\b"], ["ax\\b", "a\\*\\b"]);
  expectToSort(ruleTest({ like: "a\\\nb" }), ["a\nb"], ["ab"]);
  expectToSort(ruleTest({ like: "a?[b].+" }), ["a?[b].+"], ["axb.", "ab"]);
  for (const keyword of ["like", "not_like"])
    expect(() => ruleTest({ [keyword]: "a\\" })).toThrow(`at /value/${keyword}`);
});

test("a string that climbs fits no pattern with a star", () => {
  expectToSort(ruleTest({ like: "**" }), ["..data", "main..HEAD"], ["..", "a/../b", "%2e%2e"]);
  expectToSort(ruleTest({ like: "../*" }), [], ["../a"]);
  expectToSort(ruleTest({ like: "../a" }), ["../a"], []);
});

test("a string that starts with - fits only a pattern that does", () => {
  expectToSort(ruleTest({ like: ["*", "**", "*-f"] }), ["a-f", "a-"], ["-f", "-"]);
  expectToSort(ruleTest({ like: "--depth=*" }), ["--depth=1"], ["--exec=1"]);
});

test("not_like folds and trims the string, and folds the patterns", () => {
  expectToSort(
    ruleTest({ not_like: ["MAIN", "straße"] }),
    ["main2", "", "ma in", "-x", ".."],
    [
      "main",
      " Main\n",
      "ｍａｉｎ",
      "ma\u200bin",
      "\u200b main",
      "STRASSE",
      "\ud800",
      ...NOT_STRINGS,
    ],
  );
});

test("in not_like, every star is any run", () => {
  expectToSort(
    ruleTest({ not_like: "*drop*table*" }),
    ["table drop"],
    ["a/DROP\n\\TABLE/b", "-drop\0table", "../droptable"],
  );
});

test("in not_like, only a plain star is one", () => {
  expectToSort(ruleTest({ not_like: ["a＊", "b\\*"] }), ["ab", "bb"], ["a*", "b*"]);
});

test("not_like sees past the controls that a tool may trim, and refuses U+0000", () => {
  expectToSort(
    ruleTest({ not_like: "main" }),
    ["ma\x1fin", "dev\n"],
    ["main\x1f", "\x1cmain", "main\0x"],
  );
});
