// What a host gives the pipeline for MCP, on any transport.

import type { Claims, LocalCaller } from "../caller.ts";
import type { Exchange, Pipeline } from "../pipeline-input.ts";
import type { McpServer } from "./server.ts";

export interface McpPipeline<Context> extends Pipeline<Context> {
  /** What a refusal says in place of "the token", for a host whose user has made none. */
  readonly grantedBy?: string;
  /** It waits for no key set, but has one fetched that is due. */
  isTrusted(issuer: string): boolean;
  identify(token: string, claims: Claims): LocalCaller | Promise<LocalCaller>;
}

export interface McpExchange<Context> extends Exchange<Context> {
  readonly gate: McpPipeline<Context>;
  readonly server: McpServer;
  readonly caller: LocalCaller;
  /** `POST` for whatever carries a message. A `GET` opens a stream, and a `DELETE` ends a session. */
  readonly httpMethod: string;
}
