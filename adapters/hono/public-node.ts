// `capgate/hono` in Node, where a timer outlives its request, so that the log can be batched.

import type { MiddlewareHandler } from "hono";
import { batchedLog } from "../../host/gate/batched-log.ts";
import { type CapgateOptions, middlewareFor } from "./middleware.ts";

export function capgate(options: CapgateOptions): MiddlewareHandler {
  return middlewareFor(options, batchedLog);
}
