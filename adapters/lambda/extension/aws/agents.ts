import * as http from "node:http";
import * as https from "node:https";

// Not the global agents, whose sockets time out, and which a proxy setting may redirect.
const PLAIN = new http.Agent({ keepAlive: true });
const SECURE = new https.Agent({ keepAlive: true });

export function agentFor({ protocol }: URL): http.Agent {
  return protocol === "https:" ? SECURE : PLAIN;
}
