import { McpServer } from "@modelcontextprotocol/server";
import * as openai from "@openai/agents";
import * as ai from "ai";
import { guardAgent, guardLangChainTools, guardMcpTools, guardTools } from "capgate/agents";
import * as langchain from "langchain";
import { expect, test } from "vitest";
import { INFO, optionsWith, PATH } from "./support.ts";

const FUNCTIONS = { guardAgent, guardLangChainTools, guardMcpTools, guardTools };
const execute = () => "ran";
const inEachForm = (read) => [read, [read], { read }];
const GIVEN = {
  guardTools: inEachForm(ai.tool({ inputSchema: PATH, execute })),
  guardAgent: [
    ...inEachForm(openai.tool({ name: "read", description: "", parameters: PATH, execute })),
    new openai.Agent({ name: "a" }),
  ],
  guardLangChainTools: inEachForm(langchain.tool(execute, { name: "read", schema: PATH })),
  guardMcpTools: [new McpServer(INFO)],
};

test.each(Object.keys(GIVEN))("%s names the function for another framework", (called) => {
  for (const [right, forms] of Object.entries(GIVEN))
    for (const given of right === called ? [] : forms)
      expect(() => FUNCTIONS[called](given, optionsWith())).toThrow(
        RegExp(`^${called}: .* ${right}$`),
      );
});
