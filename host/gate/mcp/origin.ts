import { allowsOrigin, type CorsOptions } from "../http/cors.ts";
import type { GateRequest } from "../http/request.ts";
import { RequestError } from "../request-error.ts";

/** A page cannot be served from one of these by pointing its own name at the gate. */
const NOT_REBINDABLE = /^https:|^http:\/\/(([\w-]+\.)*localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

/** The gate's own origin comes from `Host`, which under DNS rebinding is the attacker's. @throws {RequestError} */
export function checkOrigin(cors: CorsOptions | undefined, request: GateRequest<unknown>): void {
  const origin = request.header("origin");
  if (!origin || allowsOrigin(cors, origin)) return;
  if (origin === new URL(request.origin).origin && NOT_REBINDABLE.test(origin)) return;
  throw new RequestError(
    403,
    "forbidden_origin",
    "this origin is not among the gate's cors origins",
  );
}
