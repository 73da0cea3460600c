// Runs Workers in workerd on this machine, for `npm start` and the tests.

import { readFileSync } from "node:fs";
import { Miniflare, type MiniflareOptions, type WorkerOptions } from "miniflare";
import { bundleWhole } from "./bundles.ts";

const compatibilityDate = /^compatibility_date = "(.+)"/m.exec(
  readFileSync("wrangler.toml", "utf8"),
)?.[1];

export async function workerFrom(
  entry: string,
  options: Partial<WorkerOptions> = {},
): Promise<WorkerOptions> {
  const contents = await bundleWhole(entry, {
    conditions: ["workerd"],
    external: ["cloudflare:*", "node:*"],
  });
  return {
    compatibilityDate,
    modules: [{ type: "ESModule", path: "worker.js", contents }],
    ...options,
  } as WorkerOptions;
}

/** The shell, as shell/wrangler.toml deploys it. */
export function shellFrom(entry: string, options: Partial<WorkerOptions>): Promise<WorkerOptions> {
  return workerFrom(entry, {
    name: "shell",
    compatibilityFlags: ["nodejs_compat"],
    durableObjects: { TENANTS: { className: "ShellTenant", useSQLite: true } },
    ...options,
  });
}

/** Serves the first worker on loopback; the others are reached through its bindings. */
export async function serveWorkers(
  workers: WorkerOptions[],
  options: Partial<MiniflareOptions> = {},
): Promise<Miniflare> {
  const runtime = new Miniflare({
    host: "127.0.0.1",
    port: 0,
    cf: false,
    ...options,
    workers,
  } as MiniflareOptions);
  try {
    await runtime.ready;
    return runtime;
  } catch (error) {
    await runtime.dispose().catch(() => undefined);
    throw error;
  }
}
