import { createShellClient, type ShellClient } from "../../../host/shell-client/index.ts";
import { type Command, defineCommand, EXIT, type Flag, Misuse, type Values } from "../command.ts";
import { readText } from "../input.ts";
import { jsonLine } from "../output.ts";

// A key is never an argument, which other users of the machine could read.
const CONNECTION_FLAGS = {
  url: { takes: "<url>", help: "The shell's address; default CAPGATE_SHELL_URL" },
  "key-file": { takes: "<file>", help: "A file with your key; default CAPGATE_SHELL_KEY" },
  tenant: { takes: "<name>", help: "For the admin secret; default CAPGATE_TENANT, or default" },
} as const;

/** A command that asks the shell, and prints its answer. */
export function shellCommand<const F extends Readonly<Record<string, Flag>>, Answer>(definition: {
  readonly name: string;
  readonly summary: string;
  readonly operand?: string;
  readonly flags?: F;
  readonly notes?: string;
  /** What follows the command's name. */
  readonly example?: string;
  ask(shell: ShellClient, flags: Values<F>, operand: string): Promise<Answer>;
  exitCode?(answer: Answer): number;
}): Command {
  const name = `shell ${definition.name}`;
  return defineCommand({
    ...definition,
    name,
    flags: { ...definition.flags, ...CONNECTION_FLAGS },
    example: `capgate ${name} ${definition.example ?? ""}`.trim(),
    async run(flags, operand) {
      const shell = await connect(flags as Values<typeof CONNECTION_FLAGS>);
      const answer = await definition.ask(shell, flags as Values<F>, operand);
      console.log(jsonLine(answer));
      return definition.exitCode?.(answer) ?? EXIT.ok;
    },
  });
}

async function connect(flags: Values<typeof CONNECTION_FLAGS>): Promise<ShellClient> {
  const { CAPGATE_SHELL_URL, CAPGATE_SHELL_KEY, CAPGATE_TENANT } = process.env;
  const { url = CAPGATE_SHELL_URL, "key-file": file, tenant = CAPGATE_TENANT } = flags;
  if (!url) throw new Misuse("give the shell's address in --url or CAPGATE_SHELL_URL");
  if (!/^https?:\/\/[^@]+$/.test(url) || !URL.canParse(url))
    throw new Misuse("the shell's address must be an HTTP URL, with no user or password");
  const key = file === undefined ? CAPGATE_SHELL_KEY : await readText(file);
  if (!key) throw new Misuse("give your key in CAPGATE_SHELL_KEY or --key-file");
  return createShellClient({ url, key: key.trim(), tenant });
}
