// `capgate/agents`. It imports no framework: each is known by the shape of its objects.

export type { Question } from "../../host/authority/contract.ts";
export { type AiSdkContext, guardTools } from "./ai-sdk.ts";
export { NotRunError } from "./guard.ts";
export { guardLangChainTools, type LangChainContext } from "./langchain.ts";
export type { McpContext } from "./mcp-request.ts";
export { guardMcpTools } from "./mcp-server.ts";
export { guardAgent, type OpenAiContext } from "./openai.ts";
export type { GuardOptions, TokenSource } from "./options.ts";
