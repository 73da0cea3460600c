// What a tracer and a meter add to a request at a gate, with OpenTelemetry's real SDK behind them,
// and what Prometheus's metrics cost `capgate serve`.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { withCapability } from "../dist/lambda.js";
import { generateKey, issue } from "../dist/node.js";
import { createGate } from "../dist/worker.js";
import { contestant, printTable, race, round3 } from "./measure.js";
import { inScratchFolder, raceLoads } from "./wrk.js";

class IdleReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

const exporter = { export: (_spans, done) => done({ code: 0 }) };
const spanProcessors = [new BatchSpanProcessor(exporter)];
const tracer = new BasicTracerProvider({ spanProcessors }).getTracer("bench");
const meter = new MeterProvider({ readers: [new IdleReader()] }).getMeter("bench");

const SETUPS = { Neither: {}, Meter: { meter }, Tracer: { tracer }, Both: { tracer, meter } };

const mcpCall = (args, _meta) =>
  JSON.stringify({
    jsonrpc: "2.0",
    id: 1,
    method: "tools/call",
    params: { name: "write", arguments: args, _meta },
  });

const atGate = (path, body, headers) => (options) => {
  const upstream = async (request) => {
    await request.arrayBuffer();
    return Response.json({ jsonrpc: "2.0", id: 1, result: { content: "it ran" } });
  };
  const gate = createGate({ ...options, mcp: { path: "/mcp", server_id: "fs" }, upstream });
  return contestant(
    () => new Request(`http://gate.test${path}`, { method: "POST", headers, body }),
    async (request) => (await gate.fetch(request)).text(),
    (text) => text.includes("it ran"),
  );
};

const atLambda = (headers) => (options) => {
  const handler = withCapability(options, () => true);
  const requestContext = { http: { method: "POST" } };
  return contestant(
    () => ({
      version: "2.0",
      rawPath: "/chio/tools/fs/write",
      requestContext,
      headers,
      body: "{}",
    }),
    (event) => handler(event, {}),
  );
};

const MODERN = "2026-07-28";

async function raceServes(issuer, headers, folder) {
  const secrets = { "Without metrics": "", "With metrics": "a".repeat(32) };
  const flags = ["--trust", issuer, "--port", "0", "--store", folder, "--server", "fs"];
  const children = Object.values(secrets).map((secret) =>
    spawn(
      process.execPath,
      ["dist/cli.js", "serve", ...flags, "--", process.execPath, "bench/stdio-server.js"],
      {
        stdio: ["ignore", "ignore", "pipe"],
        env: { CAPGATE_METRICS_SECRET: secret },
      },
    ),
  );
  const exits = children.map((child) => once(child, "exit"));
  try {
    const notes = await Promise.all(children.map((child) => once(child.stderr, "data")));
    const loads = Object.keys(secrets).map((name, index) => ({
      name,
      url: /http:\S+/.exec(notes[index])[0],
      headers: {
        ...headers,
        "mcp-protocol-version": MODERN,
        "mcp-method": "tools/call",
        "mcp-name": "write",
      },
      body: mcpCall(
        {},
        {
          "io.modelcontextprotocol/protocolVersion": MODERN,
          "io.modelcontextprotocol/clientCapabilities": {},
        },
      ),
      expected: "it ran",
      connections: 16,
    }));
    printTable(
      "Stateless MCP calls through serve.",
      ["", "Calls/s", "Share"],
      await raceLoads(loads),
    );
  } finally {
    for (const child of children) child.kill();
    await Promise.all(exits);
  }
}

export default async function benchTelemetry() {
  const [key, agent] = [await generateKey(), await generateKey()];
  async function headersFor(otherGrants) {
    const tools = [...Array.from({ length: otherGrants }, (_, index) => `t${index}`), "write"];
    const policy = { servers: { fs: tools.map((name) => ({ tools: name, arguments: "any" })) } };
    return {
      "x-chio-capability": await issue({ key, subject: agent.publicKey, policy }),
      "content-type": "application/json",
      traceparent: "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
    };
  }
  const headers = await headersFor(0);
  const rowsOfData = Array.from({ length: 30_000 }, (_, id) => ({ id, name: `row "${id}"` }));
  const requests = {
    "A plain HTTP call": atGate("/chio/tools/fs/write", "{}", headers),
    "An MCP call": atGate("/mcp", mcpCall({ path: "/a" }), headers),
    "The same, with 1,000 grants": atGate("/mcp", mcpCall({ path: "/a" }), await headersFor(999)),
    "With 4 MB of text": atGate(
      "/mcp",
      mcpCall({ text: "a line of text\n".repeat(250_000) }),
      headers,
    ),
    "With 30,000 objects": atGate("/mcp", mcpCall({ rows: rowsOfData }), headers),
    "A Lambda invocation": atLambda(headers),
  };

  const given = { trustedIssuers: [key.publicKey], authorize: () => true, log: false };
  const rows = [];
  for (const [name, enter] of Object.entries(requests)) {
    const entries = Object.entries(SETUPS).map(([setup, it]) => [
      setup,
      enter({ ...given, ...it }),
    ]);
    const times = await race(Object.fromEntries(entries));
    rows.push([name, ...Object.values(times).map(({ median }) => round3(median))]);
  }
  printTable("Microseconds for a request on a seen token.", ["", ...Object.keys(SETUPS)], rows);
  await inScratchFolder((folder) => raceServes(key.publicKey, headers, folder));
}
