// Path and domain rules against the readers that tools use.

import { posix, win32 } from "node:path";
import { unescape as decode } from "node:querystring";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { forAll, textOf } from "../../../e2e/support/random.ts";
import { call, constraint, grant } from "../../../e2e/support/tokens.ts";
import { matchScope } from "../match.ts";
import { resolvePath } from "../text/path.ts";

const match = (type, value, args) =>
  matchScope({ grants: [grant([constraint(type, value)])] }, call(args));
const passes = (type, value, args) => match(type, value, args).matches.length === 1;
const joined = (...parts) => fc.tuple(...parts).map((each) => each.join(""));

/** Checks `holds` for the generated calls that pass, and that enough of them do. */
async function forPassing(calls, isPassed, holds) {
  let count = 0;
  const check = (value) => {
    if (!isPassed(value)) return;
    count++;
    holds(value);
  };
  await forAll(calls, check, 15_000);
  expect(count).toBeGreaterThan(300);
}

const PATH_PIECES = [
  ..."//\\\\..a ?;~\u2025\uff0f\u00a0",
  ...["..", "..", "%2e", "%252e", "%2f", "%5c", "x://", "C:", "srv", "share"],
];

const readingsOf = (text) =>
  [text, decode(text), decode(decode(text))].flatMap((each) => [
    each,
    each.trim(),
    each.normalize("NFKC"),
  ]);

function isInside(system, folder, path) {
  const cwd = system === win32 ? "D:\\cwd" : "/cwd";
  const withEnd = (each) => system.join(system.resolve(cwd, each), system.sep);
  return withEnd(path).startsWith(withEnd(folder));
}

describe("paths", () => {
  test.each([
    ["/w", ["/w/", "/w"], [posix, win32]],
    [".", ["", "a/"], [posix, win32]],
    ["C:\\w", ["C:\\w\\", "C:/w/", "C:w/", "./C:/w/"], [win32]],
    [
      "\\\\srv\\share",
      ["\\\\srv\\share\\", "//srv/share/", "\\\\srv\\", "\\\\", "\\srv\\share\\"],
      [win32],
    ],
  ])("a path that passes under %s stays inside it", (prefix, starts, systems) =>
    forPassing(
      joined(fc.constantFrom(...starts), textOf(PATH_PIECES, 5)),
      (path) => passes("path_prefix", prefix, { path }),
      (path) => {
        for (const system of systems)
          for (const read of readingsOf(path))
            expect(isInside(system, prefix, read), read).toBe(true);
      },
    ),
  );

  test("no other string or key that passes leads out, when a tool joins it to the folder", () =>
    forPassing(
      fc.tuple(textOf(PATH_PIECES, 6), fc.boolean()),
      ([text, isKey]) =>
        passes("path_prefix", "/w", { path: "/w/a", other: isKey ? { [text]: 1 } : text }),
      ([text]) => {
        for (const system of [posix, win32])
          for (const read of readingsOf(text))
            expect(isInside(system, "/w", system.join("/w", read)), read).toBe(true);
      },
    ));

  test.each([
    ["C:\\work", "C:\\work/a"],
    ["C:\\work", "C:/work/a"],
    ["C:/work", "C:\\work\\a"],
    ["C:\\work/a", "C:\\work\\a\\b"],
    ["\\\\srv\\share", "\\\\srv\\share"],
    ["\\\\srv\\share", "\\\\srv\\share\\a"],
    ["\\\\srv\\share\\", "//srv/share/a\\b"],
    ["//srv/share", "\\\\srv\\share\\a"],
  ])("%s covers %s", (prefix, path) => expect(passes("path_prefix", prefix, { path })).toBe(true));

  test.each([
    ["\\\\srv\\share", "\\srv\\share\\a"],
    ["\\\\srv\\share", "\\\\\\srv\\share\\a"],
    ["\\\\srv\\share", "\\\\.\\srv\\share\\a"],
    ["\\\\srv\\share", "\\\\srv\\.\\share\\a"],
    ["\\\\srv\\share", "\\\\srv\\share\\a\\..\\b"],
    ["\\\\.\\pipe", "\\\\pipe\\a"],
    ["\\srv\\share", "\\\\srv\\share\\a"],
    ["C:\\work", ".\\C:\\work\\a"],
    ["work\\a", "work/a/b"],
    ["work\\a/b", "work\\a\\b\\c"],
    ["\\\\.\\pipe", "\\\\\\pipe\\a"],
    ["/w", "/w/a%2E%2E".replace("a", `%20${"a".repeat(2000)}/`)],
  ])("%s does not cover %s, though Chio's match passes", (prefix, path) =>
    expect(match("path_prefix", prefix, { path }).rejections).toMatchObject([
      { isAddedRule: true },
    ]),
  );

  test.each([
    ["C:\\work", "c:\\work\\a"],
    ["C:\\work", "C:\\Work\\a"],
    ["\\\\srv\\share", "\\\\SRV\\share\\a"],
    ["\\\\srv\\share", "\\\\srv\\shared"],
  ])("%s does not cover %s, as in Chio", (prefix, path) =>
    expect(match("path_prefix", prefix, { path }).rejections).toMatchObject([
      { isAddedRule: false },
    ]),
  );

  test("a path of thousands of segments resolves whole, with either separator", () => {
    const names = Array.from({ length: 3000 }, (_, index) => `é${index}`);
    expect(resolvePath(`\\${names.join("\\x/../")}`)).toBe(`/${names.join("/")}/`);
  });

  test("a URL's reader drops any run of tabs and newlines from between two dots", () =>
    expect(passes("path_prefix", "/w", { path: "/w", to: ".\r\n./etc?x://" })).toBe(false));

  test("every path of a call must be on the share", () => {
    const paths = ["\\\\srv\\share\\a", "\\srv\\share\\b", "\\\\srv\\share\\c"];
    expect(passes("path_prefix", "\\\\srv\\share", { paths })).toBe(false);
  });

  test.each(["...", "…", "..?", "main..HEAD", "https://a.test/compare/v1...v2", "50%", "~5"])(
    "%j is ordinary text",
    (note) => expect(passes("path_prefix", "/w", { path: "/w/..data", note })).toBe(true),
  );
});

