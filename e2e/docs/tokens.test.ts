// Runs the manual's examples of issuing and checking tokens.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createKernel } from "capgate";
import { beforeAll, expect, test } from "vitest";
import { readToken, signedTokenText } from "#core";
import { launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { blocksOf, runExample } from "../support/examples.ts";
import { GIVEN, useProject } from "../support/manual.ts";
import { agent, issuer } from "../support/tokens.ts";

const { write, sh } = useProject();
beforeAll(() => sh(blocksOf("docs/guides/getting-started.md", "sh").join("")));

const PAGES = [
  "README.md",
  ...["kernel", "issuing", "explaining", "receipts", "chio-binding", "core"].map(
    (name) => `docs/reference/${name}.md`,
  ),
];

test("getting started prints what its comments say", async () => {
  const examples = blocksOf("docs/guides/getting-started.md", "js");
  expect(examples).toHaveLength(2);
  for (const example of examples) {
    write("check.mjs", example);
    const promised = [...example.matchAll(/^console\.log.* \/\/ (.*\n)/gm)].map(([, line]) => line);
    expect(await sh("node check.mjs")).toBe(promised.join(""));
  }
});

test.each(PAGES)("the examples in %s run, and give what they say", (page) => {
  const examples = blocksOf(page, "js");
  expect(examples.length).toBeGreaterThan(0);
  for (const example of examples) runExample(example, GIVEN);
});

test("the command line's examples run", ({ onTestFinished }) => {
  const cwd = mkdtempSync(join(tmpdir(), "capgate-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "bin"));
  symlinkSync(resolve("dist/cli.js"), join(cwd, "bin/capgate"));
  const env = { PATH: join(cwd, "bin") + delimiter + process.env.PATH };
  const printed = execFileSync("sh", ["-ec", blocksOf("docs/reference/cli.md", "sh").join("")], {
    cwd,
    env,
    encoding: "utf8",
  });
  expect(printed).toMatch(/deny \(out_of_scope\).*pending_approval +1/s);
});

test("the browser's examples run in Chromium", async ({ onTestFinished }) => {
  const examples = blocksOf("docs/reference/browser.md", "js")
    .join("")
    .replaceAll("capgate/browser", "./browser.js");
  const site = await serveFiles({
    "/examples.js": `const { issuerKey, token } = ${JSON.stringify(GIVEN)};\n${examples}\nexport default [isDisabled, (await history.list()).entries.length];`,
  });
  onTestFinished(site.close);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await openEmptyPage(browser, site.origin);
  const download = page.waitForEvent("download");
  expect(await page.evaluate('import("/examples.js").then((module) => module.default)')).toEqual([
    false,
    1,
  ]);
  expect((await download).suggestedFilename()).toMatch(/^capgate-fs-read_file-capability_only-/);
});

test("the manual's token gives the manual's finding", async () => {
  const [text] = blocksOf("docs/reference/tokens.md", "json");
  const body = { ...JSON.parse(text), issuer: issuer.hex, subject: agent.hex };
  const signature = issuer.sign(
    signedTokenText(readToken({ ...body, signature: "00".repeat(64) })),
  );
  const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => body.issued_at });
  const call = { server_id: "fs", tool_name: "read_file", arguments: { path: "/etc/passwd" } };
  const { grants } = await kernel.explain({ ...body, signature }, call);
  expect(grants).toEqual(
    blocksOf("docs/reference/explaining.md", "json").map((block) => JSON.parse(block)),
  );
});
