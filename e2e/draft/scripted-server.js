// An MCP server of the first revision, on stdio. It is written by hand, since the official library
// would refuse most of the tools that the tests have it list.

import { spawn } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const script = JSON.parse(readFileSync(process.argv[2], "utf8"));
const { tools = [], name = "demo", pageSize = 10_000, isSilent, pidFile } = script;
console.error(`scripted server says ${process.env.GREETING ?? "hello"}`);

if (pidFile) {
  // Neither it nor its helper takes a hint.
  const stubborn = 'process.on("SIGTERM", () => {}); setInterval(() => {}, 1000)';
  const helper = spawn(process.execPath, ["-e", stubborn], { stdio: "inherit" });
  process.on("SIGTERM", () => {});
  writeFileSync(pidFile, JSON.stringify([process.pid, helper.pid]));
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const start = Number(params?.cursor ?? 0);
  const end = start + pageSize;
  const result = {
    initialize: {
      protocolVersion: "2024-11-05",
      capabilities: { tools: {} },
      serverInfo: { name, version: "1" },
    },
    "tools/list": {
      tools: tools.slice(start, end),
      nextCursor: end < tools.length ? `${end}` : undefined,
    },
  }[method];
  if (result && !isSilent) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}
