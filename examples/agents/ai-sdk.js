// Vercel's AI SDK, with its mock model in place of a real one: node ai-sdk.js

import { generateText, tool } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { guardTools } from "capgate/agents";
import { z } from "zod";
import { authorize, kernel, token } from "./setup.js";

const read = tool({
  description: "Reads a file.",
  inputSchema: z.object({ path: z.string() }),
  execute: async ({ path }) => `The text of ${path}`,
});
const tools = guardTools({ read }, { kernel, token, server_id: "files", authorize });

const model = new MockLanguageModelV3({
  doGenerate: {
    content: ["/workspace/notes.txt", "/etc/passwd"].map((path) => ({
      type: "tool-call",
      toolCallId: path,
      toolName: "read",
      input: JSON.stringify({ path }),
    })),
    finishReason: { unified: "tool-calls" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  },
});

const { response } = await generateText({ model, tools, prompt: "Read my files." });
for (const { output } of response.messages.at(-1).content) console.log(output.value);
