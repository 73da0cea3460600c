// `capgate proxy`: from its flags to its exit. A desktop client starts it with no shell and in a
// folder of the client's choice, and shows only its standard error.

import { existsSync } from "node:fs";
import { isAbsolute, resolve } from "node:path";
import { openLineFile, readConfig, runProxy } from "../../../adapters/node/index.ts";
import { isInlineKey, looksPasted } from "../../../host/crypto/index.ts";
import { defaultServerName } from "../draft/server-name.ts";
import { Misuse } from "../exit.ts";
import { fileError, parseDuration, readKeyFile, readText } from "../input.ts";
import { printError } from "../output.ts";
import { loadPolicy, withHome } from "../policy-file.ts";
import { isUrl, readTrustFlag } from "../trust-flag.ts";
import { addressOf } from "./init.ts";

type Flags = { readonly observe?: true } & Partial<
  Record<
    "policy" | "token" | "key" | "server" | "url" | "config" | "askTimeout" | "record" | "log",
    string
  > &
    Record<"trust" | "header", string[]>
>;

const LONGEST_WAIT = 86_400;

export async function proxy(command: string[], flags: Flags): Promise<never> {
  const { server, url, header = [], observe = false } = flags;
  if (flags.policy === undefined && flags.token === undefined && !observe)
    throw new Misuse("give --policy, which capgate init drafts, or --token with --trust");
  if (flags.token === undefined && (flags.trust ?? flags.key) !== undefined)
    throw new Misuse("--trust and --key go with --token");
  const hasOwnServer = flags.config === undefined || command.length + header.length > 0 || url;
  const address = hasOwnServer ? serverAt(addressOf(command, url, header)) : undefined;

  const files: string[] = [];
  const toRead = (flag: string, given: string): string => {
    const path = pathOf(flag, given);
    if (!existsSync(path)) throw notFound(flag, given);
    files.push(path);
    return path;
  };
  const toWrite = (flag: string, given: string) => {
    const path = pathOf(flag, given);
    if (files.includes(path)) throw new Misuse(`--${flag} needs a file of its own`);
    files.push(path);
    if (!isAbsolute(withHome(given))) printError(`--${flag} goes to ${path}`);
    try {
      return openLineFile(path, printError);
    } catch (error) {
      throw fileError(path, error);
    }
  };

  const policy = ifGiven(flags.policy, (given) => toRead("policy", given));
  const config = ifGiven(flags.config, (given) => readConfig(toRead("config", given)));
  const token = await ifGiven(flags.token, async (given) => ({
    text: (await readText(toRead("token", given))).trim(),
    trustedIssuers: await readTrustFlag(
      (flags.trust ?? []).map((each) =>
        isUrl(each) || isInlineKey(each) ? each : toRead("trust", each),
      ),
    ),
    key: await ifGiven(flags.key, (key) => readKeyFile(toRead("key", key))),
  }));
  if (observe) printError("--observe is on, so denied calls run");

  const { exitCode, signal } = await runProxy({
    policy: ifGiven(policy, (file) => ({ file, read: async () => (await loadPolicy(file)).scope })),
    token,
    address,
    config,
    server,
    defaultServerName,
    observe,
    askTimeoutMs: ifGiven(flags.askTimeout, readAskTimeout),
    record: ifGiven(flags.record, (given) => toWrite("record", given)),
    log: ifGiven(flags.log, (given) => toWrite("log", given)),
    files,
    secretFiles: (["token", "key", "record"] as const).flatMap(
      (flag) => ifGiven(flags[flag], (given) => pathOf(flag, given)) ?? [],
    ),
    warn: printError,
  });
  if (signal !== undefined) process.removeAllListeners(signal).kill(process.pid, signal);
  process.exit(exitCode ?? 1);
}

function ifGiven<T>(given: string | undefined, read: (given: string) => T): T | undefined {
  return given === undefined ? undefined : read(given);
}

function serverAt(address: ReturnType<typeof addressOf>) {
  if ("url" in address)
    return { url: address.url, headers: Object.fromEntries(new Headers([...address.headers])) };
  const [command = "", ...args] = address.command;
  return { command, args };
}

function readAskTimeout(given: string): number {
  const seconds = parseDuration(given, "ask-timeout");
  if (seconds < 1 || seconds > LONGEST_WAIT) throw new Misuse("--ask-timeout takes 1s to 24h");
  return seconds * 1000;
}

function pathOf(flag: string, given: string): string {
  if (given === "-") throw new Misuse(`--${flag} takes a file, since stdin and stdout carry MCP`);
  return resolve(withHome(given));
}

function notFound(flag: string, given: string): Misuse {
  if (looksPasted(given)) return new Misuse(`--${flag} takes the name of a file, not its content`);
  const path = withHome(given);
  const where = isAbsolute(path)
    ? ""
    : ` in ${process.cwd()}, where capgate was started; give its full path`;
  return new Misuse(`--${flag}: there is no file ${path}${where}`);
}
