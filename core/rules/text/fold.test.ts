import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";
import { looseName, normalize } from "./fold.ts";

test.each([
  ["ß", "SS"],
  ["ẞ", "ss"],
  ["ﬁ", "FI"],
  ["ı", "I"],
  ["ſ", "s"],
  ["e\u0301", "É"],
  ["a\xad\ufe0fb", "ab"],
  ["㎏", "kg"],
  ["e\u200d\u0301", "é"],
])("%s folds as %s does", (left, right) => {
  expectToSort(ruleTest({ not_like: left }), [`${right}x`], [right]);
  expectToSort(ruleTest({ not_like: right }), [`${left}x`], [left]);
});

test("a sigma folds alike wherever it stands", () => {
  expectToSort(ruleTest({ not_like: "ΟΣ*" }), ["οτα"], ["οσα", "ος", "ΟΣΑ"]);
});

test("a long run of marks loses none", () => {
  const marked = (count) => `x${"\u0301".repeat(count)}`;
  expectToSort(ruleTest({ not_like: marked(70) }), [marked(69), marked(10)], [marked(70)]);
});

test("only a run of thirty marks is broken, so that it is sorted in linear time", () => {
  expect(normalize("\u0301\u0316".repeat(45), "NFD").split("\u034f")).toHaveLength(4);
  const start = "a".repeat(29);
  expectToSort(ruleTest({ not_like: `${start}é` }), [`${start}e`], [`${start}e\u0301`]);
});

test("a loose name has no case, _, - or white space around it", () => {
  const names = [
    "repopath",
    "repoPath",
    "REPO_PATH",
    "-repo-path_",
    " repo_path\n",
    "repo_pat\u210e",
  ];
  expect(new Set(names.map((name) => looseName(name)))).toEqual(new Set(["repopath"]));
  expect(looseName("repo/path:2")).toBe("repo/path:2");
});

test("a loose name has no dot or inner space, which PHP reads as _", () => {
  expect(["repo.path", "repo path"].map((name) => looseName(name))).toEqual([
    "repopath",
    "repopath",
  ]);
});
