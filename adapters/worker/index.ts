// `capgate/worker`: `createGate`, and as the default export a Worker configured by its variables.

import { serveFromVariables } from "./from-variables.ts";

export type { Question } from "../common/http/authority.ts";
export type { LogEntry } from "../common/http/decision-log.ts";
export type { Route } from "../common/http/routes.ts";
export { createShellAuthorizer } from "../common/shell/authorizer.ts";
export type { CorsOptions } from "./cors.ts";
export type { Env } from "./from-variables.ts";
export { createGate, type Gate } from "./gate.ts";
export type { GateOptions, McpOptions } from "./options.ts";
export type { Upstream } from "./upstream.ts";

export default { fetch: serveFromVariables };
