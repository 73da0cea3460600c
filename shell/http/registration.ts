// What a key is registered with, as an admin asks for it.

import * as v from "valibot";
import { canonicalize, InputError, prefixErrors, quoteName } from "#core";
import { randomHex } from "../../host/crypto/bytes.ts";
import { readPublicKey, refuseWeakKey } from "../../host/crypto/public-keys.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { list, oneOf, optional, parse, plainObject, record, text } from "../../host/gate/schema.ts";
import { name } from "../config/schemas.ts";
import { type KeyStore, type Registration, SAFETY_TIERS } from "../store/keys.ts";
import { SyncSigner } from "../store/signer.ts";
import { readTokenEntry } from "../store/tokens.ts";

// These two have readers of their own, which throw with the member's name in front.

function publicKeyAt(pointer: string) {
  const read = (value: unknown): string => {
    const key = readPublicKey(value, pointer);
    refuseWeakKey(key, pointer);
    return key;
  };
  return optional(v.pipe(v.unknown(), v.transform(read)));
}

function tokenAt(pointer: string) {
  const read = (value: unknown): string =>
    prefixErrors(pointer, () => canonicalize(readTokenEntry(value).examined.token));
  return optional(v.pipe(v.unknown(), v.transform(read)));
}

const HasRole = v.pipe(plainObject, v.object({ role: text }, "string"));

const AdminKey = record({ role: v.literal("admin"), name });

const ApproverKey = record({
  role: v.literal("approver"),
  name,
  public_key: publicKeyAt("/public_key"),
});

const AgentKey = record({
  role: v.literal("agent"),
  name,
  subject: publicKeyAt("/subject"),
  capability: tokenAt("/capability"),
  parent: tokenAt("/parent"),
  model: optional(record({ model_id: text, safety_tier: optional(oneOf(SAFETY_TIERS)) })),
  filesystem_roots: optional(list(text)),
});

/** @throws {InputError | RequestError} */
export function readRegistration(keys: KeyStore, body: unknown): Registration {
  const { role } = parse(HasRole, body);
  if (role === "admin") return parse(AdminKey, body);
  if (role === "approver") {
    const approver = parse(ApproverKey, body);
    return { ...approver, ...signingKeyOf(keys, approver.name, approver.public_key) };
  }
  if (role !== "agent") throw new InputError(`unknown role ${quoteName(role)}`);
  const agent = parse(AgentKey, body);
  const named = agent.capability && readTokenEntry(agent.capability).examined.token.subject;
  const subject = agent.subject ?? named;
  if (!subject) throw new InputError("an agent key needs a subject or a capability");
  if (subject !== (named ?? subject)) throw new InputError("the capability is for another subject");
  return { ...agent, subject };
}

/** One approver has one signing key, and one signing key one approver, or a quorum would mean less. */
function signingKeyOf(
  keys: KeyStore,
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
  return { public_key: new SyncSigner(seed).publicKey, seed };
}
