// Follows the guides that go on from getting-started.md's keys and token.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { launchChromium } from "../support/browser.ts";
import { blocksOf } from "../support/examples.ts";
import { freePort } from "../support/lambda.ts";
import { useProject, without } from "../support/manual.ts";

const { cwd, env, write, sh } = useProject();
beforeAll(() => sh(blocksOf("docs/guides/getting-started.md", "sh").join("")));

const FILE = /Save this as `(?<name>\S+)`:\n\n```\w+\n(?<text>.*?)^```/;
const COMMANDS = /^```sh\n(?<commands>.*?)^```\n(?:[^`#]*```text\n(?<output>.*?)^```)?/;
const STEP = new RegExp(`${FILE.source}|${COMMANDS.source}`, "gms");

/** The files that a guide has its reader save and the commands that it has them run, in order. */
const stepsOf = (guide) =>
  [...readFileSync(`docs/guides/${guide}.md`, "utf8").matchAll(STEP)].map(({ groups }) => groups);

/** Commands must print what the guide shows after them, and nothing else. A last `…` is the rest. */
async function follow(steps) {
  for (const { name, text, commands, output = "" } of steps) {
    if (name) {
      write(name, text);
      continue;
    }
    // `capgate check` exits with 1 or 3, so a failure is known by what it prints.
    const printed = await sh(`exec 2>&1; set +e\n${commands}exit 0`);
    const shown = output.replace(/…\n$/, "");
    expect(shown === output ? printed : printed.slice(0, shown.length), commands).toBe(shown);
  }
}

test("the guide to delegating ends in a narrow child, and a token for the agent's own calls", async () => {
  await follow(stepsOf("issue-and-delegate"));

  const call = `--server fs --tool read_file --args '{"path":"/workspace/a"}'`;
  const unenforcedIn = async (token) => {
    const check = `capgate check ${token} --trust issuer.pub ${call} --json`;
    return JSON.parse(await sh(`${check} --expect pending_approval`)).verdict.unenforced;
  };
  expect(await unenforcedIn("parent.json")).toContain("possession_required");
  expect(await unenforcedIn("own.json")).toEqual(["revocation", "possession"]);
});

test("the guide to a denial ends in a file that replays its explanation", async () => {
  const steps = stepsOf("explain-a-denial");
  await follow(steps);
  expect(await sh("capgate replay denial.json")).toContain(steps[1].output);
});

test("the guide to a page ends in buttons that follow the token", async ({ onTestFinished }) => {
  const steps = stepsOf("check-in-a-page");
  const serve = without("npm install", steps.pop().commands);
  await follow(steps);

  symlinkSync(resolve("node_modules/.bin/vite"), join(cwd, "node_modules/.bin/vite"));
  const port = await freePort();
  const options = { cwd, env, detached: true, stdio: "ignore" };
  const vite = spawn("sh", ["-c", serve.replace("5173", port)], options);
  // The whole group, or the server would outlive npx.
  onTestFinished(() => process.kill(-vite.pid, "SIGKILL") && once(vite, "exit"));
  const url = `http://127.0.0.1:${port}`;
  await expect.poll(async () => (await fetch(url)).status, { timeout: 60_000 }).toBe(200);

  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.clock.install();
  await page.goto(url);
  const rows = () =>
    page.$$eval("button", (buttons) =>
      buttons.map((button) => [button.disabled, button.nextElementSibling.textContent]),
    );
  await expect.poll(rows, { timeout: 60_000 }).toEqual([
    [false, ""],
    [true, "out_of_scope"],
  ]);

  await page.clock.fastForward("01:00:05");
  expect(await rows()).toEqual([
    [true, "expired"],
    [true, "expired"],
  ]);
});
