// The official McpServer, with a client in the same process: node mcp-server.js

import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { McpServer } from "@modelcontextprotocol/server";
import { guardMcpTools } from "capgate/agents";
import { z } from "zod";
import { authorize, kernel, token } from "./setup.js";

const server = new McpServer({ name: "files", version: "1.0.0" });
guardMcpTools(server, { kernel, token, server_id: "files", authorize });

server.registerTool(
  "read",
  { description: "Reads a file.", inputSchema: z.object({ path: z.string() }) },
  async ({ path }) => ({ content: [{ type: "text", text: `The text of ${path}` }] }),
);

const [clientSide, serverSide] = InMemoryTransport.createLinkedPair();
const client = new Client({ name: "example", version: "1.0.0" });
await server.connect(serverSide);
await client.connect(clientSide);

for (const path of ["/workspace/notes.txt", "/etc/passwd"]) {
  const { content } = await client.callTool({ name: "read", arguments: { path } });
  console.log(content[0].text);
}
await client.close();
