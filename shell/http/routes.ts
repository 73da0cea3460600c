import { type Json, stringifyJson, utf8Length } from "#core";
import { parseJsonBody } from "../../host/gate/http/json-body.ts";
import { bodyTooLarge, RequestError } from "../../host/gate/request-error.ts";
import { closeAllLapsed } from "../approval/closing.ts";
import { BODY_BYTES, NESTING } from "../limits.ts";
import type { Key } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import { ACTION_ROUTES } from "./actions.ts";
import { ADMIN_ROUTES } from "./admin.ts";
import { type Credential, unauthenticated } from "./credential.ts";
import { KEY_ROUTES } from "./keys.ts";

const ROUTES = [...ACTION_ROUTES, ...ADMIN_ROUTES, ...KEY_ROUTES];

const OPERATOR: Key = { id: "", role: "admin", name: "operator" };

/** @throws {RequestError} */
export async function serve(
  tenant: Tenant | undefined,
  { isAdminSecret, secret }: Credential,
  request: Request,
  bytes: Uint8Array,
): Promise<Response> {
  const key = isAdminSecret ? OPERATOR : tenant?.keys.withSecret(secret);
  if (tenant === undefined || key === undefined) throw unauthenticated();
  const { pathname, searchParams: query } = new URL(request.url);
  const route = ROUTES.find(({ method, path }) => method === request.method && path.test(pathname));
  if (route === undefined) throw new RequestError(404, "not_found", "there is no such route");
  if (!route.roles.includes(key.role))
    throw new RequestError(403, "wrong_role", `this takes an ${route.roles.join(" or ")} key`);
  const id = route.path.exec(pathname)?.[1] ?? "";
  const response = await route.handle({ tenant, key, id, query, body: () => readJson(bytes) });
  if (key.role === "admin" && route.method !== "GET") closeAllLapsed(tenant);
  return response;
}

function readJson(bytes: Uint8Array): Json {
  const body = bytes.length === 0 ? {} : parseJsonBody(bytes, { nesting: NESTING });
  // What is stored has to fit too, and `1e20` is five times as long once it is written out.
  const mayOutgrow = bytes.length * 6 > BODY_BYTES;
  if (mayOutgrow && utf8Length(stringifyJson(body)) > BODY_BYTES) throw bodyTooLarge(BODY_BYTES);
  return body;
}
