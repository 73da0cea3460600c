// Every command of `capgate`.

import { createRequire } from "node:module";
import { Command } from "commander";
import { messageOf } from "#core";
import { withHelp } from "./command.ts";
import { addCheck } from "./commands/check.ts";
import { addHook } from "./commands/hook.ts";
import { addInit } from "./commands/init.ts";
import { addInspect } from "./commands/inspect.ts";
import { addDelegate, addIssue } from "./commands/issue.ts";
import { addKeygen } from "./commands/keygen.ts";
import { addLearn } from "./commands/learn.ts";
import { addProxy } from "./commands/proxy.ts";
import { addReplay } from "./commands/replay.ts";
import { addRevoke } from "./commands/revoke.ts";
import { addServe } from "./commands/serve.ts";
import { addShell } from "./commands/shell.ts";
import { addSignProof } from "./commands/sign-proof.ts";
import { addTest } from "./commands/test.ts";
import { addVerifyAudit } from "./commands/verify-audit.ts";
import { addVerifyReceipt } from "./commands/verify-receipt.ts";
import { EXIT } from "./exit.ts";
import { printError } from "./output.ts";
import { parseAndRun } from "./parse.ts";

// From dist/, where this runs.
const { version } = createRequire(import.meta.url)("../package.json");

const program = withHelp(new Command("capgate"), {
  summary: "Turns policies into signed tokens, and checks tool calls against them.",
  notes: "A file may be - for standard input. Each command has its own --help.",
  example: "capgate test policy.yaml",
})
  .version(version, "--version", "Print the version")
  .helpOption("-h, --help", "Print this help")
  .helpCommand("help [command]", "Print a command's help");

addKeygen(program);
addIssue(program);
addDelegate(program);
addRevoke(program);
addInspect(program);
addServe(program);
addInit(program);
addProxy(program);
addHook(program);
addLearn(program);
addTest(program);
addCheck(program);
addReplay(program);
addVerifyReceipt(program);
addShell(program);
addSignProof(program);
addVerifyAudit(program);

// A reader such as `head` has gone. The run is unfinished, so it must not exit with 0.
process.stdout.on("error", () => process.exit(EXIT.misuse));

await parseAndRun(program, process.argv.slice(2)).catch((error: unknown) => {
  printError(messageOf(error).replaceAll("\n", " "));
  process.exitCode = EXIT.misuse;
});
