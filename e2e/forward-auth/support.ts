// An API that records what reaches it, the gates that a proxy asks, and a client that changes nothing.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:http2";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { createAdaptorServer } from "@hono/node-server";
import { createAuthority, memoryStore } from "capgate/authority";
import { createGate } from "capgate/worker";
import { canonical, grant, issuer, mintOwn } from "../support/tokens.ts";
import { startSdk } from "../telemetry/sdk.js";

const route = (method, path, tool_name, more) => ({
  method,
  path,
  server_id: "s",
  tool_name,
  ...more,
});

export const ROUTES = [
  route("GET", "/file", "read"),
  route("HEAD", "/file", "read"),
  route("DELETE", "/file", "delete"),
  route("GET", "/notes/:id", "note"),
  route("POST", "/notes/:id", "note"),
  route("DELETE", "/notes/:id", "note"),
  route("POST", "/notes:search", "note"),
  route("POST", "/send", "send"),
  route("PUT", "/upload", "upload", { opaque: true }),
  route("POST", "/upload", "upload", { opaque: true }),
];

export const GRANTS = [
  grant([], { tool_name: "read", arguments: { path: { under: "/workspace" } } }),
  grant([], { tool_name: "note" }),
  // It takes no argument, so only its body can make a call to it wrong.
  grant([], { tool_name: "send", arguments: {} }),
  grant([], { tool_name: "upload" }),
];

export const tokenOf = (grants = GRANTS, fields = {}) =>
  Buffer.from(canonical(mintOwn(grants, fields))).toString("base64url");

export const TOKEN = tokenOf();
export const JSON_TYPE = { "content-type": "application/json" };

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: server.address().port, stop: () => server.close().closeAllConnections() };
}

/** `take()` gives the requests that have reached it since the last time. */
export async function startApi() {
  const seen = [];
  const server = createServer({ maxHeaderSize: 2 ** 17 }, async (message, response) => {
    const { method, url, headers } = message;
    const entry = { method, url, headers };
    seen.push(entry);
    entry.body = await buffer(message).catch(() => undefined);
    response.writeHead(url.includes("missing") ? 404 : 200, { "content-type": "text/x-api" });
    response.end("ran");
  });
  return { ...(await listening(server)), take: () => seen.splice(0) };
}

/** Caddy passes the requests that have bodies to the gate. */
const optionsFor = (forwardAuth, api) => ({
  forwardAuth,
  trustedIssuers: [issuer.hex],
  routes: ROUTES,
  ...(forwardAuth === "caddy" && { upstream: `http://127.0.0.1:${api.port}` }),
});

export const GATES = {
  /** This one has a tracer, and gives its `spans()`. */
  async createGate(proxy, api) {
    const { options, spans } = startSdk();
    const authorize = createAuthority({ revocations: false, store: memoryStore() });
    const { fetch } = createGate({ ...optionsFor(proxy, api), ...options, authorize, log: false });
    const serverOptions = { maxHeaderSize: 2 ** 17 };
    const server = createAdaptorServer({ fetch, serverOptions, overrideGlobalObjects: false });
    return { ...(await listening(server)), spans };
  },

  async serve(proxy, api) {
    const cwd = mkdtempSync(join(tmpdir(), "capgate-"));
    writeFileSync(join(cwd, "capgate.json"), JSON.stringify(optionsFor(proxy, api)));
    const args = "serve --config capgate.json --port 0 --store counts".split(" ");
    const stdio = ["ignore", "ignore", "pipe"];
    const child = spawn(process.execPath, [resolve("dist/cli.js"), ...args], { cwd, stdio });
    const exited = once(child, "exit");
    const [notes] = await once(child.stderr, "data");
    async function stop() {
      child.kill("SIGKILL");
      await exited;
      rmSync(cwd, { recursive: true });
    }
    const [, port] = /127\.0\.0\.1:(\d+)/.exec(notes) ?? [];
    if (port) return { port, stop };
    await stop();
    throw new Error(`${notes}`);
  },
};

const replyOf = (status, headers, body) => ({
  status,
  headers,
  body,
  error: /"error":"(\w+)"/.exec(body)?.[1],
});

/** @param how `length`, or else without a Content-Length: `chunked` or `http2`. */
export async function send(proxy, line, { headers: given, body, how = "length" } = {}) {
  // Without a port, Node would ask whatever listens on port 80.
  if (!proxy.port) throw new Error(`the proxy did not start: ${proxy.failure}`);
  const [method, path] = line.split(" ");
  const all = { host: "api.example", "x-chio-capability": TOKEN, ...given };
  const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
  if (how === "http2") return await sendHttp2(proxy.http2, method, path, headers, body);
  if (body !== undefined && how === "chunked") headers["transfer-encoding"] = "chunked";
  else if (body !== undefined) headers["content-length"] = Buffer.byteLength(body);
  const options = { host: "127.0.0.1", port: proxy.port, agent: false, method, path, headers };
  const [reply] = await once(request(options).end(body), "response");
  return replyOf(reply.statusCode, reply.headers, await text(reply));
}

async function sendHttp2(port, method, path, { host, ...headers }, body) {
  const session = connect(`http://127.0.0.1:${port}`).on("error", () => undefined);
  try {
    const all = { ":method": method, ":path": path, ":authority": host, ...headers };
    const stream = session.request(all, { endStream: body === undefined });
    if (body !== undefined) stream.end(body);
    const [reply] = await once(stream, "response");
    return replyOf(reply[":status"], reply, await text(stream));
  } finally {
    session.destroy();
  }
}