describe("hosts", () => {
  const PIECES = [
    ..."/\\@@:?#.  \t\u00a0\ufeff\u2028",
    ...["//", "//", "https:", "x:", "ok.test", "evil.test", "intranet", "80"],
  ];

  test("whatever passes has the allowed host or none, also against a base and once trimmed", () =>
    forPassing(
      fc.tuple(
        joined(
          fc.constantFrom("", "", " ", "\u00a0", "\ufeff", "\u2003\0"),
          fc.constantFrom("", "// ", "https://", "https://ok.test", "ok.test"),
          textOf(PIECES, 4),
        ),
        fc.constantFrom("url", "path", undefined),
      ),
      ([text, key]) =>
        passes("domain_exact", "ok.test", {
          host: "ok.test",
          other: key === undefined ? { [text]: 1 } : { [key]: text },
        }),
      ([text]) => {
        for (const read of [text, text.trim()])
          for (const base of [undefined, "https://ok.test/", "x://ok.test/"]) {
            const host = URL.canParse(read, base) ? new URL(read, base).hostname : "";
            expect(["", "ok.test", "ok.test."], JSON.stringify(read)).toContain(host);
          }
      },
    ));

  test.each([
    { note: "// a comment" },
    { note: "// see a/b, or ask @ops" },
    { "//": "a comment" },
    { "report.txt": 1 },
    { "https://ok.test/a": 1 },
  ])("%j names no other host", (other) =>
    expect(passes("domain_exact", "ok.test", { host: "ok.test", ...other })).toBe(true),
  );

  test("a scheme may have a digit", () =>
    expect(passes("domain_exact", "ok.test", { host: "ok.test", to: "s3://intranet" })).toBe(
      false,
    ));

  test("a key is never the host that Chio asks for", () =>
    expect(match("domain_exact", "ok.test", { "https://ok.test/": 1 }).rejections).toMatchObject([
      { isAddedRule: false, miss: { cause: "no_host" } },
    ]));
});
