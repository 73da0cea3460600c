// The process that `server.ts` starts. It lists one server's tools, and when its parent lets go of it
// or dies, it ends the server with all that the server started.

import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { messageOf, quoteName, shorten } from "#core";
import type { Address, Listing, Reply } from "./server.ts";

// From dist/, where this runs.
const { version } = createRequire(import.meta.url)("../package.json");

/** The parent keeps the time. */
const PATIENT = { timeout: 2 ** 31 - 1 };
const MOST_PAGES = 1000;
const MS_TO_EXIT = 1000;

type Attempt = readonly [Transport, "legacy" | "auto"];

/**
 * The older handshake comes first, since nearly every server takes it. `auto` starts a command twice
 * and hides what the first says, and some older servers never answer its question.
 */
function attemptsOn(address: Address): Attempt[] {
  const modes = ["legacy", "auto"] as const;
  if ("command" in address) {
    const [command = "", ...args] = address.command;
    const { cwd = "." } = address;
    const env = (address.env ?? process.env) as Record<string, string>;
    return modes.map((mode) => [new StdioClientTransport({ command, args, env, cwd }), mode]);
  }
  const url = new URL(address.url);
  const requestInit: RequestInit = { headers: [...address.headers] };
  if (address.isActuator) requestInit.redirect = "manual";
  const options = { requestInit };
  return [
    ...modes.map((mode): Attempt => [new StreamableHTTPClientTransport(url, options), mode]),
    [new SSEClientTransport(url, options), "legacy"],
  ];
}

const opened: Transport[] = [];

async function connect(address: Address): Promise<Client> {
  const refusals: unknown[] = [];
  for (const [transport, mode] of attemptsOn(address)) {
    const options = { versionNegotiation: { mode }, listMaxPages: MOST_PAGES };
    const client = new Client({ name: "capgate", version }, options);
    opened.push(transport);
    try {
      await client.connect(transport, PATIENT);
      return client;
    } catch (error) {
      refusals.push(error);
      if (!(refusals[0] instanceof ProtocolError || refusals[0] instanceof SdkHttpError)) break;
    }
  }
  throw refusals[0];
}

async function list(address: Address): Promise<Listing> {
  const client = await connect(address);
  const capabilities = client.getServerCapabilities() ?? {};
  return {
    name: client.getServerVersion()?.name ?? "",
    tools: (await client.listTools(undefined, PATIENT)).tools,
    alsoHas: ["resources", "prompts"].filter((each) => each in capabilities),
    revision: client.getNegotiatedProtocolVersion(),
    isOnlySse: client.transport instanceof SSEClientTransport,
  };
}

/** The body of an HTTP error may repeat the URL or a header, and either may hold a key. */
function faultOf(error: unknown, address: Address): string {
  const { isActuator = false, hasSecrets = false } = "url" in address ? address : {};
  if (error instanceof SdkHttpError)
    return `the server answered with HTTP ${error.status}; ${fixFor(error.status, isActuator)}`;
  if (error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed)
    return "the server stopped before it listed its tools; check that the command starts an MCP server on stdio";
  const { path, code, cause } = error as NodeJS.ErrnoException;
  if (path !== undefined)
    return `cannot start ${quoteName(path)}: ${code === "ENOENT" ? "there is no such program" : code}`;
  const root = (cause instanceof Error ? cause : error) as NodeJS.ErrnoException;
  const detail = hasSecrets ? `error ${root.code ?? root.name}` : messageOf(root);
  return `cannot list the server's tools: ${shorten(detail.replace(/\s+/g, " "), 300)}`;
}

function fixFor(status: number, isActuator: boolean): string {
  if (status === 401 || status === 403)
    return `give its key with ${isActuator ? "--secret-header" : "--header"}`;
  if (!isActuator) return "check --url";
  return status < 400 ? "the shell follows no redirect, so give the final URL" : "check --from";
}

async function close(transport: Transport): Promise<void> {
  if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession();
  await transport.close();
}

/** The library signals only the process that it started, which is `npx` and not the server. */
async function endAll(): Promise<void> {
  if (process.platform === "win32") spawnSync("taskkill", ["/pid", `${process.pid}`, "/t", "/f"]);
  const closed = Promise.allSettled(opened.map(close));
  process.on("SIGTERM", () => undefined);
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    await Promise.race([closed, sleep(MS_TO_EXIT)]);
    process.kill(-process.pid, signal);
  }
}

process.once("disconnect", endAll);
process.once("message", async (address: Address) => {
  const reply: Reply = await list(address).catch((error: unknown) => ({
    fault: faultOf(error, address),
  }));
  if (process.connected) process.send?.(reply);
});
