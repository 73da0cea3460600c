// workerd with nothing in front of it, as one process that can be killed or timed.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { shellFrom } from "../../../build/workerd.ts";

const { default: WORKERD } = createRequire(import.meta.url)("workerd");

/** Writes the configuration into `folder`, and gives a function that starts a process on it. */
export async function bareWorkerd(entry, folder, adminSecret) {
  const { modules, compatibilityDate } = await shellFrom(entry, {});
  mkdirSync(join(folder, "data"), { recursive: true });
  writeFileSync(join(folder, "worker.js"), modules[0].contents);
  writeFileSync(
    join(folder, "config.capnp"),
    `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (
      sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
      services = [
        (name = "internet", network = (allow = ["127.0.0.1/32"])),
        (name = "echo", worker = (
          modules = [(name = "echo.js", esModule = "export default { fetch: async (request) => new Response(await request.text()) }")],
          compatibilityDate = "${compatibilityDate}")),
        (name = "disk", disk = (path = "data", writable = true)),
        (name = "main", worker = (
          modules = [(name = "worker.js", esModule = embed "worker.js")],
          compatibilityDate = "${compatibilityDate}",
          compatibilityFlags = ["nodejs_compat"],
          bindings = [
            (name = "CAPGATE_ADMIN_KEY", text = "${adminSecret}"),
            (name = "DEFAULT__ECHO", service = "echo"),
            (name = "TENANTS", durableObjectNamespace = "ShellTenant")],
          durableObjectNamespaces = [(className = "ShellTenant", uniqueKey = "shell", enableSql = true)],
          durableObjectStorage = (localDisk = "disk")))]);`,
  );
  return async function start() {
    const child = spawn(WORKERD, ["serve", "config.capnp", "--control-fd=3"], {
      cwd: folder,
      stdio: ["ignore", "ignore", "ignore", "pipe"],
    });
    const exited = once(child, "exit");
    const [message] = await Promise.race([once(child.stdio[3], "data"), exited]);
    if (child.exitCode !== null) throw new Error("workerd did not start");
    const kill = () => {
      child.kill("SIGKILL");
      return exited;
    };
    return { url: `http://127.0.0.1:${JSON.parse(message).port}`, kill };
  };
}
