import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";
import { ADMIN_SECRET, startTool } from "../support/shell.ts";

export const PATIENT = { timeout: 30_000, interval: 25 };

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "capgate-"));
  onTestFinished(() => rmSync(folder, { recursive: true, maxRetries: 5 }));
  return folder;
}

export async function temporaryTool() {
  const tool = await startTool();
  onTestFinished(tool.close);
  return tool;
}

/** A process group that ends with the test. */
export function background(command, args, options) {
  const child = spawn(command, args, { ...options, detached: true });
  const run = { child, printed: "", exited: once(child, "close").then(([code]) => code) };
  for (const stream of [child.stdout, child.stderr])
    stream.on("data", (chunk) => {
      run.printed += chunk;
    });
  run.isOver = () => child.exitCode !== null || child.signalCode !== null;
  run.until = async (pattern) => {
    let isClosed = false;
    run.exited.then(() => {
      isClosed = true;
    });
    await expect.poll(() => isClosed || pattern.test(run.printed), PATIENT).toBe(true);
    expect(run.printed).toMatch(pattern);
  };
  onTestFinished(async () => {
    if (!run.isOver()) process.kill(-child.pid, "SIGKILL");
    await run.exited;
  });
  return run;
}

export function launch(data, { flags = [], env = { CAPGATE_ADMIN_KEY: ADMIN_SECRET } } = {}) {
  const port = flags.includes("--port") ? [] : ["--port", "0"];
  const args = [resolve("dist/cli.js"), "shell", "serve", "--data", data, ...port, ...flags];
  return background(process.execPath, args, { env });
}

export async function serve(data, options) {
  const run = launch(data, options);
  await run.until(/serving the shell at \S+\n/);
  run.url = /http:\S+/.exec(run.printed)[0];
  const children = procFile(run.child.pid, `task/${run.child.pid}/children`).trim().split(" ");
  const childWith = (word) =>
    Number(children.find((pid) => procFile(pid, "cmdline").includes(word)));
  run.workerd = childWith(".capnp");
  run.watchdog = childWith("capgate-watchdog");
  run.stop = (signal = "SIGTERM") => run.child.kill(signal) && run.exited;
  return run;
}

export const procFile = (pid, name) => readFileSync(`/proc/${pid}/${name}`, "utf8");
