// Claude Code runs the tool unless its hook says no, so each way of failing has to end in a no.
// This file is loaded first, and imports nothing of ours that could fail to load.

import { writeSync } from "node:fs";
import { Worker } from "node:worker_threads";

/** The one exit code that blocks. */
const BLOCK = 2;

/** Those that end a process, and that it can catch. */
const SIGNALS = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGUSR2", "SIGALRM", "SIGXCPU"];

/** How long after the deadline a process that has not ended is taken to be stuck. */
const GRACE_MS = 1000;

/** The host takes a deny on standard output, however the process ends. */
const WATCHDOG = `
  const { ms, line } = require("node:worker_threads").workerData;
  setTimeout(() => {
    try { require("node:fs").writeSync(1, line); } finally { process.kill(process.pid, "SIGKILL"); }
  }, ms);`;

export function answerLine(members: object): string {
  return `${JSON.stringify({ hookSpecificOutput: { hookEventName: "PreToolUse", ...members } })}\n`;
}

function denyLine(reason: string): string {
  return answerLine({ permissionDecision: "deny", permissionDecisionReason: reason });
}

function failure(cause: string): string {
  return `Not run: capgate could not check this call: ${cause}`;
}

/** In both ways, since a shell's start-up file may spoil the output, and a wrapper the exit code. */
export function block(reason: string): never {
  try {
    writeSync(1, denyLine(reason));
    writeSync(2, `${reason}\n`);
  } finally {
    process.exit(BLOCK);
  }
}

export function blockOnFailure(): void {
  // Also for a process that runs out of things to wait for.
  process.exitCode = BLOCK;
  process.on("uncaughtException", (error) => block(failure(error?.message ?? `${error}`)));
  for (const signal of SIGNALS) process.on(signal, () => block(failure(`it got ${signal}`)));
}

/** No timer fires while this thread waits for a disk, so a second thread keeps the time too. */
export function blockAfter(seconds: number): void {
  const reason = failure(`it had no answer within ${seconds} s`);
  setTimeout(() => block(reason), seconds * 1000);
  const workerData = { ms: seconds * 1000 + GRACE_MS, line: denyLine(reason) };
  new Worker(WATCHDOG, { eval: true, workerData, stdout: true, stderr: true, execArgv: [] });
}
