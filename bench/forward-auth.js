// nginx with the file from examples/proxies, asking `capgate serve`, beside a server that says yes to
// everything and beside the gate as nginx's upstream.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, openSync, readFileSync, writeFileSync } from "node:fs";
import { generateKey, issue } from "../dist/node.js";
import { printTable } from "./measure.js";
import { inScratchFolder, raceLoads } from "./wrk.js";

const [API, YES, GATE, FRONT] = [8810, 8811, 8812, 8820];

const ALWAYS_YES = `require("node:http").createServer((request, response) =>
  request.resume().on("end", () =>
    response.writeHead(200, { "x-accel-redirect": "@capgate_allowed", "content-length": 0 }).end()),
).listen(${YES}, "127.0.0.1")`;

const asking = (gate, port) =>
  readFileSync("examples/proxies/nginx.conf", "utf8")
    .replace(/(upstream |\/\/)(capgate|api)\b/g, `$1$2${port}`)
    .replace(/8000|8080|3000/g, (given) => ({ 8000: port, 8080: gate, 3000: API })[given]);

const SERVERS = {
  "Asking a Node server that checks nothing": (port) => asking(YES, port),
  "Asking capgate serve": (port) => asking(GATE, port),
  "Passing requests through capgate serve": (port) => `
    upstream gate { server 127.0.0.1:${GATE}; keepalive 16; }
    server { listen 127.0.0.1:${port}; location / {
      proxy_pass http://gate; proxy_http_version 1.1;
      proxy_set_header Connection ""; proxy_set_header Host localhost; } }`,
};

const nginxConfig = () => `daemon off; pid pid; events {}
  http { access_log off;
    ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`).join(" ")}
    server { listen 127.0.0.1:${API}; return 200 ran; }
    ${Object.values(SERVERS)
      .map((server, at) => server(FRONT + at))
      .join("\n")} }`;

async function race(folder) {
  const [key, agent] = [await generateKey(), await generateKey()];
  const rules = { path: { under: "/workspace" }, text: {} };
  const policy = { servers: { fs: [{ tools: "write_file", arguments: rules }] } };
  const token = await issue({ key, subject: agent.publicKey, policy });
  const config = {
    forwardAuth: "nginx",
    upstream: `http://127.0.0.1:${API}`,
    trustedIssuers: [key.publicKey],
    routes: [{ method: "POST", path: "/file", server_id: "fs", tool_name: "write_file" }],
    authority: { store: "counts" },
    serve: { port: GATE },
  };
  chmodSync(folder, 0o755);
  writeFileSync(`${folder}/capgate.json`, JSON.stringify(config));
  writeFileSync(`${folder}/nginx.conf`, nginxConfig());
  const stdio = ["ignore", openSync(`${folder}/log`, "w"), "ignore"];
  const children = [
    [process.execPath, "-e", ALWAYS_YES],
    [process.execPath, "dist/cli.js", "serve", "--config", `${folder}/capgate.json`],
    ["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"],
  ].map(([command, ...args]) => spawn(command, args, { stdio }));
  const exits = children.map((child) => once(child, "exit"));
  try {
    for (const bytes of [100, 100_000]) {
      const loads = Object.keys(SERVERS).map((name, at) => ({
        name,
        url: `http://127.0.0.1:${FRONT + at}/file`,
        headers: { "content-type": "application/json", "x-chio-capability": token },
        body: JSON.stringify({ path: "/workspace/a.txt", text: "x".repeat(bytes) }),
        expected: "ran",
      }));
      const title = `Calls of ${bytes} bytes through nginx, with the log on.`;
      printTable(title, ["", "Calls/s", "Share"], await raceLoads(loads));
    }
  } finally {
    for (const child of children) child.kill();
    await Promise.all(exits);
  }
}

export default function benchForwardAuth() {
  return inScratchFolder(race);
}
