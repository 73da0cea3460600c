// `capgate serve` as an operator meets it: its flags, what is not MCP, its log and its end.

import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { pemOf } from "../authority/support.ts";
import { AUDIENCE, everybody, FORM, listen, SECRET, useProvider } from "../oidc/support.ts";
import { commandLine } from "../support/command-line.ts";
import { setOf, startKeyServer } from "../support/key-sets.ts";
import { call, canonical, grant, issuer, keyNamed, stranger } from "../support/tokens.ts";
import {
  eventually,
  everyTool,
  follow,
  isAlive,
  RawClient,
  SCRIPTED,
  serve,
  tokenOf,
  valueIn,
} from "./support.ts";

const ONE_SERVER = ["--server", "s", "--", SCRIPTED.command, ...SCRIPTED.args];

/** `fetch` sets `Host` itself, and tidies the path. */
async function statusOf({ origin }, path, headers, method = "GET") {
  const [response] = await once(request(origin, { path, headers, method }).end(), "response");
  return response.resume().statusCode;
}

async function serverWith(handler) {
  const server = await listen(handler);
  onTestFinished(server.stop);
  return server.url;
}

test("one server is at /mcp under its own names, and the start says what the gate relies on", async () => {
  const gate = await serve({}, { args: ONE_SERVER });
  await eventually(() => gate.output.stderr.split("\n")).toEqual([
    `capgate: serving s at ${gate.origin}/mcp`,
    `capgate: counts are kept in ${gate.cwd}/state/capgate/counts`,
    "capgate: there is no revocation list, so a token is good until it expires",
    "",
  ]);
  expect(gate.origin).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(await (await fetch(`${gate.origin}/healthz`)).json()).toEqual({ status: "ok" });
  expect(await (await gate.client(undefined, "/mcp").connect()).run("echo", { value: 1 })).toBe(1);
  await eventually(() => gate.log().at(-1)).toMatchObject({
    outcome: "authorized",
    server_id: "s",
    tool_name: "echo",
  });
});

test("counts outlive a restart", async () => {
  const token = tokenOf("agent", [everyTool("s", { max_invocations: 1 })]);
  const first = await serve();
  await first.client(token).stateless().run("pid");
  first.child.kill();
  await first.exited;
  const second = await serve({}, { cwd: first.cwd });
  expect((await (await second.client(token).stateless().call("pid")).json()).result.isError).toBe(
    true,
  );
});

