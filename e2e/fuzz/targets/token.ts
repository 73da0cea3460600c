import assert from "node:assert/strict";
import { createKernel } from "capgate";
import { readToken, stringifyJson } from "#core";
import { CORPUS } from "../../support/corpus.ts";
import { ed25519Port } from "../../support/host.ts";
import { call, canonical, issuer, NOW } from "../../support/tokens.ts";
import { JSON_WORDS, unlessRefused, withDoubles } from "../oracles.ts";

const texts = CORPUS.flatMap(({ cases }) => cases)
  .map(({ token }) => (typeof token === "string" ? token : canonical(token ?? null)))
  .filter((text) => text.length < 6000);
export const seeds = [...new Set(texts)];
export const words = [...JSON_WORDS, ...new Set(seeds.join().match(/"[a-z_]{2,40}":?/gi)), "0x"];

const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => NOW });

export async function fuzz(data) {
  const text = data.toString();
  const token = unlessRefused(() => readToken(text));
  const verdict = await kernel.check(text, call());
  assert.notEqual(verdict.code, "internal_error");
  assert.equal(verdict.authorized, false);
  if (token === undefined) {
    if (text.startsWith("{")) assert.match(verdict.code, /^(malformed_token|limit_exceeded)$/);
    return;
  }
  assert.deepEqual(readToken(stringifyJson(token)), token);
  assertNothingLost(JSON.parse(text), withDoubles(token));
  if (verdict.verdict !== "deny") assert.ok(isSignedByIssuer(token));
}

/** The normal form may drop what is empty or the default, and respell hex. It may do no more. */
function assertNothingLost(given, normal) {
  if (given === null || (given === "ed25519" && normal === undefined)) return;
  if (typeof given === "object") {
    for (const [name, member] of Object.entries(given)) assertNothingLost(member, normal?.[name]);
  } else if (given !== normal) assert.equal(given.replace("0x", "").toLowerCase(), normal);
}

function isSignedByIssuer({ signature, algorithm: _, ...body }) {
  const check = { algorithm: "ed25519", publicKey: issuer.hex, signature };
  return [body, { ...body, schema: undefined }].some((signed) =>
    ed25519Port.verify({ ...check, message: canonical(signed) }),
  );
}
