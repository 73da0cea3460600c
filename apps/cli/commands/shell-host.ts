// The commands that give the shell somewhere to run.

import { type Command, Option } from "commander";
import { addCommand, repeatable } from "../command.ts";
import { Misuse } from "../exit.ts";
import { parseCount, parseDuration } from "../input.ts";
import { printError } from "../output.ts";

const MOST_PORT = 65_535;
const MOST_DRAIN_SECONDS = 3600;

export function addHostCommands(group: Command): void {
  addCommand(group, "serve", {
    summary: "Run the shell on this machine, on workerd",
    notes:
      "It needs the package workerd. The admin key is CAPGATE_ADMIN_KEY, or else admin.key in the folder,\nwhich the first run makes. Variables named <TENANT>__<NAME> are the tenants' secrets. SIGTERM drains it.",
    example: "capgate shell serve --data shell-data",
  })
    .requiredOption("--data <folder>", "Where the databases are kept, on a local disk")
    .addOption(new Option("--host <address>", "Where to listen").default("127.0.0.1"))
    .addOption(new Option("--port <number>", "0 takes any free port").default("8788"))
    .addOption(
      repeatable("--allow-host <name>", "A name by which clients reach it, as through a proxy"),
    )
    .addOption(
      new Option("--drain <duration>", "How long calls may take after SIGTERM").default("30s"),
    )
    .action(async ({ data, host, allowHost: allowedHosts = [], ...flags }) => {
      // An empty variable would mean the current folder, or every interface.
      if (data === "") throw new Misuse("--data takes a folder");
      if (host === "") throw new Misuse("--host takes an address");
      if (!allowedHosts.every((name) => /^[\w.-]+$/.test(name)))
        throw new Misuse("--allow-host takes a name such as shell.example.com, with no port");
      const port = parseCount(flags.port, "port");
      if (port > MOST_PORT) throw new Misuse(`--port takes a number up to ${MOST_PORT}`);
      const drainSeconds = parseDuration(flags.drain, "drain");
      if (drainSeconds > MOST_DRAIN_SECONDS) throw new Misuse("--drain takes at most 1h");
      const { serveShell } = await import("../shell-host/serve.ts");
      process.exitCode = await serveShell({ data, host, port, allowedHosts, drainSeconds });
    });

  addCommand(group, "init", {
    summary: "Write a project that deploys the shell to Cloudflare",
    notes: "Run it in a project that has capgate installed. It overwrites nothing.",
    example: "capgate shell init",
  })
    .argument("[folder]", "Where to write it", "shell")
    .action(async (folder) => {
      const { writeProject } = await import("../shell-host/project.ts");
      printError(`wrote ${writeProject(folder).join(", ")}`);
      printError(
        "with capgate and wrangler installed, run in that folder: npx wrangler deploy, and then npx wrangler secret put CAPGATE_ADMIN_KEY",
      );
    });
}
