import { expect, test } from "vitest";
import { compilePolicy } from "./compile.ts";

const grantsOf = (entries) => compilePolicy({ servers: { s: entries } }).scope.grants;

test("entries that a value keeps apart are not charged for their patterns", () => {
  const path = { under: ".", except: Array.from({ length: 20 }, (_, n) => `*.secret${n}`) };
  const entryFor = (repo) => ({
    tools: "t",
    arguments: { owner: "acme", repo, path },
    max_invocations: 20,
  });
  const entries = Array.from({ length: 200 }, (_, n) => entryFor(`repo${n}`));
  expect(grantsOf(entries)).toHaveLength(200);
  expect(() => grantsOf([...entries, entryFor("repo7")])).toThrow("escape the limits");
});

test("an argument named ask may have a rule with no prototype", () => {
  expect(grantsOf([{ tools: "t", arguments: { ask: Object.create(null) } }])).toHaveLength(1);
});
