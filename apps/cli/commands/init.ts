import { type Command, Option } from "commander";
import { addCommand, repeatable } from "../command.ts";
import type { Address } from "../draft/init/server.ts";
import { EXIT, Misuse } from "../exit.ts";
import { parseDuration } from "../input.ts";

export function addInit(program: Command): void {
  addCommand(program, "init", {
    summary: "Print a draft of a policy for an MCP server's tools, or for an OpenAPI document",
    notes: "Tools that only read are granted, and the rest ask. No tool is called.",
    example: "capgate init -- npx @modelcontextprotocol/server-filesystem ~/work > policy.yaml",
  })
    .usage("[options] (-- <command...> | --url <url> | --config <file> | --openapi <file>)")
    .argument("[command...]", "What starts the server on stdio")
    .option("--url <url>", "Reach the server over HTTP instead")
    .addOption(repeatable("--header <header>", "With --url, such as 'Authorization: Bearer …'"))
    .addOption(
      new Option(
        "--config <file>",
        "Draft all the mcpServers of this file, under their names",
      ).conflicts(["url", "header", "server"]),
    )
    .addOption(
      new Option(
        "--openapi <file>",
        "Draft an HTTP API's routes and policy from this document",
      ).conflicts(["url", "header", "config", "folder", "timeout"]),
    )
    .addOption(repeatable("--tag <tag>", "With --openapi, only the operations with this tag"))
    .addOption(repeatable("--path <path>", "With --openapi, only the operations under this path"))
    .option(
      "--base-path <path>",
      "With --openapi, what every path starts with (default: from its first server)",
    )
    .addOption(
      repeatable(
        "--folder <folder>",
        "Where paths may lead (default: the folders among the server's arguments, or else the current one)",
      ),
    )
    .option("--server <name>", "The server's name in the policy (default: from its own name)")
    .addOption(new Option("--timeout <duration>", "How long to wait for the tools").default("2m"))
    .action(async (command, flags) => {
      const { url, header = [], config, folder = [], server, timeout } = flags;
      const { openapi, tag: tags = [], path: paths = [], basePath } = flags;
      if (openapi !== undefined) {
        if (command.length > 0) throw new Misuse("give either the server's command or --openapi");
        const { initOpenApi } = await import("../draft/openapi/init.ts");
        process.stdout.write(await initOpenApi(openapi, { server, tags, paths, basePath }));
        return;
      }
      if (tags.length + paths.length > 0 || basePath !== undefined)
        throw new Misuse("--tag, --path and --base-path go with --openapi");
      const options = { folders: folder, server, seconds: parseDuration(timeout, "timeout") };
      if (config === undefined) {
        const address = addressOf(command, url, header);
        const { init } = await import("../draft/init/init.ts");
        process.stdout.write(await init(address, options));
        return;
      }
      if (command.length > 0) throw new Misuse("give either the server's command or --config");
      const { initConfig } = await import("../draft/init/config.ts");
      const { text, isWhole } = await initConfig(config, options);
      process.stdout.write(text);
      if (!isWhole) process.exitCode = EXIT.no;
    });
}

/** No error repeats the URL or a header, since either may hold a key. */
export function addressOf(command: string[], url: string | undefined, headers: string[]): Address {
  if (command.length > 0 === (url !== undefined))
    throw new Misuse("give either the server's command, after --, or its --url");
  if (url === undefined) {
    if (headers.length > 0) throw new Misuse("--header goes with --url");
    return { command };
  }
  if (!URL.canParse(url) || !/^https?:\/\/[^/@]+(?:\/|$)/i.test(url))
    throw new Misuse(
      "--url takes an http or https URL with no user name; give a key with --header",
    );
  return { url, headers: headers.map(headerOf) };
}

function headerOf(header: string): [string, string] {
  const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):([\t\x20-\x7e]*)$/.exec(header) ?? [];
  if (name === undefined || value === undefined)
    throw new Misuse("--header takes 'Name: value', in ASCII on one line");
  return [name, value.trim()];
}
