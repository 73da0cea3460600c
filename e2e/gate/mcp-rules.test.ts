// The official MCP client and the official filesystem server, on either side of a gate.

import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { delegate, generateKey, issue } from "capgate";
import { createGate } from "capgate/worker";
import { afterAll, expect, onTestFinished, test } from "vitest";

const SERVER = "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
const folder = realpathSync(mkdtempSync(join(tmpdir(), "capgate-")));
afterAll(() => rmSync(folder, { recursive: true }));

const [issuer, agent, helper] = await Promise.all([generateKey(), generateKey(), generateKey()]);
const path = { under: folder, except: ".env" };
const fs = [
  {
    tools: ["read_text_file", "get_file_info"],
    arguments: { path, head: { max: 50, optional: true } },
  },
  { tools: "write_file", arguments: { path, content: {} } },
  { tools: "move_file", arguments: { source: path, destination: path }, ask: true },
  { tools: "*", arguments: { path } },
  { tools: "directory_tree", deny: true },
];
const issued = (more) =>
  issue({ key: issuer.privateKey, subject: agent.publicKey, policy: { servers: { fs }, ...more } });
const [token, root] = await Promise.all([issued(), issued({ delegable: true })]);
const childOf = (parent, entries, terms) =>
  delegate({
    parent,
    key: agent.privateKey,
    subject: helper.publicKey,
    policy: { servers: { fs: entries } },
    ...terms,
  });

/** The server speaks only stdio, so its messages are carried to HTTP as they are. */
async function startGate(options) {
  const stdio = new StdioClientTransport({
    command: process.execPath,
    args: [SERVER, folder],
    stderr: "ignore",
  });
  const http = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
  });
  stdio.onmessage = (message) => http.send(message);
  http.onmessage = (message) => stdio.send(message);
  await stdio.start();
  onTestFinished(() => stdio.close());
  return createGate({
    trustedIssuers: [issuer.publicKey],
    mcp: { path: "/mcp", server_id: "fs" },
    upstream: (request) => http.handleRequest(request),
    authorize: () => true,
    log: false,
    ...options,
  });
}

async function connect(gate, capability) {
  const client = new Client(
    { name: "agent", version: "1.0.0" },
    { versionNegotiation: { mode: "legacy" } },
  );
  const transport = new StreamableHTTPClientTransport(new URL("http://gate.test/mcp"), {
    fetch: (url, init) => gate.fetch(new Request(url, init)),
    requestInit: { headers: { "x-chio-capability": capability } },
  });
  await client.connect(transport);
  onTestFinished(() => client.close());
  return {
    tools: async () => (await client.listTools()).tools.map(({ name }) => name),
    async call(name, args) {
      const { isError = false, content } = await client.callTool({ name, arguments: args });
      expect(isError).toBe(content[0].text.startsWith("Not run"));
      return content[0].text;
    },
  };
}

test("ordinary calls run, and a denied one tells the model what would pass", async () => {
  const { call, tools } = await connect(await startGate(), token);
  const file = join(folder, "a.js");
  const content = 'import "../b.js"; // see https://example.com/a';
  await call("write_file", { path: file, content });
  expect(await call("read_text_file", { path: file, head: 1 })).toBe(content);
  expect(await call("list_directory", { path: folder })).toContain("a.js");
  expect(await tools()).toContain("list_directory");
  expect(await tools()).not.toContain("directory_tree");

  expect(await call("read_text_file", { path: `${folder}2/a`, head: 51 })).toBe(
    `Not run: this call is not in capability scope. path must be under ${folder}. head must be a number of at least 0 and at most 50 (max).`,
  );
  expect(await call("write_file", { path: join(folder, ".env"), content })).toContain(".env");
  expect(await call("read_text_file", { path: file, tail: 1 })).toContain("tail must be left out");
  expect(await call("directory_tree", { path: folder })).toContain("Tell the user");
  expect(existsSync(join(folder, ".env"))).toBe(false);
});

test("a call that asks is a result that says so, until the authority enforces approval", async () => {
  const move = { source: join(folder, "from"), destination: join(folder, "to") };
  const { call } = await connect(await startGate(), token);
  await call("write_file", { path: move.source, content: "x" });
  expect(await call("move_file", move)).toMatch(
    /needs a person's approval.* The operator .* Tell the user/,
  );
  expect(existsSync(move.destination)).toBe(false);

  await (await connect(await startGate({ enforces: ["approval"] }), token)).call("move_file", move);
  expect(readFileSync(move.destination, "utf8")).toBe("x");
});

test("a call that asks only for its relative path is told so, and no other way around", async () => {
  const fs = [
    { tools: "read_text_file", arguments: { path: { under: folder }, head: { max: 5 } } },
    { tools: "read_text_file", arguments: { path: { under: [folder, "."] }, head: {} }, ask: true },
  ];
  const { call } = await connect(await startGate(), await issued({ servers: { fs } }));
  expect(await call("read_text_file", { path: "a.txt", head: 1 })).toContain(
    `To need no approval, path must be under ${folder}, as a full path.`,
  );
  expect(await call("read_text_file", { path: join(folder, "a.txt"), head: 9 })).toMatch(
    /Tell the user[^.]*\.$/,
  );
});

test("a child sees and calls only what its whole chain allows", async () => {
  const child = await childOf(root, [
    { tools: "*", arguments: "any" },
    { tools: "write_file", deny: true },
  ]);
  const { call, tools } = await connect(await startGate(), child);
  const names = await tools();
  expect(
    ["read_text_file", "write_file", "directory_tree"].filter((name) => names.includes(name)),
  ).toEqual(["read_text_file"]);
  expect(await call("get_file_info", { path: folder })).toContain("isDirectory: true");
  expect(await call("get_file_info", { path: `${folder}2` })).toContain(
    `path must be under ${folder}`,
  );
  await expect(connect(await startGate(), root)).rejects.toThrow("it can delegate");
});

test("a session is its whole chain's, and its stream ends with the child", async () => {
  let now = Math.floor(Date.now() / 1000);
  const gate = await startGate({ clock: () => now });
  const send = (capability, session, message) =>
    gate.fetch(
      new Request("http://gate.test/mcp", {
        method: message ? "POST" : "GET",
        body: message && JSON.stringify({ jsonrpc: "2.0", id: 1, ...message }),
        headers: {
          accept: "application/json, text/event-stream",
          "content-type": "application/json",
          "x-chio-capability": capability,
          ...(session && { "mcp-session-id": session }),
        },
      }),
    );
  const entries = [{ tools: "get_file_info", arguments: "any" }];
  const child = await childOf(root, entries, { ttl: 60 });
  const params = {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "a", version: "1" },
  };
  const opened = await send(child, undefined, { method: "initialize", params });
  await opened.text();
  const session = opened.headers.get("mcp-session-id");

  // Another holder names the same subject in a child of its own.
  const other = await generateKey();
  const othersRoot = await issue({
    key: issuer.privateKey,
    subject: other.publicKey,
    policy: { servers: { fs }, delegable: true },
  });
  const impostor = await childOf(othersRoot, entries, { key: other.privateKey });
  const sibling = await childOf(root, entries, { subject: other.publicKey });
  for (const capability of [impostor, sibling, token])
    expect((await send(capability, session, { method: "ping" })).status).toBe(404);

  const stream = await send(child, session);
  expect(stream.headers.get("content-type")).toBe("text/event-stream");
  now += 120;
  expect(await stream.text()).toBe("");
});
