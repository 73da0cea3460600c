// The API, as a tenant's Durable Object serves it. The key is checked first, then the route, then
// the role, and only then the body.

import type { MiddlewareHandler } from "hono";
import { RequestError } from "../../host/gate/request-error.ts";
import { closeAllLapsed } from "../approval/close-pending.ts";
import { type Key, principalOf } from "../store/keys.ts";
import { actionRoutes } from "./actions.ts";
import { adminRoutes, status } from "./admin.ts";
import { type Api, allow } from "./context.ts";
import { credentialOf, unauthenticated } from "./credential.ts";
import { keyRoutes } from "./keys.ts";
import { errorResponse } from "./responses.ts";
import { createRouter } from "./router.ts";
import { discardBody, Upload } from "./upload.ts";

const OPERATOR: Key = { id: "", role: "admin", name: "operator" };

const authenticate: MiddlewareHandler<Api> = async (c, next) => {
  const request = c.req.raw;
  let body: Upload | undefined;
  try {
    const credential = credentialOf(request, c.env.variables);
    const tenant = c.env.openTenant(credential);
    const key = credential.isAdminSecret ? OPERATOR : tenant?.keys.withSecret(credential.secret);
    if (tenant === undefined || key === undefined) throw unauthenticated();
    body = new Upload(tenant.uploads, principalOf(key));
    await body.read(request);
    // The key may have been changed or removed while the body arrived.
    const current = key === OPERATOR ? key : tenant.keys.withId(key.id);
    if (current === undefined) throw unauthenticated();
    c.set("tenant", tenant);
    c.set("key", current);
    c.set("body", body);
    await next();
  } catch (error) {
    await discardBody(request);
    throw error;
  } finally {
    body?.release();
  }
};

/** Hono answers HEAD with the GET route, which could collect an outcome that nobody is then shown. */
const refuseHead: MiddlewareHandler<Api> = async (c, next) =>
  c.req.method === "HEAD" ? c.notFound() : next();

/** An admin's change may leave actions that await approval and can never run. */
const closeLapsedAfterChange: MiddlewareHandler<Api> = async (c, next) => {
  await next();
  if (c.req.method !== "GET" && c.error === undefined) closeAllLapsed(c.get("tenant"));
};

export const api = createRouter<Api>()
  .use(authenticate, refuseHead)
  .use("/v1/admin/*", closeLapsedAfterChange)
  .get("/v1/status", allow("agent", "approver", "admin"), (c) => status(c.var))
  .route("/v1/actions", actionRoutes)
  .route("/v1/admin/keys", keyRoutes)
  .route("/v1/admin", adminRoutes)
  .notFound(() => {
    throw new RequestError(404, "not_found", "there is no such route");
  })
  .onError(errorResponse);
