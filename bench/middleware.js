// Each framework under wrk, without the middleware and with it.

import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import { tokenFor, trustedIssuers } from "../e2e/middleware/support.ts";
import { freePort } from "../e2e/support/lambda.ts";
import { serveOnWorkerd } from "./gate.js";
import { printTable } from "./measure.js";
import { inScratchFolder, raceLoads } from "./wrk.js";

const POLICY = `
servers:
  notes:
    - tools: read
      arguments: { id: { like: "n-*" } }
    - tools: write
      arguments: { id: { like: "n-*" }, text: {}, priority: { max: 5 } }`;

const write = (text) => ({ body: JSON.stringify({ text, priority: 3 }) });
const REQUESTS = {
  GET: { method: "GET" },
  POST: write("Buy milk, and ring the plumber about the boiler."),
  "POST, 50 KB": write("Buy milk. ".repeat(5000)),
};
const SETTINGS = {
  Alone: undefined,
  "The kernel's check alone": { onlyCheck: true },
  "Log off": { log: false },
  "Log on": {},
};

async function startInNode(framework, folder) {
  const servers = [];
  for (const settings of Object.values(SETTINGS)) {
    const port = await freePort();
    const options = settings ? [JSON.stringify({ trustedIssuers, ...settings })] : [];
    const stdio = ["ignore", openSync(`${folder}/${port}.log`, "w"), "inherit"];
    const args = ["e2e/middleware/small-app.js", framework, port, ...options];
    servers.push({ port, child: spawn(process.execPath, args, { stdio }) });
  }
  return {
    ports: servers.map(({ port }) => port),
    stop: () => servers.map(({ child }) => child.kill()),
  };
}

function startOnWorkerd(folder) {
  const workerWith = (settings) => `
    import { createKernel } from "./dist/web.js";
    import { capgate } from "./dist/hono-web.js";
    import { middlewareOf, smallHono } from "./e2e/middleware/small-api.js";
    const settings = ${JSON.stringify(settings && { trustedIssuers, ...settings })};
    export default smallHono(middlewareOf("hono", settings, { capgate, createKernel }));`;
  return serveOnWorkerd({ ...Object.values(SETTINGS).map(workerWith) }, folder);
}

async function race(name, { ports, stop }) {
  const authorization = `Bearer ${Buffer.from(await tokenFor(POLICY)).toString("base64url")}`;
  const rows = [];
  try {
    for (const [kind, request] of Object.entries(REQUESTS)) {
      const type = request.body && { "content-type": "application/json" };
      const common = { headers: { authorization, ...type }, expected: '"ran"', ...request };
      const urlOf = (port) => `http://127.0.0.1:${port}/notes/n-17`;
      const loads = Object.values(ports).map((port) => ({ url: urlOf(port), ...common }));
      const [alone, ...others] = await raceLoads(loads, 21);
      rows.push([`${name}, ${kind}`, alone[1], ...others.map(([, , share]) => share)]);
    }
    return rows;
  } finally {
    stop();
  }
}

export default function benchMiddleware() {
  return inScratchFolder(async (folder) => {
    const rows = [];
    for (const name of ["Express", "Fastify", "Hono"])
      rows.push(...(await race(name, await startInNode(name.toLowerCase(), folder))));
    rows.push(...(await race("Hono on workerd", await startOnWorkerd(folder))));
    printTable(
      "Requests a second, and the share that the middleware keeps, on a seen token.",
      ["", ...Object.keys(SETTINGS)],
      rows,
    );
  });
}
