// The `capgate` executable.

import { createRequire } from "node:module";
import { messageOf } from "#core";
import { type Command, columns, EXIT, Misuse } from "./command.ts";
import { check } from "./commands/check.ts";
import { inspect } from "./commands/inspect.ts";
import { delegate, issue } from "./commands/issue.ts";
import { keygen } from "./commands/keygen.ts";
import { replay } from "./commands/replay.ts";
import { shell } from "./commands/shell.ts";
import { signProof } from "./commands/sign-proof.ts";
import { verifyAudit } from "./commands/verify-audit.ts";
import { verifyReceipt } from "./commands/verify-receipt.ts";
import { visible } from "./output.ts";

const COMMANDS: readonly Command[] = [
  keygen,
  issue,
  delegate,
  inspect,
  check,
  replay,
  verifyReceipt,
  shell,
  signProof,
  verifyAudit,
];

const HELP = `Checks Chio capability tokens.

Usage: capgate <command> [options]

${columns(COMMANDS.map(({ name, summary }) => [name, summary]))}

A file may be - for standard input. Each command has its own --help.

Example:
  capgate check token.json --trust issuer.pub --server fs --tool read_file --args '{"path":"/a"}'`;

async function run([name, ...args]: string[]): Promise<number> {
  const command = COMMANDS.find((each) => each.name === name);
  if (command !== undefined) return await command.run(args);
  if (name === "--version") {
    // From dist/, where this runs.
    console.log(createRequire(import.meta.url)("../package.json").version);
    return EXIT.ok;
  }
  if (name !== "--help" && name !== "-h" && name !== "help") {
    throw new Misuse(
      `expected one of the commands ${COMMANDS.map((each) => each.name).join(", ")}; see capgate --help`,
    );
  }
  console.log(HELP);
  return EXIT.ok;
}

// A reader such as `head` has gone. The run is unfinished, so it must not exit with 0.
process.stdout.on("error", () => process.exit(EXIT.misuse));

process.exitCode = await run(process.argv.slice(2)).catch((error: unknown) => {
  // `parseArgs` quotes an unknown option whole, and a pasted PEM key starts with dashes.
  const message = messageOf(error).replace(
    /'--+BEGIN.*/s,
    "that looks like a key; private keys are files",
  );
  console.error(`capgate: ${message.split("\n").map(visible).join(" ")}`);
  return EXIT.misuse;
});
