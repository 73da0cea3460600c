import { readingOptions } from "../../kernel/options.ts";
import { errorAnswer } from "../answers.ts";
import { serveApi, serveEvaluate } from "../http/decide.ts";
import { EVALUATE_PATH } from "../http/envelope.ts";
import { serveMcp } from "../mcp/serve.ts";
import { type GateOptions, type GateSettings, readGateSettings } from "../options.ts";
import { RequestError } from "../request-error.ts";
import { withCors } from "./cors.ts";
import { readIncoming } from "./incoming.ts";
import { loggedRefusal, respond } from "./respond.ts";

export interface Gate {
  /** Needs no `this`. It rejects only if `log` throws, and then nothing has run. */
  readonly fetch: (request: Request) => Promise<Response>;
}

/**
 * Makes a gate, to stand in front of an HTTP API or an MCP server. Keep it: it holds the token cache.
 *
 * @throws {TypeError} on a bad option.
 */
export function createGate(options: GateOptions): Gate {
  const gate = readingOptions("createGate", () => readGateSettings(options));
  return { fetch: (request) => serve(gate, request) };
}

export function serve(gate: GateSettings, request: Request): Promise<Response> {
  return gate.cors
    ? withCors(gate.cors, request, () => route(gate, request))
    : route(gate, request);
}

async function route(gate: GateSettings, request: Request): Promise<Response> {
  const incoming = readIncoming(request, gate.memoryBytes);
  try {
    const { method, origin, path } = incoming;
    if (path === EVALUATE_PATH && method === "POST") return await serveEvaluate(gate, incoming);
    // The upstream's request will need it, and by then the authority would have been asked.
    if (gate.upstream && !URL.canParse(origin))
      throw new RequestError(400, "invalid_host", "the Host header makes no URL");
    if (gate.mcp && isMcpPath(gate.mcp.path, path)) return await serveMcp(gate, gate.mcp, incoming);
    return await serveApi(gate, incoming);
  } catch (error) {
    return respond(errorAnswer(loggedRefusal(gate.log, error)));
  } finally {
    incoming.body.release();
  }
}

/** Servers differ on the last slash, and redirect from one spelling to the other. */
function isMcpPath(configured: string, path: string): boolean {
  return path === configured || path === `${configured}/` || `${path}/` === configured;
}
