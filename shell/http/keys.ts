// The admin's routes for keys.

import {
  canonicalize,
  InputError,
  isPlainObject,
  list,
  oneOf,
  optional,
  pointerTo,
  prefixErrors,
  record,
  type Shape,
  tagged,
  text,
} from "#core";
import { randomHex } from "../../host/crypto/bytes.ts";
import { readPublicKey, refuseWeakKey } from "../../host/crypto/public-keys.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { name } from "../config/shapes.ts";
import { Notary } from "../notary.ts";
import { type Key, principalOf, type Registration, SAFETY_TIERS } from "../store/keys.ts";
import { readTokenEntry } from "../store/tokens.ts";
import type { Tenant } from "../tenant.ts";
import { type Api, allow, jsonBody } from "./context.ts";
import { json } from "./responses.ts";
import { createRouter } from "./router.ts";

const anyPublicKey: Shape<string> = (value, place) => {
  const key = readPublicKey(value, pointerTo(place));
  refuseWeakKey(key, pointerTo(place));
  return key;
};

const tokenText: Shape<string> = (value, place) =>
  prefixErrors(pointerTo(place), () => canonicalize(readTokenEntry(value).examined.token));

const KeyRequest = tagged("role", {
  admin: { name },
  approver: { name, public_key: optional(anyPublicKey) },
  agent: {
    name,
    subject: optional(anyPublicKey),
    capability: optional(tokenText),
    parent: optional(tokenText),
    model: optional(record({ model_id: text, safety_tier: optional(oneOf(...SAFETY_TIERS)) })),
    filesystem_roots: optional(list(text)),
  },
});

function readRegistration(tenant: Tenant, body: unknown): Registration {
  const request = KeyRequest(body);
  if (request.role === "admin") return request;
  if (request.role === "approver")
    return { ...request, ...signingKeyOf(tenant, request.name, request.public_key) };
  const named = request.capability && readTokenEntry(request.capability).examined.token.subject;
  const subject = request.subject ?? named;
  if (!subject) throw new InputError("an agent key needs a subject or a capability");
  if (subject !== (named ?? subject)) throw new InputError("the capability is for another subject");
  return { ...request, subject };
}

/** One approver has one signing key, and one signing key one approver, or a quorum would mean less. */
function signingKeyOf(
  { keys }: Tenant,
  name: string,
  given: string | undefined,
): { public_key: string; seed?: string | undefined } {
  const conflict = (message: string) => new RequestError(409, "key_conflict", message);
  const known = keys.approver(name);
  if (known) {
    if (known.public_key !== (given ?? known.public_key))
      throw conflict(`${name} has another signing key; remove their keys first`);
    return { public_key: known.public_key, seed: known.seed };
  }
  if (keys.all().some((key) => key.role === "approver" && key.public_key === given))
    throw conflict("another approver has this signing key");
  if (given !== undefined) return { public_key: given };
  const seed = randomHex(32);
  return { public_key: new Notary(seed).publicKey, seed };
}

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
    const { key, secret } = tenant.keys.add(readRegistration(tenant, jsonBody(c)));
    return json({ ...describe(key), key: secret }, 201);
  })
  // For renewing an agent's default token without handing out a new key.
  .patch("/:id", admin, (c) => {
    const { tenant } = c.var;
    const { id, ...old } = existingKey(tenant, c.req.param("id"));
    const changes = jsonBody(c);
    if (old.role !== "agent" || !isPlainObject(changes) || "role" in changes || "name" in changes)
      throw new InputError("only an agent key can be changed, and not its role or name");
    const key = { id, ...readRegistration(tenant, { ...old, ...changes }) };
    tenant.keys.update(key);
    return json(describe(key));
  })
  .delete("/:id", admin, (c) => {
    const { tenant } = c.var;
    const key = existingKey(tenant, c.req.param("id"));
    tenant.keys.remove(key.id);
    return json({ ...describe(key), removed: true });
  });
