// The tests that mutants face, each bundled with the sources in place of dist/.

import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { compileFunction } from "node:vm";
import { build } from "esbuild";
import { SOURCES } from "../support/sources.ts";

/** The tests are read from here, and the sources from the sandbox that Stryker then moves into. */
const PROJECT = process.cwd();

export const TEST_FILES = [
  ...readdirSync("core", { recursive: true })
    .filter((name) => name.endsWith(".test.ts"))
    // Its tests are all of properties.
    .filter((name) => name !== "rules/real-readers.test.ts")
    .map((name) => `core/${name}`),
  "e2e/mutation/corpus.test.ts",
  "e2e/conformance/overreach.test.ts",
  "e2e/receipts/receipts.test.ts",
  "host/kernel/kernel.test.ts",
  "e2e/kernel/explain.test.ts",
  "e2e/kernel/explain-rules.test.ts",
  "e2e/kernel/rule-wording.test.ts",
  "e2e/kernel/lineage.test.ts",
  "e2e/receipts/unsigned.test.ts",
  "e2e/kernel/diagnostic-secrets.test.ts",
  "e2e/kernel/hints.test.ts",
  "e2e/issuing/mistakes.test.ts",
];

const SLOW_NAMES = [
  /on WebCrypto|a flood of|one-character|every diagnostic has|grows with|at each limit/,
  /more than 2\^20|> too large|> 22 KB|> every character|in a long text|a run of millions/,
  // These start the command line, or count a property's cases.
  /> verify-receipt|> a path that passes|> no other string|> whatever passes/,
  /> a child passes a call/,
  /> makes the call pass/,
];

/** Tests of large inputs take too long to repeat for each mutant. */
export const isSlow = (test) => SLOW_NAMES.some((names) => names.test(test.fullName));

/** So do property tests. */
const WITHOUT_PROPERTIES = { forAll() {} };

/** Only the first run needs these, and they take a third of the time. */
const COVERAGE_COUNTER = /stryCov_\w+\("[^)]*\)/g;

/** Gives functions that declare the file's tests, on a fresh copy of the product each time. */
export async function compileTests(file) {
  // Libraries and signed fixtures hold no mutant, so they are loaded once.
  const shared = new Map();
  const shareFixtures = {
    name: "share-fixtures",
    setup(bundler) {
      bundler.onResolve({ filter: /^[\w@]|\/support\// }, async (found) => {
        const { path, resolveDir } = found;
        if (path in SOURCES) return undefined;
        const name = path.startsWith(".") ? pathToFileURL(resolve(resolveDir, path)).href : path;
        shared.set(name, { __esModule: true, ...(await import(name)), ...WITHOUT_PROPERTIES });
        return { path: name, external: true };
      });
    },
  };
  // All that follows the imports goes in a function, where it may still await.
  const [, imports, body] = readFileSync(resolve(PROJECT, file), "utf8").match(
    /^(.* from "[^"]+";\n\n)(.*)$/s,
  );
  // A folder that holds only tests is missing from the sandbox, and imports are resolved from it.
  mkdirSync(dirname(file), { recursive: true });
  const { outputFiles } = await build({
    stdin: {
      contents: `${imports}declared(async () => {${body}});`,
      resolveDir: resolve(dirname(file)),
    },
    bundle: true,
    format: "cjs",
    write: false,
    alias: SOURCES,
    // Stryker moves into its instrumented copy after esbuild has been loaded.
    absWorkingDir: process.cwd(),
    plugins: [shareFixtures],
  });
  const { text } = outputFiles[0];
  const compile = (code) => {
    const declare = compileFunction(`"use strict";${code}`, ["require", "declared"]);
    const require = (name) => shared.get(name);
    return () => new Promise((done) => declare(require, done)).then((body) => body());
  };
  return { counting: compile(text), quick: compile(text.replace(COVERAGE_COUNTER, "0")) };
}
