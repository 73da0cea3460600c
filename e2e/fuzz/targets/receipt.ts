import assert from "node:assert/strict";
import { InputError, verifyReceipt } from "capgate";
import { canonicalize, parseJson, Receipt, stringifyJson } from "#core";
import { RECEIPT_TERMS } from "../../support/receipts.ts";
import { canonical, hashOf, issuer, sha256 } from "../../support/tokens.ts";
import { JSON_WORDS } from "../oracles.ts";

function signed(fields) {
  const { id: _, action, ...terms } = { ...RECEIPT_TERMS, ...fields };
  const body = {
    ...terms,
    action: { ...action, parameter_hash: hashOf(action.parameters) },
    content_hash: sha256("null"),
    kernel_key: issuer.hex,
  };
  const id = hashOf(body);
  return canonical({ ...body, id, signature: issuer.sign(canonical({ body, id })) });
}

const genuine = [
  {},
  { decision: { verdict: "deny", reason: "no", guard: "g" }, metadata: { a: [1.5] } },
  { actor_chain: [{ actor_id: "a" }], evidence: [{ guard_name: "g", verdict: true }] },
  {
    decision: undefined,
    receipt_kind: "trace_observation",
    boundary_class: "detect_only",
    observation_outcome: "observed",
    trust_level: "verified",
  },
].map(signed);
export const seeds = genuine;
export const words = [
  ...JSON_WORDS,
  ...new Set(genuine.join().match(/"[a-z_]+":?/g)),
  '"bbs_signature":{},',
  '"bbs_projection_version":"",',
  '"algorithm":"p256",',
  '"tenant_id":"",',
];

function refusal(error) {
  if (!(error instanceof InputError)) throw error;
}

export async function fuzz(data) {
  const text = data.toString();
  const report = await verifyReceipt(text, issuer.hex).catch(refusal);
  if (report === undefined) return assert.ok(!genuine.includes(text));

  const receipt = Receipt(parseJson(text.replace(/^\ufeff/, "")));
  assert.deepEqual(Receipt(parseJson(stringifyJson(receipt))), receipt);
  assert.equal(
    report.ok,
    genuine.includes(canonicalize(receipt)) && report.unsigned_members.length === 0,
  );
  assert.equal(report.authorized, report.ok && receipt.decision?.verdict === "allow");
}
