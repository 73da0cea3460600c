// The options that users give, as types. `settings.ts` checks them.

import type { Authority, Authorize } from "../authority/contract.ts";
import type { TokenExchange } from "../authority/oidc/types.ts";
import type { KernelOptions } from "../kernel/options.ts";
import type { MustBeEnforced } from "../kernel/wire-verdict.ts";
import type { ShellAddress } from "../shell-client/connection.ts";
import type { Log } from "./decision-log.ts";
import type { CorsOptions } from "./http/cors.ts";
import type { Route } from "./http/routes.ts";
import type { TelemetryOptions } from "./telemetry/options.ts";

/** Every host has these. */
export interface PipelineOptions {
  readonly routes?: readonly Route[];
  /** What an `authorize` function checks, of the limits, `approval` and `possession_required`. The rest stop a call. */
  readonly enforces?: readonly MustBeEnforced[];
  /** Milliseconds until silence from `authorize` is a no. Default 10,000. */
  readonly authorizeTimeoutMs?: number;
  /** Takes each decision. Default: a line of JSON on the console; `false` for none. */
  readonly log?: Log | false;
}

export interface McpOptions {
  /** Where MCP is served, such as `/mcp`. */
  readonly path: string;
  /** The server that grants name. */
  readonly server_id: string;
  /** Further methods that any valid token may use. Resources and prompts still need their grants. */
  readonly methods?: readonly string[];
  /** At least 32 characters. Lets a session or a task outlive its token on every instance of the gate. */
  readonly sessionSecret?: string;
}

/** A host that is a whole gate has these. */
export interface RouterOptions<Context> extends KernelOptions, PipelineOptions, TelemetryOptions {
  readonly mcp?: McpOptions;
  /** The authority: a function of yours, or an object such as `createAuthority` gives. */
  readonly authorize?: Authorize<Context> | Authority<Context>;
  /** In place of `authorize`: the shell, which then decides each call and runs it. */
  readonly mediator?: ShellAddress;
  /** From `capgate/oidc`. Clients then sign in by OAuth, and its key is a trusted issuer. */
  readonly exchange?: TokenExchange;
  /** Default: no other origin. */
  readonly cors?: CorsOptions;
}
