// A server on the official library. As a program, it speaks only the newest revision, on stdio.

import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

export function notesServer() {
  const server = new McpServer({ name: "notes-mcp-server", version: "1" });
  const search = {
    inputSchema: z.object({ query: z.string() }),
    annotations: { readOnlyHint: true },
  };
  server.registerTool("search", search, () => ({ content: [] }));
  return server;
}

if (process.argv[2] === "stdio") serveStdio(notesServer, { legacy: "reject" });
