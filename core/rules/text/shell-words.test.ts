import { expect, test } from "vitest";
import { CONTROLS, expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

const anyWords = ruleTest({ command: "x ...", operands: {} });
const splits = (line, words) => ruleTest({ command: `x ${words}` })(`x ${line}`);

test("outside quotes there is no operator, redirection, expansion, glob or line break", () => {
  const signs = [..."!#$&()*;<>?[\\]`{|}'\"\xa0“²", ...CONTROLS];
  expectToSort((sign) => anyWords(`x a${sign}b`), [..."_@%+:,./- é漢٣7"], signs);
});

test("~ and ^ come only straight after a letter or a digit", () => {
  expectToSort(
    (word) => anyWords(`x ${word}`),
    ["HEAD~3", "a1^", "a~1^2"],
    ["~", "^a", "a:~", "a/~", "a~~", "'a'~"],
  );
});

test("no word starts with an unquoted =", () => {
  expectToSort((line) => splits(line, "**"), ["a=b", "'=a'", "'a'=b"], ["=ls", "''=ls"]);
});

test("single quotes hold anything, and double quotes nothing that expands", () => {
  const expanding = [..."$`\\!"];
  expectToSort((sign) => anyWords(`x 'a${sign}'`), [...expanding, ...'";\n'], ["'", "\0"]);
  expectToSort((sign) => anyWords(`x "a${sign}"`), [..."';*\n~"], [...expanding, '"', "\0"]);
});

test("quoted parts join the word that they touch", () => {
  expect(splits(`a'b'"cd"e f`, "abcde f")).toBe(true);
  expectToSort((words) => splits("'a b' ''", words), ["a*b *"], ["a b", "a*b", "a b *"]);
});

test("a word may be long", () => {
  const word = `${"a".repeat(512)}~${"/".repeat(600)}`;
  expect(splits(word, word)).toBe(true);
});
