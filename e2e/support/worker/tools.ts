// An upstream: the official MCP server in both revisions, and a small API on Hono.

import {
  createMcpHandler,
  fromJsonSchema,
  isLegacyRequest,
  McpServer,
  WebStandardStreamableHTTPServerTransport,
} from "@modelcontextprotocol/server";
import { Hono } from "hono";

const ran = [];
const sessions = new Map();

function filesServer() {
  const server = new McpServer({ name: "files", version: "1.0.0" });
  const inputSchema = fromJsonSchema({ type: "object", properties: { path: { type: "string" } } });
  for (const name of ["read", "delete"]) {
    server.registerTool(name, { inputSchema }, ({ path }) => {
      ran.push(`${name} ${path}`);
      return { content: [{ type: "text", text: `${name} ${path}` }] };
    });
  }
  return server;
}

async function serveSession(request) {
  const id = request.headers.get("mcp-session-id");
  if (id !== null) return sessions.get(id).handleRequest(request);
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: () => crypto.randomUUID(),
    onsessioninitialized: (newId) => sessions.set(newId, transport),
  });
  await filesServer().connect(transport);
  return transport.handleRequest(request);
}

export default new Hono()
  .all("/mcp", async ({ req: { raw } }) =>
    (await isLegacyRequest(raw)) ? serveSession(raw) : createMcpHandler(filesServer).fetch(raw),
  )
  .on(["GET", "DELETE"], "/files/:name", (context) => {
    ran.push(`${context.req.method} ${context.req.param("name")}`);
    return context.text(ran.at(-1));
  })
  .get("/ran", (context) => context.json(ran.splice(0)));
