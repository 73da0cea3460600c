import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("a POSIX folder takes one leading slash, no backslash, and its own case", () => {
  expectToSort(
    ruleTest({ under: "/w" }),
    ["/w/a:b", "/w/NUL", "/w/a."],
    ["//w", "w", "./w", "/W", "/w/a\\b", "\\w", " /w", "C:/w"],
  );
  expectToSort(ruleTest({ under: "/" }), ["/", "/etc"], ["//server/share", "etc"]);
  expectToSort(ruleTest({ under: "/~a/./b//c:" }), ["/~a/b/c:/d"], ["/~a/b"]);
});

test("a segment is the folder's in NFC or NFD, and no other equivalent", () => {
  for (const under of ["/\xc5", "/A\u030a"])
    expectToSort(ruleTest({ under }), ["/\xc5/a", "/A\u030a/a"], ["/\u212b/a", "/A/a", "/\xe5/a"]);
  expectToSort(ruleTest({ under: ["/K", "/\ufb01"] }), ["/\ufb01"], ["/\u212a", "/Ｋ", "/fi"]);
});

test("a drive takes either separator, and ignores ASCII case", () => {
  for (const under of ["C:\\Work\\É", "c:/work/É/"])
    expectToSort(
      ruleTest({ under }),
      ["C:\\Work\\É", "c:/WORK\\É/a.txt", "C:\\\\work\\.\\É\\."],
      [
        "D:\\Work\\É",
        "C:Work\\É",
        "\\Work\\É",
        "Work\\É",
        "C:\\Work\\é",
        "C:\\Wor\u212a\\É",
        "\\\\?\\C:\\Work\\É",
        "C:\\Work\\É\\..\\a",
      ],
    );
});

test.each(["C:\\w", "\\\\server\\share", ".\\", "docs\\api"])(
  "under %s, a name is one that Windows opens as written",
  (under) => {
    const holds = ruleTest({ under });
    const devices = [
      "NUL",
      "con.txt",
      "COM1",
      "lpt9.a.b",
      "aux  .c",
      "PRN",
      "com²",
      "CONIN$",
      "conout$",
    ];
    const odd = [...devices, "a:b", "a.", "a ", "a. "];
    for (const end of ["", "\\b"])
      expectToSort(
        (name) => holds(`${under}\\${name}${end}`),
        ["console", "a.con", "com", "com10", ".a", "a b", "."],
        odd,
      );
  },
);

test("a device is refused as the first name too", () => {
  expectToSort(ruleTest({ under: ["C:\\", ".\\"] }), ["C:\\a", "a"], ["C:\\nul", "nul"]);
});

test("a share starts with its server", () => {
  for (const under of ["\\\\nas\\share", "//nas/share"])
    expectToSort(
      ruleTest({ under }),
      ["\\\\NAS\\Share\\a", "//nas/share", "//nas//share"],
      [
        "\\nas\\share",
        "/nas/share",
        "///nas/share",
        "\\\\.\\nas\\share",
        "\\\\nas\\.\\share",
        "\\\\nas\\share2",
        "\\\\nas",
      ],
    );
});

test("a relative path starts with nothing that a tool could read otherwise", () => {
  expectToSort(
    ruleTest({ under: "." }),
    [
      ".",
      "a",
      "7",
      "é/b",
      ".a",
      "_a",
      "[id]/a",
      "(a)",
      "+a",
      "./-rf",
      "./~",
      "./a:b",
      "a/b:c",
      "a b",
      "é/b:c",
    ],
    [
      "/a",
      "~",
      "~/a",
      "$HOME",
      "@/etc",
      "-rf",
      "-a/b",
      "file:a",
      "C:/a",
      "ab:c/d",
      '"/a"',
      "'a'",
      " a",
      "%2fa",
      "a\\b",
      "a%3ab",
      "a%253ab",
      "a：b",
      "\u3164/etc",
      "\u3164-rf",
      "",
    ],
  );
  expectToSort(
    ruleTest({ under: "docs" }),
    ["docs", "./docs/a"],
    ["Docs", "docs2", "/docs", ".", "a/docs"],
  );
});

test("a backslash makes a relative folder Windows'", () => {
  expectToSort(
    ruleTest({ under: ".\\docs" }),
    ["docs\\a", ".\\DOCS/a"],
    ["\\docs", "C:docs", "C:\\docs", "docs2"],
  );
  expectToSort(ruleTest({ under: ".\\" }), ["a\\b"], ["\\a", "\\\\a\\b", "~\\a", "-a"]);
});

test("a home folder starts with ~/", () => {
  expectToSort(
    ruleTest({ under: "~/notes" }),
    ["~/notes/a"],
    ["~", "~/Notes", "~root/notes", "/notes", "notes", "~//notes", "~/notes/a\\b"],
  );
  for (const under of ["~", "~/"])
    expectToSort(ruleTest({ under }), ["~", "~/a"], ["~//etc", "~root", "a"]);
});

test.each([
  "",
  "/a/../b",
  "..",
  "/a\n",
  "C:",
  "C:work",
  "\\work",
  "/a\\b",
  "\\\\nas",
  "\\\\nas\\.",
  "\\\\?\\C:\\a",
  "\\\\.\\pipe\\a",
  "~root",
  "~\\a",
])("%j is no folder", (under) => expect(() => ruleTest({ under })).toThrow("at /value/under"));
