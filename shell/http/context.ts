// What the API's routes are given, and how they read a request.

import type { Context, MiddlewareHandler } from "hono";
import { type Json, stringifyJson, utf8Length } from "#core";
import { parseJsonBody } from "../../host/gate/http/json-body.ts";
import { bodyTooLarge, RequestError } from "../../host/gate/request-error.ts";
import { BODY_BYTES, NESTING } from "../limits.ts";
import type { ShellVariables } from "../runtime.ts";
import type { Key, KeyOf } from "../store/keys.ts";
import type { Tenant } from "../tenant.ts";
import type { Credential } from "./credential.ts";
import type { Upload } from "./upload.ts";

type Role = Key["role"];

export interface Api<Allowed extends Role = Role> {
  Bindings: {
    readonly variables: ShellVariables;
    /** Gives nothing if the tenant does not exist, and this credential cannot make it. */
    openTenant(credential: Credential): Tenant | undefined;
  };
  Variables: { tenant: Tenant; key: KeyOf<Allowed>; body: Upload };
}

export function allow<Allowed extends Role>(...roles: Allowed[]): MiddlewareHandler<Api<Allowed>> {
  return (c, next) => {
    if (roles.includes(c.get("key").role as Allowed)) return next();
    throw new RequestError(403, "wrong_role", `this takes an ${roles.join(" or ")} key`);
  };
}

/** `{}` when there is none. Hono's own reader would round large integers and allow duplicate keys. */
export function jsonBody(c: { get(name: "body"): Upload }): Json {
  return jsonOf(c.get("body"));
}

export function jsonOf({ bytes }: Upload): Json {
  const body = bytes.length === 0 ? {} : parseJsonBody(bytes, { nesting: NESTING });
  // What is stored has to fit too, and `1e20` is five times as long once it is written out.
  const mayOutgrow = bytes.length * 6 > BODY_BYTES;
  if (mayOutgrow && utf8Length(stringifyJson(body)) > BODY_BYTES) throw bodyTooLarge(BODY_BYTES);
  return body;
}

/** Of a repeated name, the last counts. Hono's own reader takes the first. */
export function query({ req }: Context): Record<string, string> {
  return Object.fromEntries(new URL(req.url).searchParams);
}
