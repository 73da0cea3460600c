// Compiled by types.test.ts, and never run.

import { McpServer as McpServer1 } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer, type ServerContext } from "@modelcontextprotocol/server";
import * as openai from "@openai/agents";
import * as ai from "ai";
import { createKernel } from "capgate";
import {
  type AiSdkContext,
  guardAgent,
  guardLangChainTools,
  guardMcpTools,
  guardTools,
  type LangChainContext,
  type McpContext,
  type OpenAiContext,
} from "capgate/agents";
import { createAuthority } from "capgate/authority";
import * as langchain from "langchain";
import { z } from "zod";

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function is<Expected>(): <Actual>(
  value: Actual,
  ...mismatch: Same<Actual, Expected> extends true ? [] : [never]
) => true;

const kernel = createKernel({ trustedIssuers: [] });
const authorize = createAuthority({ revocations: false });
const options = { kernel, token: "", server_id: "s", authorize };
const schema = z.object({ path: z.string() });
const execute = async ({ path }: { path: string }) => ({ size: path.length });

const read = ai.tool({ inputSchema: schema, execute });
const count = ai.tool({ inputSchema: z.object({ to: z.number() }), execute: ({ to }) => [to] });
for (const tools of [
  guardTools({ read, count }, options),
  await guardTools({ read, count }, options),
]) {
  const result = await ai.generateText({ model: "a/b", tools, prompt: "" });
  for (const call of result.toolCalls)
    if (!call.dynamic && call.toolName === "count") is<{ to: number }>()(call.input);
  for (const each of result.staticToolResults)
    if (each.toolName === "read") is<{ size: number }>()(each.output);
  // @ts-expect-error: there is no such tool.
  tools.write;
}
guardTools({} as ai.ToolSet, {
  ...options,
  token: ({ experimental_context }) => `${experimental_context}`,
  authorize: ({ call, context }) => call.tool_name === context.toolCallId,
});
guardTools({ read }, { ...options, token: ({ toolCallId }) => toolCallId });
guardTools({ read }, { ...options, token: (given: ai.ToolExecutionOptions) => given.toolCallId });
// @ts-expect-error: authorize is required.
guardTools({ read }, { kernel, token: "", server_id: "s" });

const agent = new openai.Agent<{ token: string }, typeof schema>({ name: "a", outputType: schema });
is<typeof agent>()(guardAgent(agent, { ...options, token: ({ context }) => context.token }));
guardAgent(agent, {
  ...options,
  token: (run: openai.RunContext<{ token: string }>) => run.context.token,
});

const tool = langchain.tool(execute, { name: "read", schema });
const tools = guardLangChainTools([tool], { ...options, token: ({ context }) => context.token });
is<(typeof tool)[]>()(tools);
langchain.createAgent({ model: "a:b", tools });

const info = { name: "a", version: "1" };
is<McpServer>()(
  guardMcpTools(new McpServer(info), { ...options, token: ({ http }) => http?.authInfo?.token }),
);
guardMcpTools(new McpServer(info), {
  ...options,
  token: (given: ServerContext) => given.sessionId,
});
is<McpServer1>()(
  guardMcpTools(new McpServer1(info), { ...options, token: ({ authInfo }) => authInfo?.token }),
);

// An authority that is made in place takes its context from the guard.
const base = { kernel, token: "", server_id: "s" };
const revocations = false;

guardTools({ read }, { ...base, authorize: createAuthority({ revocations }) });
guardTools(
  { read },
  { ...base, token: ({ toolCallId }) => toolCallId, authorize: createAuthority({ revocations }) },
);
guardTools(
  { read },
  {
    ...base,
    authorize: createAuthority({ revocations, ask: ({ context }) => is<AiSdkContext>()(context) }),
  },
);

guardAgent(agent, { ...base, authorize: createAuthority({ revocations }) });
guardAgent(agent, {
  ...base,
  token: ({ context }) => context.token,
  authorize: createAuthority({ revocations }),
});
guardAgent(agent, {
  ...base,
  authorize: createAuthority({ revocations, ask: ({ context }) => is<OpenAiContext>()(context) }),
});

guardLangChainTools([tool], { ...base, authorize: createAuthority({ revocations }) });
guardLangChainTools([tool], {
  ...base,
  token: ({ context }) => context.token,
  authorize: createAuthority({ revocations }),
});
guardLangChainTools([tool], {
  ...base,
  authorize: createAuthority({
    revocations,
    ask: ({ context }) => is<LangChainContext>()(context),
  }),
});

guardMcpTools(new McpServer(info), { ...base, authorize: createAuthority({ revocations }) });
guardMcpTools(new McpServer(info), {
  ...base,
  token: ({ authInfo }) => authInfo?.token,
  authorize: createAuthority({ revocations }),
});
guardMcpTools(new McpServer(info), {
  ...base,
  authorize: createAuthority({ revocations, ask: ({ context }) => is<McpContext>()(context) }),
});

type Run = openai.RunContext<{ token: string }>;
guardAgent(agent, {
  ...base,
  token: (run: Run) => run.context.token,
  authorize: createAuthority({ revocations, ask: ({ context }) => is<OpenAiContext>()(context) }),
});
guardTools(
  { read },
  {
    ...base,
    token: ({ toolCallId }) => toolCallId,
    authorize: createAuthority({ revocations, ask: ({ context }) => is<AiSdkContext>()(context) }),
  },
);
guardAgent(agent, {
  ...base,
  authorize: ({ context }: { context: Run }) => context.usage.requests < 9,
});
guardAgent(agent, { ...base, authorize: createAuthority<{ context: Run }>({ revocations }) });
