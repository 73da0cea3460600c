// Runs the shell of a built checkout in workerd, with tools that answer through a service binding.

import { readFileSync } from "node:fs";
import { createShellClient } from "capgate/shell/client";
import { Response } from "miniflare";
import { serveWorkers } from "../../build/workerd.ts";
import { bundleIn } from "./bundle.ts";
import { ADMIN_SECRET } from "./fixtures.ts";

/** Answers as an HTTP tool, an MCP server and a webhook would. Whatever it runs costs 40 cents. */
function workingTool({ path, body }) {
  if (path !== "/mcp")
    return new Response(`{"ran":${body}}`, { headers: { "x-capgate-cost": "40 USD" } });
  const { id, method, params } = JSON.parse(body);
  if (id === undefined) return new Response(null, { status: 202 });
  const result =
    method === "initialize"
      ? { protocolVersion: params.protocolVersion, capabilities: { tools: {} } }
      : { content: [{ type: "text", text: "found" }] };
  return Response.json({ jsonrpc: "2.0", id, result });
}

export async function startShell(checkout) {
  const source = readFileSync(new URL("shell-worker.ts", import.meta.url), "utf8");
  const contents = await bundleIn(checkout, source, "workerd");
  const tool = { seen: [], answer: workingTool };
  async function serveTool(request) {
    const { pathname: path } = new URL(request.url);
    const seen = { path, headers: Object.fromEntries(request.headers), body: await request.text() };
    tool.seen.push(seen);
    return tool.answer(seen);
  }
  const worker = {
    modules: [{ type: "ESModule", path: "worker.js", contents }],
    compatibilityDate: "2026-04-01",
    compatibilityFlags: ["nodejs_compat"],
    durableObjects: { TENANTS: { className: "ShellTenant", useSQLite: true } },
    bindings: { CAPGATE_ADMIN_KEY: ADMIN_SECRET, BUSY__AUTH: "Bearer tools" },
    serviceBindings: { BUSY__TOOLS: serveTool, OLD__TOOLS: serveTool },
  };
  const runtime = await serveWorkers([worker]);
  const url = (await runtime.ready).origin;
  const inside = async (name, body) =>
    (await fetch(`${url}/test/${name}`, { method: "POST", body: JSON.stringify(body) })).json();
  return {
    tool,
    client: (key, tenant) => createShellClient({ url, key, tenant }),
    /** The answer's status and text, which a client's parser has not touched. */
    async ask(key, path, body) {
      const headers = { authorization: `Bearer ${key}` };
      const response = await fetch(url + path, { method: body ? "POST" : "GET", headers, body });
      return { status: response.status, text: await response.text() };
    },
    /** Gives the rows of the last statement. */
    sql: (name, ...statements) => inside(name, { statements }),
    /** Sets every tenant's clock, and rings this one's alarm. */
    setTime: (name, time) => inside(name, { time }),
    stop: () => runtime.dispose(),
  };
}
