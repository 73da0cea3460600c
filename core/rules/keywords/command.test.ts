import { expect, test } from "vitest";
import { expectToSort } from "../../../e2e/support/rules.ts";
import { ruleTest } from "../try-rule.ts";

test("a pattern is word for word, as a line or as an array", () => {
  expectToSort(
    ruleTest({ command: ["git  status", "npm run test:*"] }),
    ["git status", " git   'status' ", ["git", "status"], "npm run test:unit"],
    [
      "git",
      "git status a",
      "git push",
      "Git status",
      "/tmp/git status",
      "A=b git status",
      "npm run test:a/b",
      "npm run test:a b",
      ["git status"],
      ["git", 1],
      "",
      [],
      null,
      {},
    ],
  );
});

test("a star in a word is no option and no path", () => {
  expectToSort(
    ruleTest({ command: "git show *" }),
    ["git show HEAD~2"],
    ["git show --output=a", "git show .."],
  );
});

test("... takes further words, which are relative paths by default", () => {
  expectToSort(
    ruleTest({ command: "git log ..." }),
    ["git log", "git log main..HEAD src/a.ts", "git log a-"],
    [
      "git",
      "git lo a",
      "git log /etc",
      "git log a ../b",
      "git log /etc a",
      "git log '~'",
      "git log ''",
      "git log -p",
      "git log A=b",
    ],
  );
});

test("a further word that starts with - fits a flag, and has no ..", () => {
  expectToSort(
    ruleTest({ command: "git log ...", flags: ["-p", "--since=*"] }),
    ["git log -p a --since=2024"],
    ["git log -px", "git log -p --output=a", "git log --since=a..b", "git log --", "git log -"],
  );
});

test("any other has no =, and meets operands", () => {
  expectToSort(
    ruleTest({ command: "make ...", operands: {} }),
    ["make /a"],
    ["make CC=a", "make -f", ["make", "a\0"], ["make", "\ud800"], ["make", 1], "make 'a\0'"],
  );
  expectToSort(
    ruleTest({ command: "cat ...", operands: { under: ".", except: ".env" } }),
    ["cat a b"],
    ["cat a .env", "cat .e'n'v"],
  );
});

test("an operand that counts as absent does not make its optional command absent", () => {
  const holds = ruleTest({ command: "mail ...", operands: { email: "*@a.test" }, optional: true });
  expectToSort(holds, ["mail b@a.test"], ["mail ''"]);
});

test("one pattern may take what another refuses", () => {
  for (const command of [
    ["ls ...", "ls -l ..."],
    ["ls -l ...", "ls ..."],
  ])
    expectToSort(ruleTest({ command }), ["ls -l a"], ["ls -a"]);
});

test("the words of an array are not read as a shell would", () => {
  expectToSort(ruleTest({ command: "echo ..." }), [["echo", "a; b $c"]], ["echo a; b"]);
});

test.each(["", " ", "...", "* a", "g*t status", "git a\\"])("%j is no pattern", (command) =>
  expect(() => ruleTest({ command })).toThrow("at /value/command"),
);
