// Signs test tokens with `node:crypto` and nothing of the product's, so that a mistake in the
// product's canonical form cannot cancel itself out. Bodies must be given in normal form.

import { createECDH, createHash, createPrivateKey, createPublicKey, sign } from "node:crypto";

export const NOW = Math.floor(Date.now() / 1000);

export const sha256 = (text) => createHash("sha256").update(text).digest("hex");

export function canonical(value) {
  if (typeof value === "bigint") return String(value);
  if (Array.isArray(value)) return `[${value.map(canonical)}]`;
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${canonical(value[key])}`)}}`;
}

export const hashOf = (value) => sha256(canonical(value));

/** The same Ed25519 key for the same name. */
export function keyNamed(name) {
  const der = Buffer.from(`302e020100300506032b657004220420${sha256(name)}`, "hex");
  const privateKey = createPrivateKey({ key: der, format: "der", type: "pkcs8" });
  const { x } = createPublicKey(privateKey).export({ format: "jwk" });
  return {
    privateKey,
    hex: Buffer.from(x, "base64url").toString("hex"),
    sign: (text) => sign(null, Buffer.from(text), privateKey).toString("hex"),
  };
}

export function ecdsaKeyNamed(algorithm, name) {
  const [curve, crv, hash, size] = {
    p256: ["prime256v1", "P-256", "sha256", 32],
    p384: ["secp384r1", "P-384", "sha384", 48],
  }[algorithm];
  const secret = createHash(hash).update(name).digest();
  const ecdh = createECDH(curve);
  ecdh.setPrivateKey(secret);
  const point = ecdh.getPublicKey();
  const [x, y] = [point.toString("base64url", 1, 1 + size), point.toString("base64url", 1 + size)];
  const privateKey = createPrivateKey({
    format: "jwk",
    key: { kty: "EC", crv, x, y, d: secret.toString("base64url") },
  });
  return {
    privateKey,
    hex: `${algorithm}:${point.toString("hex")}`,
    sign: (text) => `${algorithm}:${sign(hash, Buffer.from(text), privateKey).toString("hex")}`,
  };
}

export const issuer = keyNamed("issuer");
export const agent = keyNamed("agent");
export const delegate = keyNamed("delegate");
export const stranger = keyNamed("stranger");

/** Under this key, this signature fits every message. */
export const weakKey = { hex: `01${"00".repeat(31)}`, sign: () => `01${"00".repeat(63)}` };

export const constraint = (type, value) => ({ type, value });

export function grant(constraints = [], fields = {}) {
  return {
    server_id: "s",
    tool_name: "t",
    operations: ["invoke"],
    ...(constraints.length > 0 && { constraints }),
    ...fields,
  };
}

export const delegable = (constraints, fields) =>
  grant(constraints, { operations: ["invoke", "delegate"], ...fields });

export const call = (args = {}, fields = {}) => ({
  server_id: "s",
  tool_name: "t",
  arguments: args,
  ...fields,
});

export function bodyOf(fields = {}, signer = issuer) {
  return {
    schema: "chio.capability.v1",
    id: "token",
    issuer: signer.hex,
    subject: agent.hex,
    scope: { grants: [grant()] },
    issued_at: NOW - 3600,
    expires_at: NOW + 86_400,
    ...fields,
  };
}

export function mint(fields = {}, signer = issuer) {
  const body = bodyOf(fields, signer);
  const signature = signer.sign(canonical({ ...body, algorithm: undefined }));
  return Object.fromEntries(
    Object.entries({ ...body, signature }).filter(([, value]) => value !== undefined),
  );
}

export const mintGrants = (...grants) => mint({ scope: { grants } });

export function link(from, to, fields = {}) {
  const body = {
    capability_id: "parent",
    delegator: from.hex,
    delegatee: to.hex,
    timestamp: NOW - 3600,
    ...fields,
  };
  return { ...body, signature: from.sign(canonical(body)) };
}

/** A chain of `length` links that ends at `agent`. */
export function chainOf(length, fields = {}) {
  const holders = [...Array.from({ length }, (_, index) => keyNamed(`holder ${index}`)), agent];
  return holders.slice(1).map((to, index) => link(holders[index], to, fields));
}

export function proofOf(parentScope, childScope, witness = {}) {
  return {
    parentScopeHash: hashOf(parentScope),
    childScopeHash: hashOf(childScope),
    normalizedSubsetProof: {
      normalizedParentScope: canonical(parentScope),
      normalizedChildScope: canonical(childScope),
      ...witness,
    },
  };
}

export const mintParent = (fields = {}) =>
  mint({ id: "parent", scope: { grants: [delegable()] }, ...fields });

/** A child of `parent`, whose subject must be `agent`, with a link, a proof and a share. */
export function mintChild(parent, { link: linkFields, witness, ...fields } = {}) {
  const scope = fields.scope ?? { grants: [grant()] };
  return mint({
    id: "child",
    subject: delegate.hex,
    scope,
    delegation_chain: [
      link(agent, delegate, {
        capability_id: parent.id,
        scope_hash: hashOf(parent.scope),
        ...linkFields,
      }),
    ],
    attenuation_proof: proofOf(parent.scope, scope, witness),
    budget_share_bps: 2500,
    ...fields,
  });
}

export const OWN_SCHEMA = "capgate.capability.v1";

/** A token of our own schema. */
export const mintOwn = (grants = [grant()], fields = {}) =>
  mint({ schema: OWN_SCHEMA, scope: grants.length > 0 ? { grants } : {}, ...fields });

/** A child that `holder`, who must be the parent's subject, signs alone. */
export function mintHeld(parent, grants = [grant()], fields = {}, holder = agent) {
  const own = { schema: OWN_SCHEMA, id: `${parent.id}/child`, subject: delegate.hex, parent };
  return mint({ ...own, scope: grants.length > 0 ? { grants } : {}, ...fields }, holder);
}
