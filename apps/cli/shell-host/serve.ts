// `capgate shell serve`: from a data folder to a shell that runs until it is told to stop.

import { once } from "node:events";
import { chmod, mkdir, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer, type Server } from "node:net";
import { resolve } from "node:path";
import { rootCertificates } from "node:tls";
import { isLoopback, originOf } from "../../../adapters/node/serve/http/index.ts";
import { EXIT, Misuse } from "../exit.ts";
import { fileError, readText } from "../input.ts";
import { printError } from "../output.ts";
import { onStopSignals } from "../stop-signals.ts";
import { type Lock, takeLock } from "./lock.ts";
import { adminKey, hiding, tenantSecrets } from "./secrets.ts";
import { findWorkerd, Workerd } from "./workerd.ts";

export interface ShellHostOptions {
  readonly data: string;
  readonly host: string;
  readonly port: number;
  readonly allowedHosts: readonly string[];
  readonly drainSeconds: number;
}

// In the data folder.
const ADMIN_KEY = "admin.key";
const DATABASES = "databases";
const RUNNING = "running";

/** @returns The exit code. */
export async function serveShell(options: ShellHostOptions): Promise<number> {
  const { host, port, allowedHosts, drainSeconds } = options;
  const program = findWorkerd();
  const secrets = tenantSecrets();
  const roots = await trustedRoots();
  const data = resolve(options.data);
  const lock = await enter(data);
  try {
    const { key, note } = await adminKey(resolve(ADMIN_KEY));
    const rootsFile = resolve(RUNNING, "roots.pem");
    await writeFile(rootsFile, roots);
    const env = {
      CAPGATE_ADMIN_KEY: key,
      CAPGATE_SECRETS: JSON.stringify(secrets),
      CAPGATE_ALLOWED_HOSTS: [host, ...allowedHosts].join().toLowerCase(),
      SSL_CERT_FILE: rootsFile,
    };
    const censor = hiding([key, ...Object.values(secrets)]);
    const http = await listen(host, port);
    const address = http.address() as AddressInfo;
    const workerd = new Workerd({ program, databases: DATABASES, http, lock, env, censor });
    await workerd.ready();

    const exitCode = runUntilSignal(workerd, drainSeconds);
    printError(note);
    const names = Object.keys(secrets).sort();
    if (names.length > 0) printError(`the tenants' secrets are ${names.join(", ")}`);
    if (!isLoopback(address.address))
      printError("this is plain HTTP, so put a proxy with TLS between it and other machines");
    printError(`serving the shell at ${originOf(address)}`);
    return await exitCode;
  } finally {
    await rm(lock.path, { force: true });
  }
}

/** Makes the folder this process's own: private, locked, and the working directory. */
async function enter(data: string): Promise<Lock> {
  // workerd inherits it. The databases hold signing keys.
  process.umask(0o077);
  try {
    await mkdir(data, { recursive: true });
    // So that the lock's path is short, wherever the folder is.
    process.chdir(data);
    for (const folder of [DATABASES, RUNNING]) {
      await mkdir(folder, { recursive: true });
      await chmod(folder, 0o700);
    }
    const lock = await takeLock(RUNNING);
    if (lock) return lock;
  } catch (error) {
    const isFile = (error as NodeJS.ErrnoException).code === "EEXIST";
    throw isFile ? new Misuse(`${data}: a file is where a folder must be`) : fileError(data, error);
  }
  throw new Misuse(`${data}: another shell is using this folder; stop it, or give another --data`);
}

/** Node's, since a small container has none of its own. */
async function trustedRoots(): Promise<string> {
  const { NODE_EXTRA_CA_CERTS: extra } = process.env;
  return [...rootCertificates, extra ? await readText(extra) : ""].join("\n");
}

/** Here and not in workerd, whose complaint is a stack trace. */
async function listen(host: string, port: number): Promise<Server> {
  const server = createServer().listen(port, host);
  await once(server, "listening").catch(({ code }: NodeJS.ErrnoException) => {
    const cause = code === "EADDRINUSE" ? "it is in use" : code;
    throw new Misuse(`cannot listen on ${host}, port ${port}: ${cause}; see --host and --port`);
  });
  return server;
}

async function runUntilSignal(workerd: Workerd, drainSeconds: number): Promise<number> {
  let drained: Promise<boolean> | undefined;
  onStopSignals({
    drain: () => {
      drained = workerd.drain(drainSeconds);
    },
    end: () => workerd.kill(),
  });
  const how = await workerd.ended;
  if (await drained) return EXIT.ok;
  printError(
    drained
      ? "stopped with calls in flight, which the next start treats as after a crash"
      : `workerd stopped by itself (${how})`,
  );
  return EXIT.no;
}
