import { Command } from "commander";
import { addCommand, repeatable } from "../command.ts";
import { parseAndRun } from "../parse.ts";

export function addHook(program: Command): void {
  addCommand(program, "hook", {
    summary: "Check a coding agent's tool call, as Claude Code's PreToolUse hook",
    notes:
      "It reads the event from standard input. A deny or any failure exits with 2, which blocks the call.\n" +
      "Built-in tools are the server agent. Relative files start at the session's project.",
    example: "capgate hook --policy ~/policy.yaml --print-settings",
  })
    .requiredOption("--policy <file>", "What may be called. It is read at each call")
    .addOption(repeatable("--protect <path>", "A further file or folder that no call may change"))
    .option("--record <file>", "Append each call to this file, for capgate learn")
    .option("--timeout <duration>", "Block a call that takes longer to check (default: 20s)")
    .option("--print-settings", "Print the host's settings for this hook, and check nothing")
    .action(async (flags) => {
      const { hook } = await import("./hook-run.ts");
      await hook(flags);
    });
}

/** @throws whatever goes wrong, for `blockOnFailure` to report. */
export async function runHookAlone(args: readonly string[]): Promise<void> {
  const program = new Command("capgate").helpOption("-h, --help", "Print this help");
  addHook(program);
  await parseAndRun(program, args);
  process.stdout.write("", (error) => process.exit(error ? process.exitCode : 0));
}
