import { createKernel } from "capgate";
import { describe, expect, test } from "vitest";
import * as onNode from "../../dist/chio-node.js";
import * as onNoble from "../../dist/chio-web.js";
import { CORPUS } from "../support/corpus.ts";
import { RECEIPT_TERMS } from "../support/receipts.ts";
import {
  agent,
  call,
  canonical,
  chainOf,
  hashOf,
  issuer,
  mint,
  mintChild,
  mintParent,
  NOW,
  sha256,
  stranger,
} from "../support/tokens.ts";

function thrownBy(run) {
  try {
    return { returned: run() };
  } catch (error) {
    expect(Object.getPrototypeOf(error)).toBe(Object.prototype);
    return `${error.code}: ${error.message}`;
  }
}

const request = call({}, { request_id: "r", agent_id: agent.hex });
const context = { trusted_issuers_hex: [issuer.hex], clock_override_unix_secs: NOW };
const envelope = (fields) => canonical({ request, capability: mint(), ...context, ...fields });
const snapshot = (parent_share_bps, fields) => [
  { parent_token_id: "parent", parent_share_bps, ...fields },
];

const seed = sha256("issuer");
const action = { parameters: {}, parameter_hash: sha256("{}") };
const body = { ...RECEIPT_TERMS, action, content_hash: sha256("hi"), kernel_key: stranger.hex };
const signing = (fields) => canonical({ body, canonical_content: [104, 105], ...fields });

