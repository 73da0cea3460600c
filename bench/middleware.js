// Each framework under wrk, without the middleware and with it.

import { spawn } from "node:child_process";
import { openSync } from "node:fs";
import { tokenFor, trustedIssuers } from "../e2e/middleware/support.ts";
import { freePort } from "../e2e/support/lambda.ts";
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
const SETTINGS = { Alone: undefined, "Log off": { log: false }, "Log on": {} };

async function start(framework, settings, folder) {
  const port = await freePort();
  const options = settings ? [JSON.stringify({ trustedIssuers, ...settings })] : [];
  const server = spawn(
    process.execPath,
    ["e2e/middleware/small-app.js", framework, port, ...options],
    {
      stdio: ["ignore", openSync(`${folder}/${port}.log`, "w"), "inherit"],
    },
  );
  return { url: `http://127.0.0.1:${port}/notes/n-17`, stop: () => server.kill() };
}

async function race(framework, folder) {
  const authorization = `Bearer ${Buffer.from(await tokenFor(POLICY)).toString("base64url")}`;
  const servers = [];
  const rows = [];
  try {
    for (const each of Object.values(SETTINGS)) servers.push(await start(framework, each, folder));
    for (const [name, request] of Object.entries(REQUESTS)) {
      const headers = {
        authorization,
        ...(request.body && { "content-type": "application/json" }),
      };
      const loads = servers.map(({ url }) => ({ url, headers, expected: '"ran"', ...request }));
      const [alone, ...others] = await raceLoads(loads);
      rows.push([`${framework}, ${name}`, alone[1], ...others.map(([, , share]) => share)]);
    }
    return rows;
  } finally {
    for (const { stop } of servers) stop();
  }
}

export default function benchMiddleware() {
  return inScratchFolder(async (folder) => {
    const rows = [];
    for (const each of ["express", "fastify", "hono"]) rows.push(...(await race(each, folder)));
    printTable(
      "Requests a second, and the share that the middleware keeps, on a seen token.",
      ["", ...Object.keys(SETTINGS)],
      rows,
    );
  });
}
