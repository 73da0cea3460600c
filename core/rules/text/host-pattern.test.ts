import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("a name ignores ASCII case and one trailing dot", () => {
  for (const host of ["kit.test", "KIT.test."])
    expectToSort(
      ruleTest({ host }),
      ["kit.test", "Kit.TEST."],
      ["kit.test..", ".kit.test", "a.kit.test", "kitxtest", "\u212ait.test", "kit。test", "."],
    );
  expectToSort(
    ruleTest({ host: ["bücher.test", "db_1", "1a.0x1g"] }),
    ["Bücher.test", "db_1", "1a.0x1g"],
    ["BÜCHER.test"],
  );
});

test("*. is one or more plain labels", () => {
  expectToSort(
    ruleTest({ host: ["*.example.com", "*.edu"] }),
    ["a.example.com", "A_1.b-c.dd.example.com.", "mit.edu"],
    [
      "example.com",
      ".example.com",
      "aexample.com",
      "a..example.com",
      "a.example.com.evil.test",
      "edu",
      "a.example.org",
      ...["evil.test/", "evil.test#", "a@b", "a b", "é", "%2e", "*", "-oProxyCommand"].map(
        (label) => `${label}.example.com`,
      ),
    ],
  );
});

test("the labels after *. need not be plain", () => {
  expectToSort(ruleTest({ host: "*.bücher.test" }), ["a.bücher.test"], ["ü.bücher.test"]);
});

test("* is any public name", () => {
  const endings = ["localhost", "local", "localdomain", "internal", "lan", "home", "corp", "arpa"];
  expectToSort(
    ruleTest({ host: "*" }),
    ["a.com", "1.b.museum.", "a.xn--p1ai", "local.lan.com", "a.land", "a.plan"],
    [
      "localhost",
      "intranet",
      "a.b1",
      "a.b-c",
      "a.com.1",
      "a.xn--",
      "192.0.2.1",
      "0x7f.0x1",
      "::1",
      "é.com",
      "-a.com",
      "a.LOCAL.",
      "a.com/b.com",
      ...endings.map((ending) => `a.${ending}`),
    ],
  );
});

test("a name is no longer than DNS allows", () => {
  const named = (length) => `${"a".repeat(length - 4)}.com`;
  expectToSort(ruleTest({ host: ["*", named(254)] }), [named(254)], [named(255)]);
  expect(() => ruleTest({ host: named(255) })).toThrow("at /value/host");
});

test.each([
  "",
  ".",
  "a..test",
  "a*.test",
  "*a.test",
  "a.*",
  "*.*.test",
  "**",
  "a.test:80",
  "a.test/8",
  "https://a.test",
  "a b",
  "a\u2003b",
  "1.2.3",
  "01.2.3.4",
  "*.0.2.1",
  "a.0x7f",
  "a.12",
  "192.0.2.0/33",
  "192.0.2.0/08",
  "192.0.2.0/8x",
  "::/129",
  "::ffff:192.0.2.1",
])("%j is no pattern", (host) => expect(() => ruleTest({ host })).toThrow("at /value/host"));
