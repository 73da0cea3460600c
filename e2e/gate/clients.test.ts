// The official MCP client and server, and a Hono API, on either side of the gate in workerd.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { serveWorkers, workerFrom } from "../../build/workerd.ts";
import { canonical, constraint, grant, issuer, mintGrants } from "../support/tokens.ts";
import { variablesFor } from "../support/worker.ts";

const token = canonical(
  mintGrants(
    grant([constraint("path_prefix", "/workspace")], { server_id: "files", tool_name: "read" }),
    grant([], { server_id: "api", tool_name: "read" }),
  ),
);
const headers = { authorization: `Bearer ${Buffer.from(token).toString("base64url")}` };

let runtime;
beforeAll(async () => {
  const bindings = variablesFor({
    trustedIssuers: [issuer.hex],
    log: false,
    mcp: { path: "/mcp", server_id: "files" },
    routes: [
      { method: "GET", path: "/files/:name", server_id: "api", tool_name: "read" },
      { method: "DELETE", path: "/files/:name", server_id: "api", tool_name: "delete" },
    ],
  });
  const serviceBindings = { UPSTREAM: "tools", AUTHORIZE: "authority" };
  runtime = await serveWorkers(
    await Promise.all([
      workerFrom("dist/worker.js", { name: "gate", bindings, serviceBindings }),
      workerFrom("e2e/support/worker/tools.ts", { name: "tools" }),
      workerFrom("e2e/gate/authority-worker.ts", { name: "authority" }),
    ]),
  );
});
afterAll(() => runtime?.dispose());

const ran = async () => (await (await runtime.getWorker("tools")).fetch("http://tools/ran")).json();

test.each([
  ["2025-11-25", "legacy"],
  ["2026-07-28", { pin: "2026-07-28" }],
])("a client on revision %s sees and runs only its own tools", async (revision, mode) => {
  const client = new Client({ name: "agent", version: "1.0.0" }, { versionNegotiation: { mode } });
  const url = new URL("/mcp", await runtime.ready);
  const transport = new StreamableHTTPClientTransport(url, { requestInit: { headers } });
  await client.connect(transport);
  expect(transport.protocolVersion).toBe(revision);
  expect(transport.sessionId !== undefined).toBe(mode === "legacy");
  const call = (name, path) => client.callTool({ name, arguments: { path } });

  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["read"]);
  expect((await call("read", "/workspace/a")).content[0].text).toBe("read /workspace/a");
  for (const [name, path, why] of [
    ["delete", "/workspace/a", "not in capability scope"],
    ["read", "/etc/passwd", "/workspace"],
    ["read", "/workspace/held", "the authority did not approve"],
  ]) {
    expect(await call(name, path)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining(why) }],
    });
  }
  await transport.terminateSession();
  await client.close();
  expect(await ran()).toEqual(["read /workspace/a"]);
});

test("a plain API runs only what the token covers", async () => {
  const url = new URL("/files/a%20b", await runtime.ready);
  expect(await (await fetch(url, { headers })).text()).toBe("GET a b");
  expect((await fetch(url, { headers, method: "DELETE" })).status).toBe(403);
  expect((await fetch(url)).status).toBe(401);
  expect(await ran()).toEqual(["GET a b"]);
});
