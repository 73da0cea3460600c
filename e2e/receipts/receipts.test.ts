import { merkleTree, signReceipt, verifyInclusion, verifyPassport, verifyReceipt } from "capgate";
import { expect, test } from "vitest";
import { RECEIPT_TERMS } from "../support/receipts.ts";
import { canonical, hashOf, issuer, sha256, stranger } from "../support/tokens.ts";

const key = `seed:${sha256("issuer")}`;
const signed = (fields, content) => signReceipt({ ...RECEIPT_TERMS, ...fields }, { key, content });
const receipt = await signed();

/** Signed without the product. */
function resigned(fields) {
  const { id: _, signature: __, bbs_signature, ...body } = { ...receipt, ...fields };
  const id = hashOf(body);
  return {
    ...body,
    id,
    bbs_signature,
    signature: issuer.sign(canonical({ id, body, bbs_signature })),
  };
}

test("a receipt is signed as the format says, and is authorized only under a trusted key", async () => {
  expect(receipt).toEqual(resigned());
  expect(receipt).toMatchObject({
    content_hash: sha256("null"),
    metadata: { chio_receipt_signing_nonce: "receipt-1" },
  });
  expect(await verifyReceipt(`\ufeff${canonical(receipt)}\r\n`, issuer.hex)).toMatchObject({
    ok: true,
    authorized: true,
    result: "Authorized",
  });
  for (const [given, keys] of [
    [receipt],
    [receipt, stranger.hex],
    [{ ...receipt, tool_name: "u" }, issuer.hex],
    [resigned({ action: { ...receipt.action, parameters: 1 } }), issuer.hex],
  ]) {
    expect(await verifyReceipt(given, keys)).toMatchObject({
      ok: false,
      authorized: false,
      result: "Unverified",
    });
  }
});

test.each([
  [{ verdict: "deny", reason: "r", guard: "g" }, "Denied"],
  [{ verdict: "cancelled", reason: "r" }, "Cancelled"],
  [{ verdict: "incomplete", reason: "r" }, "Incomplete"],
])("a genuine %j is ok and not authorized", async (decision, result) => {
  expect((await signed({ decision })).decision).toEqual(decision);
  expect(await verifyReceipt(await signed({ decision }), issuer.hex)).toMatchObject({
    ok: true,
    authorized: false,
    result,
  });
});

const trace = {
  receipt_kind: "trace_observation",
  boundary_class: "detect_only",
  trust_level: "verified",
  decision: undefined,
  observation_outcome: "observed",
};

test.each([
  [
    { content_hash: sha256("other") },
    `body claimed ${sha256("other")} but signer recomputed ${sha256("null")}`,
  ],
  [{ action: { parameters: 1, parameter_hash: sha256("2") } }, "parameter_hash is not the hash"],
  [{ tenantId: "t" }, 'unknown field "tenantId"'],
  [{ kernel_key: stranger.hex }, "kernel_key does not match the signing backend"],
  [{ bbs_projection_version: "x" }, "bbs_projection_version requires bbs_signature"],
  [{ decision: { verdict: "pending_approval" } }, 'unknown verdict "pending_approval"'],
  [{ boundary_class: "cannot_see" }, "mediated_decision receipts cannot use cannot_see"],
  [{ decision: undefined }, "require a prevent boundary, no observation outcome, and a decision"],
  [
    { ...trace, decision: { verdict: "deny", reason: "r", guard: "g" } },
    'must not carry Deny { reason: "r", guard: "g" } as',
  ],
  [
    { ...trace, observation_outcome: undefined },
    "trace_observation receipts require detect_only boundary and observation outcome",
  ],
  [{ ...trace, trust_level: "mediated" }, "require trust_level verified"],
])("the signer refuses (%#)", (fields, cause) => expect(signed(fields)).rejects.toThrow(cause));

