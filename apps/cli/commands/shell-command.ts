import { type Command, Option } from "commander";
import { createShellClient, type ShellClient } from "../../../host/shell-client/index.ts";
import { addCommand, type CommandHelp, type FlagsOf } from "../command.ts";
import { EXIT, Misuse } from "../exit.ts";
import { readText } from "../input.ts";
import { jsonLine } from "../output.ts";

/** A command that asks a running shell. Its example is what follows its name. */
export function addShellCommand(
  group: Command,
  name: string,
  { example = "", ...help }: Omit<CommandHelp, "example"> & { readonly example?: string },
) {
  // A key is never an argument, which other users of the machine could read.
  return addCommand(group, name, { ...help, example: `capgate shell ${name} ${example}`.trim() })
    .addOption(new Option("--url <url>", "The shell's address").env("CAPGATE_SHELL_URL"))
    .option("--key-file <file>", "A file with your key. Default: CAPGATE_SHELL_KEY")
    .addOption(
      new Option("--tenant <name>", "For the admin secret. Default: default").env("CAPGATE_TENANT"),
    );
}

type ConnectionFlags = FlagsOf<typeof addShellCommand>;

/** Asks the shell, and prints its answer. */
export async function ask<Answer>(
  flags: ConnectionFlags,
  question: (shell: ShellClient) => Promise<Answer>,
  exitCode: (answer: Answer) => number = () => EXIT.ok,
): Promise<void> {
  const answer = await question(await connect(flags));
  console.log(jsonLine(answer));
  process.exitCode = exitCode(answer);
}

async function connect({ url, keyFile, tenant }: ConnectionFlags): Promise<ShellClient> {
  if (!url) throw new Misuse("give the shell's address in --url or CAPGATE_SHELL_URL");
  if (!/^https?:\/\/[^@]+$/.test(url) || !URL.canParse(url))
    throw new Misuse("the shell's address must be an HTTP URL, with no user or password");
  const key = keyFile === undefined ? process.env.CAPGATE_SHELL_KEY : await readText(keyFile);
  if (!key) throw new Misuse("give your key in CAPGATE_SHELL_KEY or --key-file");
  return createShellClient({ url, key: key.trim(), tenant });
}
