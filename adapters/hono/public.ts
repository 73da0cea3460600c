// `capgate/hono`

import type { MiddlewareHandler } from "hono";
import { consoleLog } from "../../host/gate/settings.ts";
import { type CapgateOptions, middlewareFor } from "./middleware.ts";

export type { Question } from "../../host/authority/contract.ts";
export type { LogEntry } from "../../host/gate/decision-log.ts";
export type { Route } from "../../host/gate/http/routes.ts";
export type { CapgateOptions };

/**
 * Middleware that lets a request go on only if a token covers it and the authority says yes.
 *
 * @throws {TypeError} on a bad option.
 */
export function capgate(options: CapgateOptions): MiddlewareHandler {
  return middlewareFor(options, consoleLog);
}