test.each([
  { boundary_class: "detect_only" },
  { observation_outcome: "observed" },
  { trust_level: "advisory" },
  { ...trace, boundary_class: "prevent" },
  { ...trace, decision: { verdict: "allow" } },
])("a receipt that contradicts itself is not ok, though signed (%#)", async (fields) => {
  expect(await verifyReceipt(resigned(fields), issuer.hex)).toMatchObject({
    ok: false,
    authorized: false,
  });
});

test("a genuine observation is ok and not authorized", async () => {
  expect(await verifyReceipt(resigned(trace), issuer.hex)).toMatchObject({
    ok: true,
    authorized: false,
    decision: "none",
    result: "Observed",
  });
});

test("an id has to be the hash of the body, though signed", async () => {
  const { id: _, signature: __, ...body } = receipt;
  const id = sha256("other");
  const misnamed = { ...body, id, signature: issuer.sign(canonical({ id, body })) };
  expect(await verifyReceipt(misnamed, issuer.hex)).toMatchObject({
    ok: false,
    receipt_id_valid: false,
  });
});

test("evidence and actors are signed", async () => {
  const full = resigned({
    actor_chain: [{ actor_id: "a" }],
    evidence: [{ guard_name: "g", verdict: true }],
  });
  expect((await verifyReceipt(full, issuer.hex)).ok).toBe(true);
});

test.each([
  [
    { id: "\u0085n ", metadata: { a: null, chio_receipt_signing_nonce: "old" } },
    { a: null, chio_receipt_signing_nonce: "n" },
  ],
  [
    { id: "\ufeff", metadata: [1] },
    { original_metadata: [1], chio_receipt_signing_nonce: "\ufeff" },
  ],
  [{ id: " ", metadata: 5 }, 5],
])("the given id becomes a nonce (%#)", async (fields, metadata) =>
  expect((await signed(fields)).metadata).toEqual(metadata),
);

test("unknown members are not signed, and a BBS attachment is checked for form", async () => {
  const isValid = async (given) => (await verifyReceipt(given)).signature_valid;
  expect(
    await isValid({ ...receipt, extra: 1, decision: { verdict: "allow", note: 1 }, evidence: [] }),
  ).toBe(true);
  const bbs_projection_version = "chio.bbs-projection.receipt.v1";
  const bbs = {
    schema: "chio.receipt.bbs_signature.v1",
    projection_version: bbs_projection_version,
    algorithm: "bbs",
    ciphersuite: "BBS_BLS12381G1_XMD:SHA-256_SSWU_RO_",
    issuer_fingerprint: "a:1",
    issuer_public_key_hex: "ab".repeat(96),
    message_count: 14,
    signature_hex: "ab",
  };
  expect(await isValid(resigned({ bbs_projection_version, bbs_signature: bbs }))).toBe(true);
  expect(await isValid(resigned({ bbs_projection_version }))).toBe(false);
  expect(await isValid(resigned({ bbs_signature: bbs }))).toBe(false);
  for (const changes of [
    { projection_version: "x" },
    { issuer_fingerprint: "!a" },
    { issuer_public_key_hex: `a${bbs.issuer_public_key_hex}` },
    { issuer_public_key_hex: "!".repeat(192) },
    ...["!!ab", "ab!!", "abc"].map((signature_hex) => ({ signature_hex })),
  ]) {
    const bbs_signature = { ...bbs, ...changes };
    const given = resigned({
      bbs_projection_version: bbs_signature.projection_version,
      bbs_signature,
    });
    expect(await isValid(given), JSON.stringify(changes)).toBe(false);
  }
  for (const [name, value] of Object.entries(bbs)) {
    expect(
      await isValid(
        resigned({
          bbs_projection_version,
          bbs_signature: { ...bbs, [name]: name === "message_count" ? 13 : `${value}!` },
        }),
      ),
      name,
    ).toBe(false);
  }
});

