// LangChain, with its fake model in place of a real one: node langchain.js

import { fakeModel } from "@langchain/core/testing";
import { guardLangChainTools } from "capgate/agents";
import { AIMessage, createAgent, tool } from "langchain";
import { z } from "zod";
import { authorize, kernel, token } from "./setup.js";

process.env.LANGSMITH_TRACING = "false";

const read = tool(async ({ path }) => `The text of ${path}`, {
  name: "read",
  description: "Reads a file.",
  schema: z.object({ path: z.string() }),
});
const tools = guardLangChainTools([read], { kernel, token, server_id: "files", authorize });

const model = fakeModel()
  .respondWithTools(
    ["/workspace/notes.txt", "/etc/passwd"].map((path) => ({ name: "read", args: { path } })),
  )
  .respond(new AIMessage("I could read one of them."));

const { messages } = await createAgent({ model, tools }).invoke({ messages: "Read my files." });
for (const message of messages) if (message.type === "tool") console.log(message.content);
