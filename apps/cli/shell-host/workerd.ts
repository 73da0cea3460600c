// workerd as a child process, which does not outlive this one.

import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { get } from "node:http";
import { createRequire } from "node:module";
import type { Server } from "node:net";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { startWatchdog, unwatch, watch } from "../../../adapters/node/transport/process/index.ts";
import { Misuse } from "../exit.ts";
import { printError } from "../output.ts";
import type { Lock } from "./lock.ts";

// From dist/, where this runs.
const load = createRequire(import.meta.url);
const CONFIG = fileURLToPath(new URL("../shell/workerd-serve.capnp", import.meta.url));

/** The shell answers within five seconds of admitting a call. */
const MS_TO_ANSWER = 6000;

/** The path of the program. */
export function findWorkerd(): string {
  if (process.platform === "win32")
    throw new Misuse("shell serve runs on Linux and macOS; on Windows, use WSL or a container");
  try {
    return load("workerd").default;
  } catch (error) {
    // The package explains a missing binary itself.
    if ((error as NodeJS.ErrnoException).code !== "MODULE_NOT_FOUND") throw error;
    throw new Misuse(
      "shell serve needs workerd, Cloudflare's runtime; install it beside capgate with: npm install workerd",
    );
  }
}

export interface WorkerdOptions {
  readonly program: string;
  readonly databases: string;
  /** Both sockets become workerd's alone. */
  readonly http: Server;
  readonly lock: Lock;
  /** All of its environment. */
  readonly env: NodeJS.ProcessEnv;
  /** Applied to each line that it prints. */
  readonly censor: (line: string) => string;
}

/** Node has no public way to hand a listening socket to a program that is not Node. */
function fdOf(server: Server): number {
  return (server as unknown as { _handle: { fd: number } })._handle.fd;
}

export class Workerd {
  /** Gives the signal or the exit code. */
  readonly ended: Promise<string>;
  readonly #child: ChildProcess;
  readonly #controlPath: string;

  constructor({ program, databases, http, lock, env, censor }: WorkerdOptions) {
    const args = [
      ...["serve", CONFIG, `--directory-path=databases=${databases}`],
      ...["--socket-fd=control=4", "--socket-fd=http=5"],
    ];
    // The lock is given twice. On SIGTERM workerd closes the one that it knows of, and runs on.
    const sockets = [lock.server, lock.server, http].map(fdOf);
    const stdio: StdioOptions = ["ignore", "pipe", "pipe", ...sockets];
    startWatchdog(printError);
    // In a group of its own, or Ctrl-C would end it before the drain.
    const child = spawn(program, args, { env, stdio, detached: true });
    const { pid } = child;
    if (pid !== undefined) watch(pid);
    child.once("exit", () => unwatch(pid as number));
    http.close();
    lock.server.close();

    const relay = (input: Readable | null, output: NodeJS.WriteStream) =>
      input && createInterface({ input }).on("line", (line) => output.write(`${censor(line)}\n`));
    relay(child.stdout, process.stdout);
    relay(child.stderr, process.stderr);

    this.#child = child;
    this.#controlPath = lock.path;
    this.ended = once(child, "close").then(([code, signal]) => signal ?? `exit code ${code}`);
  }

  /** Resolves once it serves. */
  async ready(): Promise<void> {
    const isReady = await Promise.race([this.#ask("/"), this.ended.then(() => false)]);
    if (isReady) return;
    this.kill();
    throw new Error(`workerd did not start (${await this.ended})`);
  }

  /** Ends it. @returns Whether every call in flight finished in time. */
  async drain(seconds: number): Promise<boolean> {
    setTimeout(() => this.kill(), seconds * 1000).unref();
    const isDrained = await this.#ask("/drain");
    // On SIGTERM workerd waits only for its clients, even for one that never sends anything.
    this.#child.kill("SIGTERM");
    setTimeout(() => this.kill(), MS_TO_ANSWER).unref();
    return isDrained;
  }

  kill(): void {
    this.#child.kill("SIGKILL");
  }

  #ask(path: string): Promise<boolean> {
    return new Promise((resolve) => {
      get({ socketPath: this.#controlPath, path, agent: false }, (response) =>
        resolve(response.resume().statusCode === 204),
      ).on("error", () => resolve(false));
    });
  }
}