describe.each([
  ["node:crypto", onNode],
  ["noble", onNoble],
])("on %s", (_, chio) => {
  test("evaluate gives the kernel's verdicts", async () => {
    await chio.default();
    const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => NOW });
    const cases = CORPUS[0].cases
      .filter(({ code, call: { parent } }) => !/malformed|limit/.test(code) && !parent)
      .filter(({ token }) => token.startsWith("{"));
    for (const { name, token, call: asked } of cases.filter((_, index) => index % 3 === 0)) {
      const full = { request_id: "r", agent_id: JSON.parse(token).subject, ...asked };
      const json = `{"capability":${token},${JSON.stringify({ request: full, ...context }).slice(1)}`;
      expect(chio.evaluate(json), name).toEqual(await kernel.check(token, full));
    }
  });

  test("evaluate takes trust, time, roots and budgets from its caller, afresh each time", () => {
    const codeOf = (fields) => chio.evaluate(envelope(fields)).code;
    expect(
      codeOf({
        unknown: 1,
        approval_token: {},
        request: { ...request, dpop_proof: {}, approval_tokens: [] },
      }),
    ).toBe("capability_only");
    expect(codeOf({ trusted_issuers_hex: [] })).toBe("untrusted_issuer");
    expect(codeOf({ clock_override_unix_secs: 0 })).toBe("not_yet_valid");
    expect(codeOf({ clock_override_unix_secs: null })).toBe("capability_only");

    const parent = mintParent();
    const capability = mintChild(parent);
    const child = {
      capability,
      request: { ...request, agent_id: capability.subject },
      parent_budget_snapshots: snapshot(2500),
    };
    const roots = (key) => ({ ...child, capability_trust_roots: { [key]: hashOf(parent.scope) } });
    expect(codeOf({ ...roots(issuer.hex), direct_root_capability: parent })).toBe(
      "capability_only",
    );
    expect(codeOf(roots(issuer.hex.toUpperCase()))).toBe("attenuation_violation");
    expect(codeOf({ ...roots(issuer.hex), parent_budget_snapshots: snapshot(2499) })).toBe(
      "budget_split_rejected",
    );
  });

  test("verify_capability gives a copy of the verified token", () => {
    const text = canonical(mint());
    chio.verify_capability(text, ` ${issuer.hex}\n`).scope.grants.pop();
    expect(chio.verify_capability(text, `[" ${issuer.hex} "]`)).toMatchObject({
      id: "token",
      subject_hex: agent.hex,
      scope: mint().scope,
    });
    expect(
      chio.verify_capability_with_context(canonical({ token: mint(), ...context })).evaluated_at,
    ).toBe(NOW);
  });

  test("receipts are signed under the signer's own key, and keep Chio's label", () => {
    const receipt = chio.sign_receipt(signing(), `0x${seed.toUpperCase()}`);
    expect(
      chio.sign_receipt_relaying_trusted_body(signing({ canonical_content: null }), seed),
    ).toEqual(receipt);
    const bytes = Buffer.from(JSON.stringify(receipt));
    expect(chio.verify_receipt(bytes, issuer.hex)).toMatchObject({
      ok: true,
      authorized: true,
      signer_key_hex: issuer.hex,
    });
    expect(chio.verifyReceiptHex(bytes.toString("hex"), null)).toMatchObject({
      ok: false,
      authorized: false,
      result: "Authorized",
    });
    expect(chio.mint_signing_seed_hex()).toMatch(/^[\da-f]{64}$/);
  });

  const verifying = (token) => () => chio.verify_capability(canonical(token), issuer.hex);
  test.each([
    ["invalid_json_input: evaluate request: ", () => chio.evaluate("{")],
    [
      "invalid_json_input: evaluate request: missing",
      () => chio.evaluate(envelope({ request: { ...request, arguments: undefined } })),
    ],
    [
      "invalid_json_input: evaluate request: ",
      () => chio.evaluate(envelope({ capability_trust_roots: null })),
    ],
    [
      "invalid_json_input: evaluate request: ",
      () => chio.evaluate(envelope({ request: { ...request, approval_tokens: null } })),
    ],
    [
      "invalid_json_input: evaluate request: ",
      () => chio.evaluate(envelope({ capability: {}, request: { ...request, approval_token: 1 } })),
    ],
    [
      "unsupported_authorization_extension: browser portable evaluation",
      () =>
        chio.evaluate(
          envelope({ trusted_issuers_hex: ["x"], request: { ...request, governed_intent: false } }),
        ),
    ],
    [
      "invalid_issuer_hex: invalid hex: ",
      () => chio.evaluate(envelope({ trusted_issuers_hex: [issuer.hex, "zz"] })),
    ],
    [
      "invalid_issuer_hex: invalid public key: ",
      () => chio.evaluate(envelope({ trusted_issuers_hex: ["02".repeat(32)] })),
    ],
    [
      "invalid_budget_snapshot: parent budget snapshot: child parent share 10001",
      () => chio.evaluate(envelope({ parent_budget_snapshots: snapshot(10_001) })),
    ],
    [
      "invalid_budget_snapshot: admitted child budget snapshot: ",
      () =>
        chio.evaluate(
          envelope({
            parent_budget_snapshots: snapshot(1, {
              admitted_children: [{ child_token_id: "c", share_bps: 2 }],
            }),
          }),
        ),
    ],
    ["invalid_authority_input: authority input was empty", () => chio.verify_capability("{", " ")],
    [
      "invalid_authority_input: authority input must be hex or JSON array of hex: ",
      () => chio.verify_capability("{", "[1]"),
    ],
    [
      "invalid_authority_input: authority input array was empty",
      () => chio.verify_capability("{", "[]"),
    ],
    [
      "invalid_authority_input: authority input array contained an empty key",
      () => chio.verify_capability("{", '[" "]'),
    ],
    ["invalid_json_input: verify_capability token: ", () => chio.verify_capability("{", "zz")],
    [
      "invalid_json_input: verify_capability request: ",
      () => chio.verify_capability_with_context("{}"),
    ],
    [
      "capability_verification_failed: capability issuer is not in the trusted set",
      verifying(mint({}, stranger)),
    ],
    [
      "capability_verification_failed: capability signature did not verify",
      verifying({ ...mint(), id: "x" }),
    ],
    [
      "capability_verification_failed: capability is not yet valid (clock is before issued_at)",
      verifying(mint({ issued_at: NOW + 9000 })),
    ],
    [
      "capability_verification_failed: capability has expired (clock is at or after expires_at)",
      verifying(mint({ expires_at: 1 })),
    ],
    [
      "capability_verification_failed: capability rejected by sibling-sum budget split: parent capability parent is not",
      verifying(mint({ delegation_chain: chainOf(1) })),
    ],
    [
      "invalid_json_input: sign_receipt body: ",
      () => chio.sign_receipt(signing({ canonical_content: [256] }), "x"),
    ],
    [
      "invalid_json_input: sign_receipt_relaying_trusted_body body: ",
      () => chio.sign_receipt_relaying_trusted_body("{}", seed),
    ],
    [
      "invalid_seed_hex: expected 64-hex-character Ed25519 seed, got 2 characters",
      () => chio.sign_receipt(signing(), "0xé"),
    ],
    [
      "invalid_seed_hex: seed has non-hex character: non-hex character",
      () => chio.sign_receipt(signing(), "z".repeat(64)),
    ],
    [
      "weak_entropy: refusing to sign",
      () => chio.sign_receipt(signing({ canonical_content: null }), "0".repeat(64)),
    ],
    [
      "canonical_content_required: refusing to sign",
      () => chio.sign_receipt(signing({ canonical_content: null }), seed),
    ],
    [
      "receipt_signing_failed: receipt content_hash mismatch",
      () => chio.sign_receipt(signing({ canonical_content: [] }), seed),
    ],
    [
      "invalid_trusted_issuers: trusted_issuers must be",
      () => chio.verify_receipt(Buffer.from("{"), 5),
    ],
    ["invalid_issuer_hex: ", () => chio.verify_receipt(Buffer.from("{"), "zz")],
    [
      "invalid_receipt_envelope: could not parse receipt envelope as JSON: ",
      () => chio.verify_receipt(Buffer.from("{}")),
    ],
  ])("%s (%#)", (start, run) => expect(String(thrownBy(run)).slice(0, start.length)).toBe(start));
});
