import { expect, test } from "vitest";
import { CONTROLS, expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

const holds = ruleTest({ email: ["*@corp.test", "*@*.corp.test", "Boss@home.test"] });

test("an address fits a pattern, in any ASCII case", () => {
  expectToSort(
    holds,
    ["a@corp.test", "A.b_c+d'e-1@CORP.test", "a@eu.corp.test", "boss@home.test", "BOSS@Home.test"],
    [
      "a@home.test",
      "boss+a@home.test",
      "boss@evil.test",
      "a@corp.test.evil.test",
      "a@xcorp.test",
      "corp.test",
      "@corp.test",
      "a@",
      null,
      7,
      {},
    ],
  );
});

test("a local part cannot route the mail on, or be an option", () => {
  const locals = [
    "a%evil.test",
    "evil.test!a",
    "a@evil.test",
    '"a"',
    "-a",
    "é",
    "a(b)",
    "a|b",
    "a b",
    "*",
  ];
  expectToSort((local) => holds(`${local}@corp.test`), ["a-"], locals);
});

test("an address literal fits nothing", () => {
  expectToSort(ruleTest({ email: "*@::1" }), [], ["a@::1", "a@[::1]"]);
});

test("all of several recipients fit", () => {
  expectToSort(
    holds,
    [
      "a@corp.test,b@corp.test",
      " a@corp.test ;  B <b@corp.test> ",
      ["a@corp.test", "b@corp.test, c@corp.test"],
    ],
    [
      "a@corp.test,b@evil.test",
      "b@evil.test;a@corp.test",
      "a@corp.test b@evil.test",
      "a@corp.test,",
      "a@corp.test,,b@corp.test",
      "a@corp.test,b",
      "<a@corp.test> b@evil.test",
      "<a@corp.test><b@corp.test>",
      "<b@evil.test,a@corp.test>",
      ["a@corp.test", "b@evil.test"],
      ["a@corp.test", ""],
      [["a@corp.test"]],
      [null],
    ],
  );
});

test("a name holds nothing that could be an address, a group or an encoded word", () => {
  const never = [...'@<>\\:"', "=?", ...CONTROLS].flatMap((sign) => [`a${sign}b`, `"a${sign}b"`]);
  const quotedOnly = [...",;()[]"].map((sign) => `a${sign}b`);
  expectToSort(
    (name) => holds(`${name} <a@corp.test>`),
    ["", "Zoë O'Neil Jr.", '""', '"a" ', ...quotedOnly.map((name) => `"${name}"`)],
    [...never, ...quotedOnly, '"a" b', "\ud800"],
  );
});

test("an empty string or array counts as absent", () => {
  expectToSort(holds, [], ["", []]);
  const optional = ruleTest({ email: "*@corp.test", optional: true });
  expectToSort(optional, ["", [], null, undefined], [" ", [""], "a@evil.test"]);
});

test.each([
  "corp.test",
  "a@b@corp.test",
  "a*@corp.test",
  "a@*.corp.test",
  "@corp.test",
  "*@",
  "*@a b",
])("%j is no pattern", (email) => expect(() => ruleTest({ email })).toThrow("at /value/email"));
