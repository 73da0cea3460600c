// Tells the frameworks apart by shape, so that whoever calls the wrong function is told the right one.

import { isPlainObject } from "#core";

const USES = {
  guardTools: "for the AI SDK, give the tools by name to guardTools",
  guardAgent: "for the OpenAI Agents SDK, give the Agent that has the tools to guardAgent",
  guardLangChainTools: "for LangChain, give an array of the tools to guardLangChainTools",
  guardMcpTools: "for an McpServer, give the server to guardMcpTools",
};

type FunctionName = keyof typeof USES;

/** @param given An agent, a server, a tool, or some tools. @throws {TypeError} */
export function refuseOtherFrameworks(called: FunctionName, given: unknown): void {
  const members = Array.isArray(given) || isPlainObject(given) ? Object.values(given) : [];
  for (const each of [given, ...members]) {
    const right = functionFor(Object(each));
    if (right !== undefined && right !== called) throw new TypeError(`${called}: ${USES[right]}`);
  }
}

function functionFor(value: Readonly<Record<string, unknown>>): FunctionName | undefined {
  const has = (method: string): boolean => typeof value[method] === "function";
  if (Array.isArray(value.lc_namespace)) return "guardLangChainTools";
  if (has("getAllTools") || (has("invoke") && value.type === "function")) return "guardAgent";
  if (has("registerTool")) return "guardMcpTools";
  return has("execute") && "inputSchema" in value ? "guardTools" : undefined;
}
