// An MCP server inside the application, with the official client outside.

import { randomUUID } from "node:crypto";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { generateKey } from "capgate";
import { createAuthority, memoryStore, signingFetch } from "capgate/authority";
import { capgate } from "capgate/express";
import express from "express";
import { describe, expect, onTestFinished, test } from "vitest";
import { wholeHandler } from "../support/whole-server.js";
import { DEFAULTS, FRAMEWORKS, untilTheEnd } from "./frameworks.ts";
import { onLoopback, tokenFor } from "./support.ts";

const POLICY =
  "servers: { s: [{ tools: [test_simple_text, test_tool_with_progress], arguments: any }] }";
const token = await tokenFor(POLICY);
const mcp = { path: "/mcp", server_id: "s" };
const headers = { "x-chio-capability": token };
const namesIn = ({ tools }) => tools.map(({ name }) => name);

async function connected(url, mode, options = { requestInit: { headers } }) {
  const client = new Client({ name: "agent", version: "1.0.0" }, { versionNegotiation: { mode } });
  const transport = new StreamableHTTPClientTransport(new URL("/mcp", url), options);
  await client.connect(transport);
  onTestFinished(() => client.close());
  return { client, transport };
}

describe.each(FRAMEWORKS)("in %s", (_, start) => {
  async function serve(options) {
    const server = wholeHandler();
    const seen = [];
    onTestFinished(server.close);
    const url = await start({ mcp, ...options }, async (request) => {
      seen.push(JSON.stringify([...request.headers, await request.clone().text()]));
      return await server.fetch(request);
    });
    return { url, seen };
  }

  test.each(["legacy", { pin: "2026-07-28" }])(
    "a client of %o has only its own tools",
    async (mode) => {
      const { url, seen } = await serve();
      const { client } = await connected(url, mode);
      expect(namesIn(await client.listTools())).toEqual([
        "test_simple_text",
        "test_tool_with_progress",
      ]);
      const steps = [];
      const onprogress = ({ progress }) => steps.push(progress);
      const done = await client.callTool({ name: "test_tool_with_progress" }, { onprogress });
      expect([done.content[0].text, steps]).toEqual(["Done.", [0, 50, 100]]);
      expect((await client.callTool({ name: "test_image_content" })).isError).toBe(true);
      expect(seen.join()).not.toMatch(/test_image_content|signature/);
    },
  );

  test("a session is its subject's alone", async () => {
    const { url, seen } = await serve();
    const { sessionId } = (await connected(url, "legacy")).transport;
    const other = await tokenFor(POLICY, { subject: (await generateKey()).publicKey });
    const end = async (as) => {
      const headers = { "x-chio-capability": as, "mcp-session-id": sessionId };
      return (await fetch(`${url}/mcp`, { method: "DELETE", headers })).status;
    };
    expect([await end(other), await end(token)]).toEqual([404, 200]);
    expect(seen.join()).not.toContain(sessionId);
  });

  test("a proof in the message does not reach the server", async () => {
    const { url, seen } = await serve();
    const { client } = await connected(url, "legacy");
    const result = await client.callTool({
      name: "test_simple_text",
      _meta: { chioDpopProof: {} },
    });
    expect(result.content[0].text).toBe("Some text.");
    expect(seen.join()).not.toContain("chioDpopProof");
  });

  test("a client that signs its requests works", async () => {
    const { privateKey: key, publicKey: subject } = await generateKey();
    const held = await tokenFor(`delegable: true\n${POLICY}`, { subject });
    const { url } = await serve({
      authorize: createAuthority({ revocations: () => false, store: memoryStore() }),
    });
    const { client } = await connected(url, "legacy", {
      fetch: signingFetch({ key, token: held }),
    });
    expect(namesIn(await client.listTools())).toHaveLength(2);
  });

  test("a long reply comes whole, and a compressed one is refused", async () => {
    const result = { content: [{ type: "text", text: "é".repeat(3_000_000) }] };
    const url = await start({ mcp }, (request) =>
      Response.json(
        { jsonrpc: "2.0", id: 1, result },
        { headers: JSON.parse(request.headers.get("x-reply")) },
      ),
    );
    const call = (reply) =>
      fetch(`${url}/mcp`, {
        method: "POST",
        headers: {
          ...headers,
          "content-type": "application/json",
          "x-reply": JSON.stringify(reply),
        },
        body: JSON.stringify({
          jsonrpc: "2.0",
          id: 1,
          method: "tools/call",
          params: { name: "test_simple_text" },
        }),
      });
    expect((await (await call({})).json()).result).toEqual(result);
    expect((await (await call({ "content-encoding": "gzip" })).json()).error.message).toContain(
      "compressed",
    );
  });
});

test.each([
  ["is given the parsed body", (req) => req.body],
  ["reads the body itself", () => undefined],
])("the first SDK's transport for Express works when it %s", async (_, bodyOf) => {
  const server = new McpServer({ name: "s", version: "1.0.0" });
  for (const name of ["test_simple_text", "hidden"])
    server.registerTool(name, {}, () => ({ content: [{ type: "text", text: name }] }));
  const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  await server.connect(transport);
  const app = express().use(capgate({ ...DEFAULTS, mcp }));
  app.all("/mcp", (req, res) => transport.handleRequest(req, res, bodyOf(req)));
  const { client } = await connected(await untilTheEnd(onLoopback(app)), "legacy");
  expect(namesIn(await client.listTools())).toEqual(["test_simple_text"]);
  expect((await client.callTool({ name: "test_simple_text" })).content[0].text).toBe(
    "test_simple_text",
  );
});
