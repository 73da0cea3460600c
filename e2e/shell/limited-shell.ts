import { once } from "node:events";
import { createServer } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { afterAll, beforeAll, beforeEach, onTestFinished } from "vitest";
import { serveWorkers, shellFrom } from "../../build/workerd.ts";
import { ADMIN_SECRET, setUpTenant, startTool } from "../support/shell.ts";

/** The shell under Cloudflare's connection limit: `plain`, or `guarded` by a user's own guard. */
export function useLimitedShell(kind) {
  const shell = {
    tenant: (given) => setUpTenant(shell.url, shell.tool.url, given),
    /** The requests that have waited in the platform's queue since this was last asked. */
    queued: async () => (await fetch(`${shell.url}/queued`)).json(),
  };
  beforeAll(async () => {
    shell.tool = await startTool();
    const bindings = { CAPGATE_ADMIN_KEY: ADMIN_SECRET, SHELL: kind };
    const worker = await shellFrom("e2e/shell/limited-worker.ts", { bindings });
    shell.runtime = await serveWorkers([worker]);
    shell.url = (await shell.runtime.ready).origin;
  });
  beforeEach(async () => {
    shell.tool.reset();
    await shell.queued();
  });
  afterAll(async () => {
    shell.tool?.close();
    await shell.runtime?.dispose();
  });
  return shell;
}

/** Serves a Node listener on loopback until the test ends, and gives its URL. */
export async function listen(listener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** The same for a function from `Request` to `Response`. */
export const serve = (answer) =>
  listen(getRequestListener(answer, { overrideGlobalObjects: false }));
