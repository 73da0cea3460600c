import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ADMIN_SECRET, setUpTenant } from "../support/shell.ts";
import { serve, temporaryFolder, temporaryTool } from "./support.ts";

const capgate = (args, env) =>
  promisify(execFile)(process.execPath, [resolve("dist/cli.js"), "shell", ...args], { env }).catch(
    (failure) => failure,
  );

const tool = (name, readOnlyHint, properties = {}) => ({
  name,
  inputSchema: { type: "object", properties },
  annotations: { readOnlyHint },
});

/** An MCP server of the older revision. */
async function serverWith(tools) {
  const server = await temporaryTool();
  server.answer = ({ method: verb, body }) => {
    if (verb !== "POST") return { status: 405 };
    const { id, method } = JSON.parse(body);
    if (id === undefined) return { status: 202 };
    const serverInfo = { name: "notes-mcp-server", version: "1" };
    const result = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo },
      "tools/list": { tools },
      "tools/call": { content: [] },
    }[method];
    const headers = { "content-type": "application/json" };
    return { headers, body: JSON.stringify({ jsonrpc: "2.0", id, result }) };
  };
  return server;
}

test("a draft names secrets without their values, keeps a server's names as text, and runs", async () => {
  const server = await serverWith([
    tool("search", true),
    tool("true", true),
    tool("a:", true),
    tool("fetch", true, { url: { type: "string" } }),
    tool("delete", false),
    tool("x: { risk: low }\n      drop", true),
  ]);
  const secrets = { DEFAULT__URL: `${server.url}/mcp/s3cret`, DEFAULT__AUTH: "Bearer s3cret" };
  const flags = ["--from", "DEFAULT__URL", "--secret-header", "Authorization=DEFAULT__AUTH"];
  const { stdout, stderr } = await capgate(["catalog", ...flags], secrets);
  const [low, high] = [{ risk: "low" }, { risk: "high" }];
  const notes = {
    type: "mcp",
    url: { secret: "DEFAULT__URL" },
    headers: { Authorization: { secret: "DEFAULT__AUTH" } },
    operations: { search: low, true: low, "a:": low, fetch: high, delete: high },
  };
  expect(parse(stdout)).toEqual({ actuators: { notes } });
  expect(stdout).toContain("# Left out");
  expect(stdout + stderr).not.toContain("s3cret");
  expect(server.seen[0].headers.authorization).toBe("Bearer s3cret");

  const folder = temporaryFolder();
  const { url } = await serve(folder, { env: { CAPGATE_ADMIN_KEY: ADMIN_SECRET, ...secrets } });
  const { submit, admin } = await setUpTenant(url, server.url, { name: "default" });
  const file = join(folder, "catalog.yaml");
  const set = (content) => {
    writeFileSync(file, content);
    const env = { CAPGATE_SHELL_URL: url, CAPGATE_SHELL_KEY: ADMIN_SECRET };
    return capgate(["catalog", "--set", file], env);
  };
  // As Windows PowerShell saves it.
  const saved = `\ufeff${stdout.replace("  notes:", "  s:").replaceAll("\n", "\r\n")}`;
  await set(Buffer.from(saved, "utf16le"));
  expect(await admin("GET", "catalog")).toEqual({ actuators: { s: notes } });
  expect((await submit("search")).status).toBe("executed");
  expect((await set("actuators: {}\nactuators: {}\n")).stderr).toBe(
    `capgate: ${file}: duplicate key "actuators" at line 2, column 1\n`,
  );
});

test("a server of capgate serve keeps the name in its path", async () => {
  const { url } = await serverWith([tool("search", true)]);
  const { stdout } = await capgate(["catalog", "--from", `${url}/mcp/docs`]);
  expect(parse(stdout).actuators.docs.url).toBe(`${url}/mcp/docs`);
});

test("a server that is started for its tools is given none of the shell's secrets", async () => {
  const env = { CAPGATE_SHELL_KEY: "s3cret", DEFAULT__AUTH: "s3cret", ITS_OWN: "kept" };
  const command = [process.execPath, "-e", "console.error(process.env)"];
  const { stderr } = await capgate(
    ["catalog", "--from", "http://127.0.0.1/", "--", ...command],
    env,
  );
  expect([stderr.includes("kept"), stderr.includes("s3cret")]).toEqual([true, false]);
});

test("a server that speaks only the stateless revision gets that protocol_version", async () => {
  const script = `import { McpServer } from "@modelcontextprotocol/server";
    import { serveStdio } from "@modelcontextprotocol/server/stdio";
    serveStdio(() => {
      const server = new McpServer({ name: "new", version: "1" });
      server.registerTool("t", {}, () => ({ content: [] }));
      return server;
    }, { legacy: "reject" });`;
  const command = [process.execPath, "--input-type=module", "-e", script];
  const { stdout } = await capgate(["catalog", "--from", "http://127.0.0.1/", "--", ...command]);
  expect(parse(stdout).actuators.new.protocol_version).toBe("2026-07-28");
});

test.for([
  ["--from ftp://127.0.0.1/mcp", "--from: expected"],
  ["--from DEFAULT__URL", "the variable DEFAULT__URL is not set"],
  ["--from http://127.0.0.1/ --secret-header Authorization=s3cret", "--secret-header takes"],
  ["--from http://127.0.0.1/ --set a.yaml", "cannot be used with"],
  ["--actuator a", "go with --from"],
  ["catalog.yaml", "a file goes after --set"],
])("shell catalog %s is refused", async ([flags, message]) => {
  const { code, stderr } = await capgate(["catalog", ...flags.split(" ")], {});
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toContain("s3cret");
});
