import { execFileSync, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import {
  eventually,
  everyTool,
  SCRIPTED,
  scratchFolder,
  serve,
  tokenOf,
  valueIn,
} from "../serve/support.ts";
import { blocksOf } from "../support/examples.ts";
import { issuer } from "../support/tokens.ts";
import { SPAN, TRACE, TRACEPARENT, traceparentOf } from "./support.ts";

const PAGE = "docs/reference/telemetry.md";
const SECRET = "0123456789abcdef".repeat(2);
const WITH_METRICS = { env: { CAPGATE_METRICS_SECRET: SECRET } };
const EVERYTHING = {
  command: "node",
  args: [resolve("node_modules/@modelcontextprotocol/server-everything/dist/index.js")],
};

async function connect({ url, headers: { authorization } }, mode = "legacy") {
  const client = new Client({ name: "agent", version: "1" }, { versionNegotiation: { mode } });
  onTestFinished(() => client.close());
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { authorization } },
  });
  await client.connect(transport);
  return { client, transport };
}

const scrape = ({ origin }, secret = SECRET, path = "/metrics") =>
  fetch(origin + path, { headers: secret ? { authorization: `Bearer ${secret}` } : {} });

const linesOf = async (response) => (await response.text()).split("\n");

test("set up as the manual says, it counts a real client's calls to a real server", async () => {
  const cwd = scratchFolder();
  const script = `${blocksOf(PAGE, "sh")[0]}printenv CAPGATE_METRICS_SECRET`;
  const env = { CAPGATE_METRICS_SECRET: execFileSync("sh", ["-ec", script], { cwd }).toString() };
  const gate = await serve({ mcpServers: { all: EVERYTHING } }, { cwd, env });
  const [{ authorization }] = parse(blocksOf(PAGE, "yaml")[0]).scrape_configs;
  const secret = readFileSync(join(cwd, authorization.credentials_file), "utf8").trim();

  const token = tokenOf("agent", [everyTool("all", { tool_name: "echo" })]);
  const { client, transport } = await connect(gate.client(token, "/mcp"));
  for (const name of ["echo", "echo", "invented_1", "invented_2"])
    await client.callTool({ name: `all__${name}`, arguments: { message: "hunter2" } });
  const response = await scrape(gate, secret);
  expect(response.headers.get("content-type")).toMatch(/^text\/plain; version=0.0.4/);
  const lines = await linesOf(response);
  const call =
    'capgate_server_id="all",mcp_method_name="tools/call",gen_ai_operation_name="execute_tool"';
  expect(lines).toEqual(
    expect.arrayContaining([
      `capgate_decisions_total{capgate_outcome="authorized",capgate_code="capability_only",${call},gen_ai_tool_name="echo"} 2`,
      `capgate_decisions_total{capgate_outcome="denied",capgate_code="out_of_scope",${call},gen_ai_tool_name="_OTHER",error_type="denied"} 2`,
      'capgate_decision_duration_seconds_count{capgate_outcome="authorized"} 2',
      "capgate_sessions 1",
      "capgate_processes 1",
      "capgate_log_dropped_total 0",
      expect.stringMatching(/^process_resident_memory_bytes \d+$/),
    ]),
  );
  expect(lines.join()).not.toMatch(RegExp(`hunter2|invented|${token.subject}|${token.signature}`));

  await transport.terminateSession();
  await eventually(async () => linesOf(await scrape(gate, secret))).toEqual(
    expect.arrayContaining(["capgate_sessions 0", "capgate_processes 0"]),
  );
});

test("only the secret opens the metrics, under any Host, and no server inherits it", async () => {
  const args = ["--server", "s", "--", SCRIPTED.command, ...SCRIPTED.args];
  const gate = await serve({}, { ...WITH_METRICS, args });
  const name = 'a"b\\c\nd';
  const agent = await gate
    .client(tokenOf("agent", [everyTool("s", { tool_name: ["env", name] })]), "/mcp")
    .connect();
  for (const wrong of [null, SECRET.slice(1), `${SECRET}0`, agent.headers.authorization.slice(7)]) {
    const response = await scrape(gate, wrong);
    expect([response.status, response.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
    expect(await response.text()).not.toContain("capgate_");
  }
  expect(JSON.stringify(await agent.run("env"))).not.toContain(SECRET);
  await agent.call(name);

  const headers = { host: "instance.internal", authorization: `Bearer ${SECRET}` };
  const get = async (path) =>
    (await request(gate.origin + path, { headers, reset: true })).body.text();
  expect(await get("/healthz")).toContain("forbidden_host");
  const text = await get("/metrics");
  expect(text).toContain('capgate_code="forbidden_host"');
  expect(text).toContain(String.raw`gen_ai_tool_name="a\"b\\c\nd"`);
});

test("a gate for Envoy can be scraped, but gives Envoy no 200 there", async () => {
  const gate = await serve({ mcpServers: undefined, forwardAuth: "envoy" }, WITH_METRICS);
  // As Envoy asks if its path_prefix is missing.
  const headers = { authorization: `Bearer ${SECRET}`, "x-capgate-original": "GET /metrics" };
  expect((await fetch(`${gate.origin}/metrics`, { headers })).status).toBe(403);
  expect(await (await scrape(gate)).text()).toContain('capgate_code="proxy_misconfigured"');
});

test("without the variable there are no metrics, and a short secret stops the start", async () => {
  expect((await scrape(await serve())).status).toBe(404);
  const { status, stderr } = spawnSync(
    process.execPath,
    ["dist/cli.js", "serve", "--trust", issuer.hex, "--port", "0", "--server", "s", "--", "true"],
    { env: { CAPGATE_METRICS_SECRET: "hunter2" }, encoding: "utf8", timeout: 30_000 },
  );
  expect(status).toBe(2);
  expect(stderr).toContain("CAPGATE_METRICS_SECRET: expected at least 32 characters");
  expect(stderr).not.toContain("hunter2");
});

test("with an SDK loaded first, a server on stdio joins the trace, and no span is lost at the exit", async () => {
  const env = { NODE_OPTIONS: `--import ${new URL("tracing.js", import.meta.url)}` };
  const gate = await serve({ mcpServers: { s: SCRIPTED, all: EVERYTHING } }, { env });
  const token = tokenOf("agent", [everyTool("s", { tool_name: "seen" }), everyTool("all")]);
  const { client } = await connect(gate.client(token, "/mcp"));
  const echoed = await client.callTool({ name: "all__echo", arguments: { message: "hello" } });
  expect(echoed.content[0].text).toContain("hello");
  const result = await client.callTool({ name: "s__seen", _meta: { traceparent: TRACEPARENT } });
  await client.close();
  gate.child.kill("SIGTERM");
  expect(await gate.exited).toEqual([0, null]);

  const spans = readFileSync(join(gate.cwd, "spans"), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(spans).toHaveLength(gate.log().length);
  const span = spans.find(({ name }) => name === "tools/call seen");
  expect(span.parent).toMatchObject({ traceId: TRACE, spanId: SPAN });
  expect(valueIn({ result }).at(-1).params._meta.traceparent).toBe(traceparentOf(span));
});
