// The guide's code, as written, with each framework's mock model.

import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { linkPackages } from "../support/example-apps.ts";
import { blocksOf } from "../support/examples.ts";
import { useProject } from "../support/manual.ts";
import { canonical, grant, issuer, mintOwn } from "../support/tokens.ts";

const GUIDE = "docs/guides/guard-an-agents-tools.md";
const [options, aiSdk, openAi, langChain, mcp, ...asking] = blocksOf(GUIDE, "js");
const { cwd, write, sh } = useProject();

beforeAll(() => {
  linkPackages(cwd, "ai", "zod", "langchain", "@langchain", "@openai", "@modelcontextprotocol");
  const rules = { path: { under: "/workspace" } };
  const fields = { arguments: rules, ask: true, max_invocations: 1 };
  const asks = grant([], { server_id: "fs", tool_name: "read_file", ...fields });
  write("token.json", canonical(mintOwn([asks])));
  write("issuer.pub", issuer.hex);
  write("options.mjs", options);
});

const SHARED = `
  import { z } from "zod";
  const [name, schema] = ["read_file", z.object({ path: z.string() })];
  const args = { path: "/workspace/a" };
  const execute = () => console.log("ran") ?? "text";
  const confirm = () => console.log("asked") ?? true;`;

const AI_SDK = `
  import { MockLanguageModelV3 } from "ai/test";
  const readFile = { inputSchema: schema, execute };
  const call = { type: "tool-call", toolCallId: "a", toolName: name, input: JSON.stringify(args) };
  const model = new MockLanguageModelV3({ doGenerate: {
    content: [call], finishReason: { unified: "tool-calls" }, warnings: [],
    usage: { inputTokens: {}, outputTokens: {} },
  } });`;

const OPENAI = `
  import { setTracingDisabled, tool } from "@openai/agents";
  import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
  setTracingDisabled(true);
  const readFile = tool({ name, description: "", parameters: schema, execute });
  const calls = (name, callId) => [functionCall(name, args, { callId })];
  // Before and after the pause, it also calls a tool that it was not offered.
  const model = new ScriptedModel([
    calls("write_file", "a"), calls(name, "b"), calls("write_file", "c"), [assistantMessage("")],
  ]);`;

const LANGCHAIN = `
  import { fakeModel } from "@langchain/core/testing";
  import { AIMessage, tool } from "langchain";
  const readFile = tool(execute, { name, schema });
  const model = fakeModel().respondWithTools([{ name, args }]).respond(new AIMessage(""));`;

test.concurrent.each([
  ["the AI SDK, on the build for the web", AI_SDK + aiSdk + asking[0], "--conditions=browser"],
  ["the OpenAI Agents SDK", OPENAI + openAi + asking[1], ""],
  ["LangChain", LANGCHAIN + langChain + asking[2], ""],
])("%s", async (name, code, flags) => {
  write(`${name}.mjs`, SHARED + code);
  const printed = await sh(`LANGSMITH_TRACING=false node ${flags} "${name}.mjs"`);
  expect(printed).toMatch(/^asked\n.*"authorized".*\nran\n$/);
});

test("McpServer, whose log stays off standard output", async () => {
  write(
    "server.mjs",
    `const readFile = () => ({ content: [{ type: "text", text: "ran" }] });${mcp}`,
  );
  const client = new Client({ name: "a", version: "1" }, { capabilities: { elicitation: {} } });
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: {} }));
  const started = { command: process.execPath, args: ["server.mjs"], cwd, stderr: "pipe" };
  const transport = new StdioClientTransport(started);
  let logged = "";
  transport.stderr.on("data", (text) => {
    logged += text;
  });
  onTestFinished(() => client.close());
  await client.connect(transport);
  const read = (path) => client.callTool({ name: "read_file", arguments: { path } });
  expect((await read("/workspace/a")).content[0].text).toBe("ran");
  expect((await read("/etc/passwd")).content[0].text).toBe(blocksOf(GUIDE, "text")[0].trim());
  await expect.poll(() => logged).toContain('"authorized"');
});
