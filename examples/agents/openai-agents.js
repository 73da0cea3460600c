// The OpenAI Agents SDK, with its scripted model in place of a real one: node openai-agents.js

import { Agent, run, setTracingDisabled, tool } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { guardAgent } from "capgate/agents";
import { z } from "zod";
import { authorize, kernel, token } from "./setup.js";

setTracingDisabled(true);

const read = tool({
  name: "read",
  description: "Reads a file.",
  parameters: z.object({ path: z.string() }),
  execute: async ({ path }) => `The text of ${path}`,
});

const model = new ScriptedModel([
  ["/workspace/notes.txt", "/etc/passwd"].map((path) =>
    functionCall("read", { path }, { callId: path }),
  ),
  [assistantMessage("I could read one of them.")],
]);

const agent = new Agent({ name: "Reader", model, tools: [read] });
guardAgent(agent, { kernel, token, server_id: "files", authorize });

// Without this, the run would end if the model called a tool that the token leaves out.
const settings = { toolNotFoundBehavior: "return_error_to_model" };
const { newItems } = await run(agent, "Read my files.", settings);
for (const item of newItems) if (item.type === "tool_call_output_item") console.log(item.output);
