// `capgate/lambda`: a wrapper that checks before dispatch, and the extension's client.

export type { Question } from "../common/http/authority.ts";
export type { LogEntry } from "../common/http/decision-log.ts";
export type { Route } from "../common/http/routes.ts";
export { createShellAuthorizer } from "../common/shell/authorizer.ts";
export {
  createExtensionClient,
  type ExtensionClient,
  type ExtensionClientOptions,
} from "./client.ts";
export type { HttpResult } from "./http-event.ts";
export type { CapabilityOptions, Invocation } from "./options.ts";
export { CapabilityError, withCapability } from "./with-capability.ts";
