// `capgate/worker`: `createGate`, and as the default export a Worker configured by its variables.

import { serveFromVariables } from "./from-variables.ts";

export type { Question } from "../../host/gate/authority.ts";
export type { LogEntry } from "../../host/gate/decision-log.ts";
export type { CorsOptions } from "../../host/gate/fetch/cors.ts";
export { createGate, type Gate } from "../../host/gate/fetch/gate.ts";
export type { Upstream } from "../../host/gate/fetch/upstream.ts";
export type { Route } from "../../host/gate/http/routes.ts";
export type { GateOptions, McpOptions } from "../../host/gate/options.ts";
export { createShellAuthorizer } from "../../host/shell-client/authorizer.ts";
export type { Env } from "./from-variables.ts";

export default { fetch: serveFromVariables };