describe("a mistake is named", () => {
  const { sh, write } = commandLine();
  const trust = `--trust ${issuer.hex}`;
  test.each([
    ["--server s -- node", "--trust is required"],
    [`${trust} -- node`, "--server is required"],
    [trust, "give either one server"],
    [`${trust} --config both.json --server s -- node`, "give either one server"],
    [`${trust} --config typo.json`, "maxProcess"],
    [`${trust} --port 70000 --server s -- node`, "port"],
    [`${trust} --host= --server s -- node`, "an address to listen on"],
    ["--trust http://example.com/keys --server s -- node", "--trust: expected"],
  ])("serve %s", (args, message) => {
    write("both.json", JSON.stringify({ mcpServers: { s: SCRIPTED } }));
    write("typo.json", JSON.stringify({ mcpServers: { s: SCRIPTED }, serve: { maxProcess: 1 } }));
    expect(sh(`capgate serve --store counts ${args}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });

  test("a port that is taken", async () => {
    const { port } = new URL(await serverWith());
    const { stderr } = sh(
      `capgate serve --store counts ${trust} --port ${port} --server s -- node`,
    );
    expect(stderr).toContain("address already in use");
  });
});

test("a key set's URL is asked again for a new issuer", async () => {
  const keys = await startKeyServer(setOf(stranger));
  const gate = await serve({}, { trust: keys.url });
  await eventually(() => keys.fetches).toBe(1);
  keys.answer = setOf(issuer);
  await gate.client().connect();
});

test("a large token fits the headers", async () => {
  const grants = Array.from({ length: 2000 }, (_, index) =>
    grant([], { tool_name: `tool-${index}` }),
  );
  const token = tokenOf("agent", [...grants, everyTool()]);
  expect(canonical(token).length).toBeGreaterThan(100_000);
  await (await serve()).client(token).connect();
});

test("a page cannot reach it by a name or from an origin of its own", async () => {
  const page = "https://app.example";
  const gate = await serve({
    cors: { origins: [page] },
    serve: { allowedHosts: ["Gate.example"] },
  });
  const hosts = [
    "localhost:1",
    "[::1]",
    "gate.example",
    "other.example",
    "127.0.0.1.other.example",
  ];
  const statuses = await Promise.all(hosts.map((host) => statusOf(gate, "/healthz", { host })));
  expect(statuses).toEqual([200, 200, 200, 403, 403]);
  const from = (origin) => gate.client().request("initialize", {}, { headers: { origin } });
  expect((await from("http://other.example")).status).toBe(403);
  expect((await from(page)).headers.get("access-control-allow-origin")).toBe(page);
  const preflight = { origin: page, "access-control-request-method": "POST" };
  expect(await statusOf(gate, "/mcp", preflight, "OPTIONS")).toBe(204);
});

describe("ask", () => {
  const token = tokenOf("agent", [everyTool("s", { ask: true })]);

  test("never goes to the client, and the deny says what is missing", async () => {
    const { result } = await (
      await (await (await serve()).client(token).connect()).call("pid")
    ).json();
    expect(result.content[0].text).toMatch(/^Not run: .*needs a person's approval/);
  });

  test("goes to the URL of the configuration", async () => {
    const ask = await serverWith(async (asked, response) =>
      response.end(`${JSON.parse(await text(asked)).call.tool_name === "pid"}`),
    );
    const gate = await serve({ authority: { ask } });
    const client = await gate.client(token).connect();
    expect(await client.run("pid")).toBe(gate.pids()[0]);
    expect((await (await client.call("crash")).json()).result.isError).toBe(true);
  });
});

describe("what is not MCP", () => {
  const provider = useProvider();

  test("goes by its route to the upstream, or to /v1/evaluate", async () => {
    const seen = [];
    const upstream = await serverWith(({ url }, response) => response.end(`${seen.push(url)}`));
    const routes = [{ method: "GET", path: "/notes/:id", server_id: "api", tool_name: "read" }];
    const gate = await serve({ upstream, routes });
    const token = tokenOf("agent", [everyTool("api"), everyTool()]);
    expect(await (await gate.client(token, "/notes/7").fetch()).text()).toBe("1");
    expect((await gate.client(undefined, "/notes/7").fetch()).status).toBe(403);
    expect(await statusOf(gate, "/a/../mcp/s", gate.client(token).headers)).toBe(404);
    expect(seen).toEqual(["/notes/7"]);
    const body = JSON.stringify({ request: call() });
    const verdict = await gate.client(token, "/v1/evaluate").fetch({ method: "POST", body });
    expect(await verdict.json()).toMatchObject({ verdict: "pending_approval" });
  });

  test("includes an exchange, with its metadata and /token", async () => {
    const roles = everybody({ servers: { s: [{ tools: "pid", arguments: "any" }] } });
    const key = pemOf(keyNamed("exchange"));
    const gate = await serve({
      exchange: { key, secret: SECRET, issuer: provider.url, audience: AUDIENCE, roles },
    });
    const metadata = await fetch(`${gate.origin}/.well-known/oauth-protected-resource/mcp/s`);
    expect(await metadata.json()).toMatchObject({ authorization_servers: [provider.url] });
    const jwt = await provider.jwt();
    const body = new URLSearchParams({ ...FORM, subject_token: jwt });
    const { access_token } = await (
      await fetch(`${gate.origin}/token`, { method: "POST", body })
    ).json();
    for (const bearer of [jwt, access_token]) {
      const client = new RawClient(`${gate.origin}/mcp/s`, {});
      client.headers.authorization = `Bearer ${bearer}`;
      expect(await (await client.connect()).run("pid")).toBe(gate.pids().at(-1));
    }
  });
});

describe("on SIGTERM", () => {
  async function withCallOf(ms, config) {
    const gate = await serve(config);
    const client = await gate.client().connect();
    const stream = await client.listen();
    const call = follow(
      await client.call("echo", { value: 1, ms }, { _meta: { progressToken: 1 } }),
    );
    gate.child.kill("SIGTERM");
    await eventually(() => gate.output.stderr).toContain("finishing");
    return { gate, stream, call };
  }

  test("it takes no more, finishes its calls, ends the streams and the servers, and exits with 0", async () => {
    const { gate, stream, call } = await withCallOf(2000, { serve: { drainMs: 600_000 } });
    await expect(fetch(`${gate.origin}/healthz`)).rejects.toThrow();
    expect(valueIn((await call.ended).at(-1))).toBe(1);
    await stream.ended;
    expect(await gate.exited).toEqual([0, null]);
    expect(gate.pids().filter(isAlive)).toEqual([]);
  });

  test("a call that outlasts the limit is told so", async () => {
    const { gate, call } = await withCallOf(600_000, { serve: { drainMs: 100 } });
    expect((await call.ended).at(-1).error.message).toBe(
      "the gate is shutting down; the call may have run",
    );
    expect(await gate.exited).toEqual([0, null]);
  });

  test("a call that is waiting for approval is told that it did not run, and is logged", async () => {
    let isAsked = false;
    const ask = await serverWith(() => {
      isAsked = true;
    });
    const gate = await serve({ authority: { ask }, serve: { drainMs: 100 } });
    const client = await gate.client(tokenOf("agent", [everyTool("s", { ask: true })])).connect();
    const call = client.call("pid");
    await eventually(() => isAsked).toBe(true);
    gate.child.kill("SIGTERM");
    expect((await (await call).json()).result.content[0].text).toMatch(/^Not run: /);
    expect(await gate.exited).toEqual([0, null]);
    expect(gate.output.stdout).toContain('"code":"not_approved"');
  });

  test("a signal that is repeated at once, as by npx, still lets its call finish", async () => {
    const { gate, call } = await withCallOf(1500, { serve: { drainMs: 600_000 } });
    gate.child.kill("SIGHUP");
    expect(valueIn((await call.ended).at(-1))).toBe(1);
    expect(await gate.exited).toEqual([0, null]);
  });

  test("a second signal ends it at once", async () => {
    const { gate } = await withCallOf(600_000, { serve: { drainMs: 600_000 } });
    await sleep(1100);
    gate.child.kill("SIGINT");
    expect(await gate.exited).toEqual([1, null]);
    await eventually(() => gate.pids().filter(isAlive)).toEqual([]);
  });
});

test("a revocation list that cannot be read is reported at the start", async () => {
  const url = await serverWith((_, response) => response.writeHead(404).end());
  const gate = await serve({ authority: { revocations: { url, publicKey: issuer.hex } } });
  await eventually(() => gate.output.stderr).toMatch(/every request is refused while .*HTTP 404/);
});

test("no tool can read the configuration", async () => {
  const gate = await serve();
  const client = await gate.client().connect();
  for (const name of ["capgate.json", "other.json"])
    await (await client.call("read_file", { path: `${gate.cwd}/${name}` })).text();
  const codes = () => gate.log().flatMap((it) => (it.tool_name === "read_file" ? it.code : []));
  await eventually(codes).toEqual(["protected_file", "capability_only"]);
});
