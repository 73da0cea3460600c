// The reverse proxies, each run on loopback with its file from examples/proxies.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findOnPath } from "../support/install-chromium.ts";
import { freePort } from "../support/lambda.ts";
import { startEnvoyMock } from "./envoy-mock.ts";
import { send } from "./support.ts";

export const FILES = {
  nginx: "nginx.conf",
  caddy: "Caddyfile",
  traefik: "traefik.yaml",
  envoy: "envoy.yaml",
};

export const exampleOf = (name) => readFileSync(`examples/proxies/${FILES[name]}`, "utf8");

export const AUTH_REQUEST = readFileSync("examples/proxies/nginx-auth-request.conf", "utf8");

/** For `describe.skipIf`. In CI a missing proxy is a failure. */
export function lacks(name) {
  if (name === "envoy" || findOnPath(name)) return false;
  const obstacle = `${name} is not on PATH (Debian: nginx and caddy; conda-forge: traefik)`;
  if (process.env.CAPGATE_REQUIRE_PROXIES) throw new Error(obstacle);
  console.warn(`Skipped the tests behind ${name}: ${obstacle}`);
  return true;
}

const TEMP_PATHS = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
  .map((kind) => `${kind}_temp_path ${kind};`)
  .join(" ");

/** What goes around each example: the arguments, and the whole file. */
const PROGRAMS = {
  nginx: (config, { folder, http2 }) => ({
    args: ["-p", folder, "-c", "config", "-e", "stderr"],
    file: `user ${userInfo().username}; daemon off; pid pid; error_log stderr; events {}
      http { access_log off; ${TEMP_PATHS}
      ${config.replace(/listen .*;/, `$& listen 127.0.0.1:${http2} http2;`)} }`,
  }),
  caddy: (config) => ({
    args: ["run", "--adapter", "caddyfile", "--config", "config"],
    file: `{\nadmin off\nauto_https off\nservers {\nprotocols h1 h2c\n}\n}\n${config}`,
  }),
  traefik: (config, { port }) => ({
    args: [
      "--global.checkNewVersion=false",
      "--global.sendAnonymousUsage=false",
      `--entryPoints.web.address=127.0.0.1:${port}`,
      "--providers.file.filename=config.yaml",
      "--providers.providersThrottleDuration=1ms",
    ],
    name: "config.yaml",
    file: config,
  }),
};

/**
 * Gives `port`, the port for `http2` without TLS, and `stop()`. A proxy that rejects its file gives
 * only `failure`.
 */
export async function startProxy(name, { gate, api }, config = exampleOf(name)) {
  const port = await freePort();
  const http2 = name === "nginx" ? await freePort() : port;
  const ports = { 8000: port, 8080: gate, 3000: api };
  const local = config.replace(/\b(8000|8080|3000)\b/g, (given) => ports[given]);
  if (name === "envoy") return { port, stop: await startEnvoyMock(local) };

  const folder = mkdtempSync(join(tmpdir(), "capgate-proxy-"));
  const program = PROGRAMS[name](local, { folder, port, http2 });
  writeFileSync(join(folder, program.name ?? "config"), program.file);
  const env = { PATH: process.env.PATH, HOME: folder };
  const child = spawn(name, program.args, { cwd: folder, env });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
  async function stop() {
    // Only nginx has a worker to end, and the others would wait for idle connections.
    child.kill(name === "nginx" ? "SIGTERM" : "SIGKILL");
    await closed;
    rmSync(folder, { recursive: true });
  }
  const deadline = Date.now() + 30_000;
  // Traefik keeps running when it rejects a file.
  while (child.exitCode === null && !/ERR/.test(output) && Date.now() < deadline) {
    if (await isReady(port)) return { port, http2, stop };
    await sleep(10);
  }
  await stop();
  return { failure: output };
}

/** Traefik listens before it has read its routes. */
function isReady(port) {
  return send({ port }, "GET /ready").then(
    ({ body }) => body !== "404 page not found\n",
    () => false,
  );
}
