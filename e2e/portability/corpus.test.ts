// The runtimes that support/same-bytes.ts leaves out. It holds this Node's answers to their codes.

import { existsSync } from "node:fs";
import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { VECTORS } from "../conformance/vectors-folder.ts";
import { callModule } from "../support/browser.ts";
import { checkAll } from "../support/check-all.js";
import { CORPUS } from "../support/corpus.ts";
import { createKernel } from "../support/package-entries.js";
import { PAGE_FILES } from "../support/parity.ts";
import { NOW } from "../support/tokens.ts";
import { BROWSERS, usePage } from "./browsers.ts";
import { callInQuickJs } from "./quickjs.ts";
import { SERVERS } from "./servers.ts";

const outside = existsSync(VECTORS)
  ? [(await import("../conformance/rule-vectors.ts")).default]
  : [];
const GROUPS = [...CORPUS, ...outside].map((group) => ({ ...group, now: NOW }));

async function expectSameBytes(group, answers) {
  const { cases } = group;
  const named = (all) => all.map((answer, at) => `${cases[at % cases.length].name}: ${answer}`);
  expect.soft(named(answers)).toEqual(named(await checkAll(createKernel, group)));
}

describe.each(SERVERS)("%s gives the same bytes", (_, call) => {
  test.each(GROUPS)("$name", async (group) => {
    const { byName, onWebCrypto } = await call("e2e/portability/guests/corpus.js", group);
    await expectSameBytes(group, byName);
    await expectSameBytes(group, onWebCrypto);
  });
});

describe.each(BROWSERS)("%s gives the same bytes", (_, open) => {
  const page = usePage(open, PAGE_FILES);
  test.each(GROUPS)("$name", async (group) => {
    for (const module of ["/check.js", "/through-worker.js"])
      await expectSameBytes(group, await callModule(page(), module, group));
  });
});

describe("the core in QuickJS gives the same bytes", () => {
  test.each(GROUPS)("$name", async (group) => {
    await expectSameBytes(group, await callInQuickJs("corpus", group));
  });

  test("with no global but the language's, and no Date", async () => {
    const language = runInNewContext("Object.getOwnPropertyNames(globalThis)");
    // Newer than Node 20, or an error class of the engine's own.
    language.push("Iterator", "Float16Array", "InternalError");
    const globals = await callInQuickJs("globals", null);
    expect(globals.filter((name) => !language.includes(name))).toEqual([]);
    expect(globals).not.toContain("Date");
  });
});
