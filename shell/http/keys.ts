// The admin's routes for keys.

import { InputError, isPlainObject } from "#core";
import { RequestError } from "../../host/gate/request-error.ts";
import { type Key, principalOf } from "../store/keys.ts";
import { readTokenEntry } from "../store/tokens.ts";
import type { Tenant } from "../tenant.ts";
import { type Api, allow, jsonBody } from "./context.ts";
import { readRegistration } from "./registration.ts";
import { json } from "./responses.ts";
import { createRouter } from "./router.ts";

/** Without its secrets: a token is one too. */
function describe(key: Key): object {
  const idOf = (token: string | undefined) => token && readTokenEntry(token).examined.token.id;
  const common = { id: key.id, role: key.role, name: key.name, principal: principalOf(key) };
  if (key.role === "admin") return common;
  if (key.role === "approver")
    return { ...common, public_key: key.public_key, keeps_own_key: key.seed === undefined };
  const { subject, model, filesystem_roots } = key;
  return { ...common, subject, capability_id: idOf(key.capability), model, filesystem_roots };
}

function existingKey(tenant: Tenant, id: string): Key {
  const key = tenant.keys.withId(id);
  if (key === undefined) throw new RequestError(404, "not_found", "there is no such key");
  return key;
}

const admin = allow("admin");

export const keyRoutes = createRouter<Api>()
  .get("/", admin, (c) => json({ keys: c.var.tenant.keys.all().map(describe) }))
  .post("/", admin, (c) => {
    const { tenant } = c.var;
    const { key, secret } = tenant.keys.add(readRegistration(tenant.keys, jsonBody(c)));
    return json({ ...describe(key), key: secret }, 201);
  })
  // For renewing an agent's default token without handing out a new key.
  .patch("/:id", admin, (c) => {
    const { tenant } = c.var;
    const { id, ...old } = existingKey(tenant, c.req.param("id"));
    const changes = jsonBody(c);
    if (old.role !== "agent" || !isPlainObject(changes) || "role" in changes || "name" in changes)
      throw new InputError("only an agent key can be changed, and not its role or name");
    const key = { id, ...readRegistration(tenant.keys, { ...old, ...changes }) };
    tenant.keys.update(key);
    return json(describe(key));
  })
  .delete("/:id", admin, (c) => {
    const { tenant } = c.var;
    const key = existingKey(tenant, c.req.param("id"));
    tenant.keys.remove(key.id);
    return json({ ...describe(key), removed: true });
  });
