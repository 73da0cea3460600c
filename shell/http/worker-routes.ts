// The Worker's routes. The health check, the console and the revocation lists are public. All else
// is passed on to the tenant that a key names.

import type { ShellVariables } from "../runtime.ts";
import { isListed } from "../tenant-directory.ts";
import { consoleRoutes } from "./console.ts";
import { adminSecret, credentialOf, unauthenticated } from "./credential.ts";
import { errorResponse, json } from "./responses.ts";
import { listRoutes } from "./revocation-list.ts";
import { createRouter } from "./router.ts";
import { bodyToForward, discardBody } from "./upload.ts";

export const workerRoutes = createRouter<{ Bindings: ShellVariables }>()
  // A shell without its secret serves nothing.
  .use((c, next) => {
    adminSecret(c.env);
    return next();
  })
  .get("/healthz", () => json({ status: "ok" }))
  .route("/", consoleRoutes)
  .route("/v1/revocations", listRoutes)
  .all("*", (c) => forward(c.req.raw, c.env))
  .onError((error, c) => discardBody(c.req.raw).then(() => errorResponse(error)));

async function forward(request: Request, variables: ShellVariables): Promise<Response> {
  const { method, url, headers } = request;
  const body = await bodyToForward(request);
  const credential = credentialOf(request, variables);
  if (!(await isListed(variables, credential))) throw unauthenticated();
  const tenant = variables.TENANTS.getByName(credential.tenant);
  return tenant.fetch(new Request(url, { method, headers, body }));
}
