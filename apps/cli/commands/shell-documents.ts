// The shell's policy and catalog: showing, replacing and drafting them.

import { type Command, Option } from "commander";
import { parseJson, prefixErrors } from "#core";
import { type FlagsOf, repeatable } from "../command.ts";
import { Misuse } from "../exit.ts";
import { nameOf, parseDuration, readText } from "../input.ts";
import { addShellCommand, ask } from "./shell-command.ts";

export function addDocumentCommands(group: Command): void {
  addDocumentCommand(group, "policy").action((flags) => showOrReplace("policy", flags));

  addDocumentCommand(
    group,
    "catalog",
    "With --from it prints a draft in YAML, and needs no shell. No tool is called.",
  )
    .usage("[options] [--set <file> | --from <url> [-- <command...>]]")
    .argument("[command...]", "With --from: list the tools by starting this server on stdio")
    .addOption(
      new Option(
        "--from <url|secret>",
        "Draft one for the MCP server at this URL, or at the URL in this secret",
      ).conflicts("set"),
    )
    .option("--actuator <name>", "With --from: its name (default: from the server's own)")
    .addOption(
      repeatable(
        "--secret-header <name=secret>",
        "With --from: a header from the environment, such as Authorization=DEFAULT__GITHUB_AUTH",
      ),
    )
    .option("--timeout <duration>", "With --from: how long to wait for the tools (default: 2m)")
    .action(async (command, { from, actuator, secretHeader, timeout, ...flags }) => {
      if (from === undefined) {
        if (command.length > 0) throw new Misuse("too many arguments; a file goes after --set");
        if ((actuator ?? secretHeader ?? timeout) !== undefined)
          throw new Misuse("--actuator, --secret-header and --timeout go with --from");
        return await showOrReplace("catalog", flags);
      }
      const seconds = parseDuration(timeout ?? "2m", "timeout");
      const { draftCatalog } = await import("../draft/catalog.ts");
      const secretHeaders = secretHeader ?? [];
      process.stdout.write(await draftCatalog({ from, command, actuator, secretHeaders, seconds }));
    });
}

function addDocumentCommand(group: Command, name: string, notes?: string) {
  return addShellCommand(group, name, {
    summary: `Show the ${name}, or replace it`,
    notes,
    example: `--set ${name}.yaml`,
  }).option("--set <file>", `The new ${name}, in YAML or JSON. Actions still held are then denied`);
}

function showOrReplace(name: string, flags: FlagsOf<typeof addDocumentCommand>): Promise<void> {
  const path = `/v1/admin/${name}`;
  return ask(flags, async (shell) =>
    flags.set === undefined
      ? shell.request("GET", path)
      : shell.request("PUT", path, await readDocument(flags.set)),
  );
}

async function readDocument(file: string): Promise<unknown> {
  const text = await readText(file);
  const { readYaml } = await import("../../../host/issuing/policy/file/index.ts");
  const read = /^\s*\{\s*"/.test(text) ? parseJson : readYaml;
  return prefixErrors(nameOf(file), () => read(text));
}
