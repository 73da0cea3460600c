import { createSigner, issue, merkleTree, verifyReceipt } from "capgate";
import { sign_receipt, sign_receipt_relaying_trusted_body, verify_receipt } from "capgate/chio";
import { canonicalize, parseJson } from "capgate/core";
import { describe, expect, test } from "vitest";
import { ReceiptBody, readToken, signedTokenText } from "#core";
import { jsonVector, readVector } from "./vectors.ts";

const { cases, signing_key_seed_hex: seed } = parseJson(readVector("chio/receipt.json"));

describe.each(cases)(
  "receipt $id",
  ({ id, receipt, expected, receipt_body_canonical_json, anchor_merkle_root, note }) => {
    const text = canonicalize(receipt);
    const { trust_level: _, ...result } = expected;

    test("verifies as in Chio, and is never called authorized without a trusted key", async () => {
      expect(canonicalize(ReceiptBody(receipt))).toBe(receipt_body_canonical_json);
      expect(verify_receipt(Buffer.from(text))).toEqual({ ...result, receipt_id: receipt.id });
      expect(await verifyReceipt(text)).toMatchObject({
        ...result,
        result: result.result.replace(/Authorized|Allowed/, "Unverified"),
      });
      const isGenuine = expected.signature_valid && expected.parameter_hash_valid;
      expect(await verifyReceipt(text, receipt.kernel_key)).toMatchObject({
        ok: isGenuine,
        authorized: isGenuine && expected.decision === "allow",
      });
    });

    if (expected.signature_valid && note === undefined) {
      test("is signed to the same bytes", () => {
        const request = {
          body: { ...receipt, id: "" },
          canonical_content: [...Buffer.from('{"ok":true}')],
        };
        expect(canonicalize(sign_receipt(canonicalize(request), seed))).toBe(text);
      });
    }

    if (anchor_merkle_root !== undefined) {
      test(`${id} is relayed to the same bytes, and anchors to the same root`, () => {
        const { chio_receipt_signing_nonce: nonce, ...metadata } = receipt.metadata;
        expect(
          canonicalize(
            sign_receipt_relaying_trusted_body(
              canonicalize({ body: { ...receipt, id: nonce, metadata } }),
              seed,
            ),
          ),
        ).toBe(text);
        expect(merkleTree([receipt_body_canonical_json]).root).toBe(anchor_merkle_root);
      });
    }
  },
);

const current = jsonVector("chio/capability-current.json");
const signed = current.cases.filter(
  (vector) => vector.origin === "current" && vector.signed_body === "current",
);

test.each(signed)("signing the body of $id gives Chio's signature", async ({ capability }) => {
  const key = await createSigner(current.issuer_private_key_hex);
  expect(await key.sign(signedTokenText(readToken(capability)))).toBe(capability.signature);
  if (capability.delegation_chain) return;
  const { id, subject, scope, issued_at, expires_at } = capability;
  const token = await issue({
    key,
    id,
    subject,
    scope,
    expiresAt: expires_at,
    clock: () => issued_at + 60,
  });
  expect(JSON.parse(token).signature).toBe(capability.signature);
});

const signing = jsonVector("chio/signing.json");

test.each(
  [...signing.json_cases, ...signing.utf8_cases].filter((vector) => vector.expected_verify),
)("signing $id gives Chio's signature", async (vector) => {
  const key = await createSigner(
    `seed:${vector.signing_key_seed_hex ?? signing.signing_key_seed_hex}`,
  );
  expect([key.publicKey, await key.sign(vector.canonical_json ?? vector.input_utf8)]).toEqual([
    vector.public_key_hex,
    vector.signature_hex,
  ]);
});

test.each(jsonVector("rfc8032.json").cases)("signing $name of RFC 8032", async (vector) => {
  const key = await createSigner(`seed:${vector.secret_key_hex}`);
  expect([key.publicKey, await key.sign(Buffer.from(vector.message_hex, "hex"))]).toEqual([
    vector.public_key_hex,
    vector.signature_hex,
  ]);
});
