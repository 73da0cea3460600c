// The Worker's routes. The health check, the console and the revocation lists are public. All else
// is passed on to the tenant that a key names.

import { readBody } from "../../host/gate/fetch/read-body.ts";
import { BODY_BYTES } from "../limits.ts";
import type { ShellVariables } from "../runtime.ts";
import { isListed } from "../tenant-directory.ts";
import { consoleRoutes } from "./console.ts";
import { adminSecret, credentialOf, unauthenticated } from "./credential.ts";
import { errorResponse, json } from "./responses.ts";
import { listRoutes } from "./revocation-list.ts";
import { createRouter } from "./router.ts";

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
  .onError(errorResponse);

async function forward(request: Request, variables: ShellVariables): Promise<Response> {
  const { method, url, headers } = request;
  const body = request.body && ((await readBody(request, BODY_BYTES)) as BodyInit);
  const credential = credentialOf(request, variables);
  if (!(await isListed(variables, credential))) throw unauthenticated();
  const tenant = variables.TENANTS.getByName(credential.tenant);
  return tenant.fetch(new Request(url, { method, headers, body }));
}
