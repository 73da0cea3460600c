// The built shell on bare workerd, with the heap that Cloudflare gives it.

import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { bareWorkerd } from "../support/shell/bare-workerd.ts";

export async function startOnSmallHeap(adminSecret) {
  const folder = mkdtempSync(join(tmpdir(), "capgate-"));
  const start = await bareWorkerd("dist/shell.js", folder, adminSecret);
  const file = join(folder, "config.capnp");
  const config = readFileSync(file, "utf8");
  if (!config.includes("sockets =")) throw new Error("there is no place for the heap's limit");
  writeFileSync(file, config.replace("sockets =", 'v8Flags = ["--max-old-space-size=128"], $&'));
  let server = await start();
  return {
    get url() {
      return server.url;
    },
    /** With kill -9. The new process has another URL. */
    async restart() {
      await server.kill();
      server = await start();
    },
    async stop() {
      await server.kill();
      rmSync(folder, { recursive: true });
    },
  };
}
