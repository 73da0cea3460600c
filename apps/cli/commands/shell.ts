// `capgate shell …`: the shell's API from a terminal.

import { type Command, columns, EXIT, Misuse } from "../command.ts";
import { ACTION_COMMANDS } from "./shell-actions.ts";
import { ADMIN_COMMANDS } from "./shell-admin.ts";

const COMMANDS = [...ADMIN_COMMANDS, ...ACTION_COMMANDS];

const HELP = `Runs the shell: its configuration, its keys and its actions.

Usage: capgate shell <command> [options]

${columns(COMMANDS.map(({ name, summary }) => [name.replace("shell ", ""), summary]))}

The shell's address is CAPGATE_SHELL_URL or --url, and your key CAPGATE_SHELL_KEY or --key-file.
Each command prints JSON, and has its own --help.

Example:
  capgate shell status`;

export const shell: Command = {
  name: "shell",
  summary: "Configure the shell, and submit, approve and export its actions",
  async run([name, ...args]) {
    const command = COMMANDS.find((each) => each.name === `shell ${name}`);
    if (command !== undefined) return await command.run(args);
    if (name !== "--help" && name !== "-h")
      throw new Misuse("expected one of the shell's commands; see capgate shell --help");
    console.log(HELP);
    return EXIT.ok;
  },
};
