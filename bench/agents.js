// What guarding adds to a tool's call, in each framework, and what it costs to guard tools for a request.

import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { McpServer } from "@modelcontextprotocol/server";
import * as openai from "@openai/agents";
import * as langchain from "langchain";
import { z } from "zod";
import { guardAgent, guardLangChainTools, guardMcpTools, guardTools } from "../dist/agents-node.js";
import { createAuthority } from "../dist/authority-node.js";
import { createKernel } from "../dist/node.js";
import { canonical, grant, issuer, mintOwn } from "../e2e/support/tokens.ts";
import { contestant, printTable, race, round3 } from "./measure.js";

const rules = { path: { under: "/workspace" }, "*": {} };
const options = {
  kernel: createKernel({ trustedIssuers: [issuer.hex] }),
  token: canonical(mintOwn([grant([], { tool_name: "*", arguments: rules })])),
  server_id: "s",
  authorize: createAuthority({ revocations: false }),
  log: false,
};

const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const schema = z.object({
  path: z.string(),
  text: z.string(),
  rows: z.array(z.object({ id: z.number(), name: z.string() })),
});
const small = { path: "/workspace/a", text: "", rows: [] };
const INPUTS = {
  "A small call": small,
  "1 MB of text": { ...small, text: "a line of text\n".repeat(70_000) },
  "10,000 rows": { ...small, rows: times(10_000, (id) => ({ id, name: `row ${id}` })) },
};
const execute = async () => "ran";

/** Each gives a function that calls one tool as the framework does, parsing included. */
const CALLERS = {
  "AI SDK"(isGuarded) {
    const tools = { read: { inputSchema: schema, execute } };
    const { read } = isGuarded ? guardTools(tools, options) : tools;
    return (args) => read.execute(schema.parse(args), { toolCallId: "a", messages: [] });
  },
  async "OpenAI Agents SDK"(isGuarded) {
    const tools = [openai.tool({ name: "read", description: "", parameters: schema, execute })];
    const agent = new openai.Agent({ name: "a", tools });
    const context = new openai.RunContext();
    const [read] = await (isGuarded ? guardAgent(agent, options) : agent).getAllTools(context);
    return (args) => read.invoke(context, JSON.stringify(args));
  },
  LangChain(isGuarded) {
    const tools = [langchain.tool(execute, { name: "read", schema })];
    const [read] = isGuarded ? guardLangChainTools(tools, options) : tools;
    return (args) => read.invoke(args);
  },
  async McpServer(isGuarded) {
    const info = { name: "a", version: "1" };
    const server = new McpServer(info);
    if (isGuarded) guardMcpTools(server, options);
    server.registerTool("read", { inputSchema: schema }, () => ({
      content: [{ type: "text", text: "ran" }],
    }));
    const [near, far] = InMemoryTransport.createLinkedPair();
    const client = new Client(info);
    await server.connect(far);
    await client.connect(near);
    return async (args) =>
      (await client.callTool({ name: "read", arguments: args })).content[0].text;
  },
};

export default async function agents() {
  openai.setTracingDisabled(true);
  process.env.LANGSMITH_TRACING = "false";
  const rows = [];
  for (const [name, makeCaller] of Object.entries(CALLERS)) {
    const callers = [await makeCaller(false), await makeCaller(true)];
    const row = [name];
    for (const args of Object.values(INPUTS)) {
      const [bare, guarded] = callers.map((call) =>
        contestant(
          () => args,
          call,
          (it) => it === "ran",
        ),
      );
      const took = await race({ bare, guarded }, 15);
      row.push(`${round3(took.bare.median)} → ${round3(took.guarded.median)}`);
    }
    rows.push(row);
  }
  printTable("A call, bare and guarded (µs)", ["", ...Object.keys(INPUTS)], rows);

  const guarding = [10, 100, 1000].map((count) => {
    const tools = Object.fromEntries(
      times(count, (at) => [`t${at}`, { inputSchema: schema, execute }]),
    );
    return [
      count,
      contestant(
        () => tools,
        (given) => "t0" in guardTools(given, options),
      ),
    ];
  });
  const took = Object.entries(await race(Object.fromEntries(guarding), 15));
  printTable(
    "guardTools, on a token that the kernel has seen",
    ["Tools", "µs"],
    took.map(([count, { median }]) => [count, round3(median)]),
  );
}
