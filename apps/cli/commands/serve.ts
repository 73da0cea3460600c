import { resolve } from "node:path";
import type { Command } from "commander";
import { messageOf } from "#core";
import type { Config, ServeOptions } from "../../../adapters/node/index.ts";
import { isInlineKey, readPublicKeys } from "../../../host/crypto/index.ts";
import { isSecureUrl, SECURE_URL } from "../../../host/kernel/index.ts";
import { addCommand, type FlagsOf, missing, repeatable } from "../command.ts";
import { EXIT, Misuse } from "../exit.ts";
import { parseCount, readKeysFlag } from "../input.ts";
import { printError } from "../output.ts";
import { onStopSignals } from "../stop-signals.ts";
import { isUrl, readKeySets } from "../trust-flag.ts";
import { addressOf } from "./init.ts";

type Flags = FlagsOf<typeof defineServe>;

function defineServe(program: Command) {
  return addCommand(program, "serve", {
    summary: "Run the gate as an HTTP server, in front of MCP servers that it starts or reaches",
    notes:
      "Each decision is a line of JSON on standard output. SIGTERM drains it.\nSet CAPGATE_METRICS_SECRET to serve /metrics to a scraper that presents it.",
    example:
      "capgate serve --trust issuer.pub --server fs -- npx @modelcontextprotocol/server-filesystem ~/work",
  })
    .usage("[options] (--server <id> (-- <command...> | --url <url>) | --config <file>)")
    .argument("[command...]", "What starts the server on stdio")
    .addOption(
      repeatable(
        "--trust <key|file|url>",
        "A trusted issuer's public key, or a key set's URL. Default: CHIO_TRUSTED_ISSUERS",
      ),
    )
    .option("--server <id>", "The name by which tokens know the server")
    .option("--url <url>", "Reach the server over HTTP instead")
    .addOption(repeatable("--header <header>", "With --url, such as 'Authorization: Bearer …'"))
    .option(
      "--config <file>",
      "A file with mcpServers, and any option of the gate or its authority",
    )
    .option("--host <address>", "Where to listen (default: 127.0.0.1)")
    .option("--port <number>", "0 takes any free port (default: 8080)")
    .addOption(
      repeatable("--allow-host <name>", "A name by which clients reach it, as through a proxy"),
    )
    .option("--store <folder>", "Where counts are kept (default: in your state folder)");
}

export function addServe(program: Command): void {
  defineServe(program).action(async (command, flags) => {
    const { readConfig, loadServe } = await import("../../../adapters/node/index.ts");
    const config = flags.config === undefined ? undefined : readConfig(flags.config);
    const trust = await trustOf(flags, config);
    const port = flags.port === undefined ? undefined : parseCount(flags.port, "port");
    const { startGate } = await loadServe();
    const gate = await startGate({
      ...trust,
      config,
      server: serverOf(command, flags, config),
      store: flags.store,
      serve: { host: flags.host, port, allowedHosts: flags.allowHost },
      metricsSecret: process.env.CAPGATE_METRICS_SECRET || undefined,
      warn: printError,
    });
    onStopSignals({
      drain: () => gate.drain().then(() => process.exit(EXIT.ok)),
      end: () => process.exit(EXIT.no),
    });
    for (const note of gate.notes) printError(note);
    // The gate fetches a set again when it needs it, so one that is down stops no start.
    for (const url of trust.issuerKeySets)
      readKeySets([url], "--trust").catch((error: unknown) => printError(messageOf(error)));
  });
}

function serverOf(
  command: string[],
  flags: Flags,
  config: Config | undefined,
): ServeOptions["server"] {
  const { url, header = [], server = config?.gate.mcp?.server_id } = flags;
  if (
    command.length === 0 &&
    url === undefined &&
    header.length === 0 &&
    flags.server === undefined
  )
    return undefined;
  const given = addressOf(command, url, header);
  const address =
    "url" in given
      ? { url: given.url, headers: Object.fromEntries(given.headers) }
      : { command: command[0] as string, args: command.slice(1) };
  return { name: server || missing("--server"), address };
}

async function trustOf(
  { trust }: Flags,
  config: Config | undefined,
): Promise<Pick<ServeOptions, "trustedIssuers" | "issuerKeySets" | "files">> {
  const issuerKeySets = trust?.filter(isUrl) ?? [];
  if (!issuerKeySets.every(isSecureUrl)) throw new Misuse(`--trust: expected ${SECURE_URL}`);
  const keys = trust?.filter((value) => !isUrl(value)) ?? [];
  const files = keys
    .filter((value) => value !== "-" && !isInlineKey(value))
    .map((file) => resolve(file));
  const isGiven = trust ?? config?.gate.trustedIssuers ?? config?.gate.issuerKeySets;
  const variable = process.env.CHIO_TRUSTED_ISSUERS;
  if (!isGiven && !variable && !config?.exchange) missing("--trust");
  const trustedIssuers = isGiven
    ? await readKeysFlag(keys, "trust")
    : readPublicKeys(variable || [], "CHIO_TRUSTED_ISSUERS");
  return { trustedIssuers, issuerKeySets, files };
}
