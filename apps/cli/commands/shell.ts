// `capgate shell …`: the shell's API from a terminal.

import type { Command } from "commander";
import { addCommand } from "../command.ts";
import { addActionCommands } from "./shell-actions.ts";
import { addAdminCommands } from "./shell-admin.ts";
import { addHostCommands } from "./shell-host.ts";

export function addShell(program: Command): void {
  const group = addCommand(program, "shell", {
    summary: "Run and configure the shell, and submit, approve and export its actions",
    notes:
      "The shell's address is CAPGATE_SHELL_URL or --url, and your key CAPGATE_SHELL_KEY or --key-file.\nWhat a shell answers is printed as JSON. Each command has its own --help.",
    example: "capgate shell status",
  });
  addAdminCommands(group);
  addActionCommands(group);
  addHostCommands(group);
}
