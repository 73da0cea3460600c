// An input is a token of our schema. It is checked as it is, and again with each of its tokens signed
// afresh, since a changed byte would otherwise never get past the signatures.

import assert from "node:assert/strict";
import { createKernel } from "capgate";
import { KEYWORDS, readToken, ScopeMatcher, stringifyJson } from "#core";
import { ed25519Port } from "../../support/host.ts";
import {
  agent,
  call,
  canonical,
  constraint,
  delegable,
  delegate,
  grant,
  issuer,
  mintHeld,
  mintOwn,
  mintParent,
  NOW,
  OWN_SCHEMA,
  stranger,
} from "../../support/tokens.ts";
import { JSON_WORDS, unlessRefused, withDoubles } from "../oracles.ts";

const CALL = call({ path: "/w/a", n: 2 });
const KEYS = [issuer, agent, delegate, stranger];

const root = mintOwn([
  delegable([], { tool_name: ["t", "u"], arguments: { path: { under: "/w" }, n: { max: 3 } } }),
  delegable([constraint("max_length", 9)], { tool_name: "*", max_invocations: 2 }),
]);
const child = mintHeld(root, [grant(), delegable([], { arguments: { "*": {} }, ask: true })]);
const leaf = mintHeld(child, [grant([], { tool_name: "*" })], { subject: stranger.hex }, delegate);
export const seeds = [root, child, leaf, mintHeld(mintParent())].map(canonical);
export const words = [
  ...JSON_WORDS,
  ...KEYWORDS.map((keyword) => `"${keyword}":`),
  ...KEYS.map(({ hex }) => hex),
  ...new Set(seeds.join().match(/"[a-z_.\d]{1,40}":?/gi)),
];

const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => NOW });

export async function fuzz(data) {
  const text = data.toString();
  const token = unlessRefused(() => readToken(text));
  await assertSound(text, token);
  if (token?.schema !== OWN_SCHEMA) return;
  assert.deepEqual(readToken(stringifyJson(token)), token);
  const signed = signedAfresh(token);
  await assertSound(stringifyJson(signed), signed);
}

async function assertSound(text, token) {
  const { verdict } = await kernel.explain(text, CALL);
  assert.notEqual(verdict.code, "internal_error");
  if (verdict.verdict === "deny" || token?.schema === "chio.capability.v1") return;
  for (let each = token; each !== undefined; each = each.parent) {
    const { schema, id, scope, signature, issued_at, expires_at, parent } = each;
    const publicKey = parent?.subject ?? issuer.hex;
    assert.equal(schema, OWN_SCHEMA);
    assert.ok(
      ed25519Port.verify({ algorithm: "ed25519", publicKey, signature, message: bodyOf(each) }),
    );
    assert.ok(issued_at <= NOW && NOW < expires_at && expires_at <= (parent ?? each).expires_at);
    assert.deepEqual(id.split("/").slice(0, -1), parent?.id.split("/") ?? []);

    const covering = new ScopeMatcher(scope, schema)
      .matchDecidable(CALL)
      .matches.map((index) => scope.grants[index])
      .filter(({ operations }) => each === token || operations.includes("delegate"));
    assert.notEqual(covering.length, 0);
    if (covering.every(({ ask }) => ask)) assert.ok(verdict.unenforced.includes("approval"));
  }
}

function signedAfresh(token) {
  const body = { ...token, parent: token.parent && signedAfresh(token.parent) };
  const signer = KEYS.find(({ hex }) => hex === token.issuer);
  return signer ? { ...body, signature: signer.sign(bodyOf(body)) } : body;
}

function bodyOf({ signature: _, algorithm: __, ...body }) {
  return canonical(withDoubles(body, (integer) => integer));
}
