import { test } from "vitest";
import { expectToSort } from "../../e2e/support/rules.ts";
import { call, grant } from "../../e2e/support/tokens.ts";
import { matchScope } from "../scope/match.ts";

const under = (map) => (args) =>
  matchScope({ grants: [grant([], { arguments: map })] }, { ...call(), arguments: args }).matches
    .length === 1;

test("a map takes an object, and each member needs a rule", () => {
  expectToSort(under({}), [{}, Object.create(null)], [{ a: 1 }, { a: null }, [], "", 0, null]);
  expectToSort(under({ a: 1 }), [{ a: 1 }], [{ a: 2 }, { a: 1, b: 1 }, { b: 1, a: 1 }, { A: 1 }]);
});

test("* is for the members that are not listed, and need not be there", () => {
  expectToSort(
    under({ a: 1, "*": [2, 3] }),
    [{ a: 1 }, { a: 1, b: 2, c: 3 }, { a: 1, "*": 2 }],
    [{ a: 2 }, { a: 1, b: 1 }, { b: 2 }, { "*": 2 }],
  );
});

test("another spelling of a listed name never falls to *", () => {
  const holds = under({ repo_path: {}, dryRun: {}, "*": {} });
  expectToSort(
    (name) => holds({ [name]: 1 }),
    ["repo_path", "dryRun", "repo", "repo_paths"],
    ["repoPath", "REPO_PATH", "repo-path", "repopath", "_repo_path", "dry_run", "dryrun"],
  );
});

test("a listed argument is present, unless its rule is {} or optional", () => {
  expectToSort(
    under({ a: 1, b: 2, any: {}, c: { is: 3, optional: true } }),
    [
      { a: 1, b: 2 },
      { a: 1, b: 2, any: [], c: null },
      { a: 1, b: 2, c: 3 },
    ],
    [{}, { a: 1 }, { a: 1, any: 1 }, { b: 2, c: 3 }, { a: 1, b: null }, { a: 1, b: 2, c: 4 }],
  );
});

test("a member that JSON would leave out is absent", () => {
  const hidden = Object.defineProperty({}, "a", { value: 1 });
  expectToSort(under({ a: 1 }), [{ a: 1, b: undefined }], [{ a: undefined }, hidden]);
});

test("the names that every object inherits are ordinary", () => {
  const proto = (value) => JSON.parse(`{"__proto__":${value}}`);
  expectToSort(under(proto(1)), [proto(1)], [proto(2), {}]);
  expectToSort(under({ a: {} }), [], [proto("{}"), { constructor: 1 }, { toString: 1 }]);
  expectToSort(under({ constructor: { max_length: 1 } }), [{ constructor: "a" }], [{}]);
});

test("what is under {} is not searched", () => {
  expectToSort(under({ content: {} }), [{ content: "../\0\ud800" }, { content: { a: [[]] } }], []);
});
