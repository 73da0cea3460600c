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
    tool("\ufffd\u2028\ud800", true),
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
});

/** `shell policy --set`, on a shell of its own. */
async function policySetter() {
  const folder = temporaryFolder();
  const env = { CAPGATE_SHELL_URL: (await serve(folder)).url, CAPGATE_SHELL_KEY: ADMIN_SECRET };
  return (content) => {
    writeFileSync(join(folder, "policy"), content);
    return capgate(["policy", "--set", join(folder, "policy")], env);
  };
}

const ISSUER = "f612261f6eb62ab0c6e81805722f705f55824e3b1231e817e288db94a779f5fc";

test("YAML has the hash of its JSON", async () => {
  const set = await policySetter();
  const hashOf = async (content) => JSON.parse((await set(content)).stdout).policy_hash;
  const route = { approvers: ["no", "2026-01-01"], timeout_seconds: 600 };
  const json = {
    review_routes: { "1.10": { ...route, quorum: 2 }, default: route },
    content_review: { banned_words: ["a\tb", "é"] },
    trustedIssuers: [ISSUER],
  };
  const yaml = `\ufeff---
trustedIssuers: [${ISSUER}] # ours
content_review: { banned_words: ['a\tb', é] }
review_routes:
  default: &route
    approvers: [no, 2026-01-01]
    timeout_seconds: 600
  1.10: { <<: *route, quorum: 2 }
`;
  const hash = await hashOf(JSON.stringify(json, null, "\t"));
  expect(hash).toMatch(/^[\da-f]{64}$/);
  expect(await hashOf(yaml.replaceAll("\n", "\r\n"))).toBe(hash);
});

test("a slip in YAML that would quietly drop a rule is refused at its line", async () => {
  const set = await policySetter();
  const forbidding = (items) => `guards:\n  forbidden_path:\n    patterns:\n      - ${items}`;
  for (const [yaml, fault] of [
    ["content_review:", 'line 2, column 16: "content_review" is empty'],
    [forbidding("/srv/a\n        /srv/b"), "line 6, column 9: YAML joins this"],
    [forbidding("“/srv/a”"), "line 5, column 9: a curly quote"],
    [forbidding('"C:\\backup\\new"'), "line 5, column 9: in double quotes"],
    ["trustedIssuers: []", "is given twice"],
  ]) {
    const { code, stderr } = await set(`trustedIssuers: [${ISSUER}]\n${yaml}\n`);
    expect.soft([code, stderr]).toEqual([2, expect.stringContaining(fault)]);
  }
  expect((await set("# To do\n")).stderr).toMatch(/: the file is empty\n$/);
});

test("a server's complaint is not quoted where it could repeat a secret", async () => {
  const server = await temporaryTool();
  server.answer = ({ body, path, headers: { authorization } }) => {
    if (!body) return { status: 405 };
    const error = { code: -32001, message: `refused ${authorization} at ${path}` };
    const headers = { "content-type": "application/json" };
    return { headers, body: JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(body).id, error }) };
  };
  const env = { DEFAULT__URL: `${server.url}/s3cret`, DEFAULT__AUTH: "s3cret" };
  const complaint = async (...flags) =>
    (await capgate(["catalog", "--from", ...flags], env)).stderr;
  for (const flags of [
    ["DEFAULT__URL"],
    [server.url, "--secret-header", "authorization=DEFAULT__AUTH"],
  ])
    expect(await complaint(...flags)).toBe(
      "capgate: cannot list the server's tools: error -32001\n",
    );
  expect(await complaint(server.url)).toContain("refused undefined at /");
});

test.for([
  [307, "HTTP 307; the shell follows no redirect"],
  [401, "HTTP 401; give its key with --secret-header"],
  [404, "HTTP 404; check --from"],
])("a URL that would give the shell HTTP %i gets no draft", async ([status, message]) => {
  const server = await serverWith([tool("search", true)]);
  const { answer } = server;
  server.answer = (request) =>
    request.path === "/mcp/" ? answer(request) : { status, headers: { location: "/mcp/" } };
  const { code, stderr } = await capgate(["catalog", "--from", `${server.url}/mcp`]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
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