test.each([
  [1, "6e340b9cffb37a989ca544e6bb780a2c78901d3fb33738768511a30617afa01d"],
  [3, "aeb6bcfe274b70a14fb067a5e5578264db0fa9b51af5e0ba159158f329e06e77"],
  [7, "ddb89be403809e325750d3d263cd78929c2942b7942a34b77e122c9594a74c8c"],
  [8, "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"],
])("the root of Certificate Transparency's first %i test leaves", (count, root) => {
  const leaves = [
    "",
    "00",
    "10",
    "2021",
    "3031",
    "40414243",
    "5051525354555657",
    "606162636465666768696a6b6c6d6e6f",
  ];
  expect(merkleTree(leaves.slice(0, count).map((hex) => Buffer.from(hex, "hex"))).root).toBe(
    `0x${root}`,
  );
});

test("a proof holds for its own leaf, place and path, and for no other", () => {
  for (let size = 1; size <= 17; size++) {
    const leaves = Array.from({ length: size }, (_, index) => `leaf é${index}`);
    const tree = merkleTree(leaves);
    leaves.forEach((leaf, index) => {
      const proof = tree.inclusionProof(index);
      const holds = (changes, given = leaf) =>
        verifyInclusion(given, { ...proof, ...changes }, tree.root.slice(2));
      expect([holds(), holds({}, Buffer.from(leaf))]).toEqual([true, true]);
      expect([
        holds({}, "other"),
        holds({ leaf_index: index + 1 }),
        holds({ audit_path: [...proof.audit_path, tree.root] }),
      ]).not.toContain(true);
      expect(holds({ audit_path: proof.audit_path.slice(1) })).toBe(size === 1);
    });
    expect(() => tree.inclusionProof(size)).toThrow(
      `leaf index ${size} out of bounds for tree with ${size} leaves`,
    );
  }
  const tree = merkleTree(["a"]);
  for (const index of [-1, 0.5]) expect(() => tree.inclusionProof(index)).toThrow("out of bounds");
  for (const root of [`${tree.root.slice(2)}0x`, 1])
    expect(() => verifyInclusion("a", tree.inclusionProof(0), root)).toThrow("64 hex digits");
  expect(() => merkleTree([])).toThrow("empty tree");
  expect(() => merkleTree([{}])).toThrow("a leaf must be");
});

function passport(fields, signer = issuer) {
  const body = {
    schema: "chio.portable-agent-passport.v1",
    subject: "did:a",
    issuer: signer.hex,
    issuedAt: 10,
    expiresAt: 20,
    payloadCanonicalBytes: "7b7d",
    ...fields,
  };
  return { body, signature: signer.sign(canonical(body)) };
}
const verifyAt = (given, now = 10) =>
  verifyPassport(given, { trustedIssuers: [issuer.hex], clock: () => now });

test("a passport verifies in its window", async () => {
  const good = passport();
  expect(
    await verifyAt(
      JSON.stringify({ ...good, body: { ...good.body, payloadCanonicalBytes: "7B7D" } }),
    ),
  ).toEqual({
    ok: true,
    subject: "did:a",
    issuer_hex: issuer.hex,
    issued_at: 10,
    expires_at: 20,
    evaluated_at: 10,
    payload_canonical_hex: "7b7d",
  });
  expect([(await verifyAt(good, 9)).code, (await verifyAt(good, 20)).code]).toEqual([
    "not_yet_valid",
    "expired",
  ]);
});

test.each([
  ["invalid_envelope", passport({ extra: 1 })],
  ["invalid_envelope", "{"],
  ["invalid_envelope", passport({ payloadCanonicalBytes: "xy" })],
  ["invalid_schema", passport({ schema: "x", subject: "" })],
  ["missing_subject", passport({ subject: "", issuedAt: 21 })],
  ["invalid_validity_window", passport({ issuedAt: 21 }, stranger)],
  ["untrusted_issuer", passport({}, stranger)],
  ["invalid_signature", { ...passport(), signature: passport({ subject: "b" }).signature }],
])("a passport fails with %s", async (code, given) =>
  expect(await verifyAt(given)).toMatchObject({ ok: false, code }),
);
