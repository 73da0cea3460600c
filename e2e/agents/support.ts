// Each framework behind one face: `start` guards some tools, and its `call` has the framework's mock
// model call one. `person` answers if the framework asks.

import { fakeModel } from "@langchain/core/testing";
import { Command, MemorySaver } from "@langchain/langgraph";
import {
  Client,
  InMemoryTransport,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import * as openai from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import * as ai from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { createKernel } from "capgate";
import { guardAgent, guardLangChainTools, guardMcpTools, guardTools } from "capgate/agents";
import * as langchain from "langchain";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { canonical, grant, issuer, mintOwn } from "../support/tokens.ts";

openai.setTracingDisabled(true);
for (const prefix of ["LANGSMITH", "LANGCHAIN"])
  for (const name of ["TRACING", "TRACING_V2"]) process.env[`${prefix}_${name}`] = "false";

export const UNDER = { path: { under: "/workspace" } };
export const tokenFor = (fields, claims) =>
  canonical(mintOwn([grant([], { tool_name: "read", arguments: UNDER, ...fields })], claims));

export const optionsWith = (given) => ({
  kernel: createKernel({ trustedIssuers: [issuer.hex] }),
  token: tokenFor(),
  server_id: "s",
  authorize: () => true,
  log: false,
  ...given,
});

export const PATH = z.object({ path: z.string() });
export const INSIDE = { path: "/workspace/a" };
export const OUTSIDE = { path: "/etc/passwd" };

let serial = 0;

const usage = { inputTokens: {}, outputTokens: {} };
export const aiModel = (toolName, args) =>
  new MockLanguageModelV3({
    doGenerate: async ({ prompt }) => {
      const isDone = prompt.at(-1).role === "tool";
      const input = JSON.stringify(args);
      const part = { type: "tool-call", toolCallId: `call${serial++}`, toolName, input };
      return {
        content: [isDone ? { type: "text", text: "done" } : part],
        finishReason: { unified: isDone ? "stop" : "tool-calls" },
        usage,
        warnings: [],
      };
    },
  });

export function answered(result, approved) {
  const { approvalId } = result.content.find(({ type }) => type === "tool-approval-request");
  const answer = { type: "tool-approval-response", approvalId, approved };
  return [
    { role: "user", content: "go" },
    ...result.response.messages,
    { role: "tool", content: [answer] },
  ];
}

function aiSdk(definitions, options, person) {
  const made = definitions.map(({ name, schema, run }) => [
    name,
    ai.tool({ description: "A tool.", inputSchema: schema, execute: run }),
  ]);
  const tools = guardTools(Object.fromEntries(made), options);
  return {
    list: () => Object.entries(tools).map(([name, { description }]) => ({ name, description })),
    async call(name, args) {
      const model = aiModel(name, args);
      const settings = { model, tools, stopWhen: ai.stepCountIs(2) };
      const result = await ai.generateText({ ...settings, prompt: "go" });
      if (model.doGenerateCalls.length === 1)
        await ai.generateText({ ...settings, messages: answered(result, await person()) });
      const { output } = model.doGenerateCalls.at(-1).prompt.at(-1).content[0];
      return JSON.parse(JSON.stringify(output.value ?? output.type));
    },
  };
}

export const openAiSteps = (name, args, callId = `call${serial++}`) => [
  [functionCall(name, args, { callId })],
  [assistantMessage("done")],
];
export const lastResult = (model) => model.lastCall.request.input.at(-1).output.text;

/** The SDK takes no Zod 4 schema that has a transform, but it takes any Standard Schema. */
const standard = (schema) => ({ "~standard": schema["~standard"] });

function openAi(definitions, options, person) {
  const tools = definitions.map(({ name, schema, run }) =>
    openai.tool({ name, description: "A tool.", parameters: standard(schema), execute: run }),
  );
  const model = new ScriptedModel();
  const agent = guardAgent(new openai.Agent({ name: "a", model, tools }), options);
  return {
    async list() {
      model.enqueue([assistantMessage("done")]);
      await openai.run(agent, "go");
      return model.lastCall.request.tools;
    },
    async call(name, args) {
      model.enqueue(...openAiSteps(name, args));
      const result = await openai.run(agent, "go");
      if (result.interruptions.length > 0) {
        const isYes = await person();
        const state = await openai.RunState.fromString(agent, result.state.toString());
        state[isYes ? "approve" : "reject"](state.getInterruptions()[0]);
        await openai.run(agent, state);
      }
      return lastResult(model);
    },
  };
}

export const THREAD = { configurable: { thread_id: "t" } };
export const GO = { messages: [{ role: "user", content: "go" }] };
export const langChainAgent = (tools, calls, settings) =>
  langchain.createAgent({
    model: fakeModel().respondWithTools(calls).respond(new langchain.AIMessage("done")),
    tools,
    checkpointer: new MemorySaver(),
    ...settings,
  });

function langChain(definitions, options, person) {
  const made = definitions.map(({ name, schema, run }) =>
    langchain.tool(run, { name, description: "A tool.", schema }),
  );
  const tools = guardLangChainTools(made, options);
  return {
    list: () => tools,
    async call(name, args) {
      const agent = langChainAgent(tools, [{ name, args }]);
      let state = await agent.invoke(GO, THREAD);
      if (state.__interrupt__) {
        const { tool_call_id } = state.__interrupt__[0].value;
        const resume = { type: (await person()) ? "approve" : "reject", tool_call_id };
        state = await agent.invoke(new Command({ resume }), THREAD);
      }
      return state.messages.at(-2).content;
    },
  };
}

export const INFO = { name: "test", version: "1" };
export const textResult = (text) => ({ content: [{ type: "text", text }] });

/** In revision 2026-07-28, each request gets a new server. */
export async function connect(makeServer, { isModern, person, fetch = (send) => send } = {}) {
  const client = new Client(INFO, {
    capabilities: person ? { elicitation: {} } : {},
    ...(isModern && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
  });
  if (person)
    client.setRequestHandler("elicitation/create", async ({ params }) =>
      (await person(params.message)) ? { action: "accept", content: {} } : { action: "decline" },
    );
  onTestFinished(() => client.close());
  if (isModern) {
    const handler = createMcpHandler(makeServer);
    const send = fetch((...given) => handler.fetch(new Request(...given)));
    const url = new URL("http://127.0.0.1/mcp");
    await client.connect(new StreamableHTTPClientTransport(url, { fetch: send }));
  } else {
    const [near, far] = InMemoryTransport.createLinkedPair();
    await makeServer().connect(far);
    await client.connect(near);
  }
  return client;
}

const mcp = (Server, isModern) => async (definitions, options, person) => {
  function makeServer() {
    const server = guardMcpTools(new Server(INFO), options);
    for (const { name, schema, run } of definitions)
      server.registerTool(name, { description: "A tool.", inputSchema: schema }, async (input) =>
        textResult(await run(input)),
      );
    return server;
  }
  if (isModern) makeServer();
  const client = await connect(makeServer, { isModern, person });
  return {
    list: async () => (await client.listTools()).tools,
    call: async (name, args) => (await client.callTool({ name, arguments: args })).content[0].text,
  };
};

export const FRAMEWORKS = {
  "the AI SDK": aiSdk,
  "the OpenAI Agents SDK": openAi,
  LangChain: langChain,
  "McpServer 1": mcp(McpServer1),
  "McpServer 2": mcp(McpServer),
  "McpServer 2, in revision 2026-07-28": mcp(McpServer, true),
};
