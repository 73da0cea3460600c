import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

/** Takes a path below the folder. */
function below(except) {
  const holds = ruleTest({ under: "/w", except });
  return (path) => holds(`/w/${path}`);
}

test("a bare name is excepted at any depth, with all that is in it", () => {
  expectToSort(
    below(".env"),
    ["", ".envrc", "a.env", "xenv", "a/env/b"],
    [".env", "a/b/.env", ".env/a", "a/.env/", "./.env", "/.env"],
  );
});

test("a pattern with a slash starts at the folder", () => {
  expectToSort(
    below(["/build", "a/b"]),
    ["x/build", "x/a/b", "a", "a/x/b"],
    ["build/x", "a/./b", "a//b/c"],
  );
  expectToSort(below("a\\b"), ["x/a/b"], ["a/b"]);
});

test("the folder's own path is not searched", () => {
  expectToSort(
    ruleTest({ under: "/srv/.git/w", except: [".git", "w"] }),
    ["/srv/.git/w/é"],
    ["/srv/.git/w/w"],
  );
});

test("a trailing slash or space is ignored", () => {
  expectToSort(below(["keys/", "log  ", "tmp\\"]), ["keys2"], ["keys", "a/keys/b", "log", "a/tmp"]);
});

test("* stays in one segment, and ** is any number of them", () => {
  expectToSort(
    below(["*.pem", "/a*z"]),
    ["pem", "a/z", "x.pem2"],
    [".pem", "x/y.pem", "az", "abz/c"],
  );
  expectToSort(below("a/**/z"), ["a", "z", "x/a/z"], ["a/z", "a/b/c/z", "a/z/b"]);
  expectToSort(below("a/***/z"), ["a/b"], ["a/z", "a/b/c/z"]);
  expectToSort(below("**/**/a"), ["b"], ["a", "b/c/a"]);
  expectToSort(below("*.key"), [], ["a%0a%2ekey"]);
  expectToSort(below("**/a/b"), ["a/x/b"], ["a/b", "x/y/a/b", "a/a/b"]);
  expectToSort(below("a/**"), ["a", "b/a/c"], ["a/b", "a/b/c"]);
  expectToSort(below("/a**z"), ["a/z"], ["abz"]);
  expectToSort(below("*"), [""], ["a"]);
});

test("no other character is special", () => {
  expectToSort(
    below(["[ab]", "#c", "d+(", "e.f"]),
    ["a", "c", "dd", "exf"],
    ["[ab]", "#c", "d+(", "e.f"],
  );
});

test("the last pattern that fits decides, and nothing returns from an excepted folder", () => {
  expectToSort(
    below([".env*", "!.env.example"]),
    [".env.example", "a/.env.example"],
    [".env.local"],
  );
  expectToSort(below(["!a.key", "*.key"]), [], ["a.key"]);
  expectToSort(below(["keys", "!keys/a", "!b"]), ["b"], ["keys/a", "keys/b"]);
  expectToSort(below(["/keys/*", "!/keys/a"]), ["keys/a", "keys/a/x"], ["keys/b"]);
  expectToSort(below("!a"), ["a", "é"], []);
});

test("a ! pattern readmits only what fits it unfolded", () => {
  expectToSort(below(["*.key", "!a.key"]), ["a.key"], ["A.key", "ａ.key", "a.key.", "a.key:x"]);
});

test("!name/ readmits only what has something below it", () => {
  expectToSort(below(["/*", "!/docs/"]), ["docs/a"], ["docs", "src/a"]);
});

test("both sides are folded", () => {
  expectToSort(
    below([".git", "Straße", "é", "*.KEY"]),
    ["e"],
    [".GIT", "．ｇｉｔ", ".g\u200cit", "STRASSE", "e\u0301", "É", "a.\u212aey"],
  );
});

test("what fits as it is written is excepted, though folding joins its letters", () => {
  expectToSort(below("e*"), ["é"], ["e\u0301"]);
});

test("a segment is cut at a colon, and loses its trailing dots and spaces", () => {
  expectToSort(below(".env"), ["a:.env", " .env"], [".env:$DATA", ".env.", ".env . ", ".env.:a:b"]);
  expectToSort(below("/a/b"), [], ["a/ /b", "a/:x/b", "a/\u200b/b"]);
  expectToSort(below("/a/*/b"), ["a/b"], ["a/ /b"]);
  expectToSort(below(["A:b", "C."]), ["a", "c"], ["a:b", "c."]);
});

test("a path is also tried decoded once and twice, and split at either separator", () => {
  expectToSort(
    below([".env", "%41"]),
    ["%25252eenv", "a%20b"],
    ["%2eenv", "%252eenv", "a%2f.env", "a%5c.env", "a／.env", "x/a＼.env", "%41", "%2541"],
  );
  expectToSort(
    ruleTest({ under: "C:\\w", except: "/a/b" }),
    ["C:\\w\\a"],
    ["c:\\W\\A\\b", "C:/w/a/b"],
  );
});

test("being excepted below any folder that the path lies in fails", () => {
  for (const under of [
    ["/w", "/w/in/ner"],
    ["/w/in/ner", "/w"],
  ])
    expectToSort(
      ruleTest({ under, except: "/build" }),
      ["/w/in/build", "/w/in/x/build", "/w/x/ner/build", "/w/in/ner/a/build"],
      ["/w/build", "/w/in/ner/build", "/w/IN/ner/build", "/w/in/%6eer/build", "/w/in./ner/build"],
    );
});

test("a folder elsewhere adds no exception", () => {
  const holds = ruleTest({ under: ["/w/a", "/x/a/in", "w/a/in", "/w"], except: "/build" });
  expectToSort(holds, ["/w/a/in/build"], ["/x/a/in/build", "w/a/in/build"]);
});

test("a long list of patterns is read to its end", () => {
  const except = Array.from({ length: 200 }, (_, index) => `name${index}`);
  expectToSort(below(except), ["name200"], ["name0", "a/name199"]);
});

test.each(["", "!", "/", ".", " "])("%j is no pattern", (except) =>
  expect(() => below(except)).toThrow("at /value/except"),
);

test("white space that a tool would trim hides no name", () => {
  const paths = ["\u1680", "\u3000", "%09", "%0d%0a", "%C2%85"].map((end) => `/w/.env${end}`);
  expect(paths.filter(ruleTest({ under: "/w", except: ".env" }))).toEqual([]);
});
