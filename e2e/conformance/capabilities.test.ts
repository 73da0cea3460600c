import { createKernel } from "capgate";
import {
  BudgetRegistry,
  DEFAULT_LIMITS,
  ExaminedToken,
  evaluate,
  verifyCapabilityFullWithRoot,
  verifyCapabilityWithoutAdmission,
} from "capgate/core";
import { describe, expect, test } from "vitest";
import { bindingDigest, familyOwnerId, plainTokenText, readToken, signedTokenText } from "#core";
import { nodeBackend as crypto } from "../../host/crypto/node.ts";
import { jsonVector } from "./vectors.ts";

const current = jsonVector("chio/capability-current.json").cases;
const caseNamed = (id) => current.find((vector) => vector.id === id);
const peer = { features: { aggregate_invocation_budget: true } };

const inputOf = ({ capability, verify_at }) => ({
  capability,
  trustedIssuers: [capability.issuer],
  clock: () => verify_at,
  crypto,
});

describe.each([
  ["April 2026", jsonVector("chio/capability.json").cases],
  ["current", current],
])("%s tokens", (_, cases) => {
  test.each(cases)("$id", (vector) => {
    const { capability, expected } = vector;
    const examined = new ExaminedToken(capability, crypto);
    expect(examined.validationFault()).toBeUndefined();
    expect(examined.isSigned()).toBe(expected.signature_valid);
    expect(examined.chainFault() === undefined).toBe(
      expected.delegation_chain_shape_valid ?? expected.delegation_chain_valid,
    );

    const { code } = verifyCapabilityWithoutAdmission(inputOf(vector), { peer });
    if (!expected.signature_valid) expect(code).toBe("invalid_signature");
    else if (!expected.time_valid) expect(code).toBe(expected.time_status);
    // Chio's older chains end at another key than the subject, and a family's child needs its root.
    else expect(code).toBe(capability.delegation_chain ? "attenuation_violation" : undefined);

    if (vector.capability_body_canonical_json)
      expect(plainTokenText(examined.token)).toBe(vector.capability_body_canonical_json);
    if (vector.scope_hash) expect(examined.scopeHash()).toBe(vector.scope_hash);
    if (vector.signed_body) {
      expect(
        (vector.signed_body === "plain" ? plainTokenText : signedTokenText)(examined.token),
      ).toBe(vector.signed_json);
    }
    if (vector.root_binding_digest) {
      const binding = examined.token.aggregate_invocation_budget.root_binding;
      expect(bindingDigest(crypto, binding)).toBe(vector.root_binding_digest);
      expect(familyOwnerId(crypto, binding)).toBe(vector.family_owner_id);
    }
    if (vector.expected_with_max_delegation_depth) {
      expect(() =>
        readToken(capability, { ...DEFAULT_LIMITS, links: vector.max_delegation_depth }),
      ).toThrow("links");
    }
  });
});

test("each child of a recorded family verifies with its root, and they fit in one budget", () => {
  const children = current.filter((vector) => vector.root_case);
  expect(children.length).toBeGreaterThan(0);
  const budgets = new BudgetRegistry();
  for (const child of children) {
    const root = caseNamed(child.root_case);
    budgets.registerParent(root.capability.id, 10_000);
    const policy = { peer, budgets, trustRoot: () => root.scope_hash };
    expect(
      verifyCapabilityFullWithRoot(inputOf(child), policy, { directRoot: root.capability }),
    ).toMatchObject({ ok: true });
  }
});

test("a token signed by Chio covers its call, and no other", async () => {
  const { capability, verify_at } = caseNamed("valid_no_delegation_chain");
  const kernel = createKernel({ trustedIssuers: [capability.issuer], clock: () => verify_at });
  const read = (path) =>
    kernel.check(capability, {
      server_id: "srv-files",
      tool_name: "file_read",
      arguments: { path },
    });
  expect(await read("/workspace/a")).toMatchObject({
    verdict: "pending_approval",
    unenforced: ["revocation", "possession", "max_invocations"],
  });
  expect(await read("/etc/passwd")).toMatchObject({ verdict: "deny", code: "out_of_scope" });
});

test("T2: plain `evaluate` checks the chain", () => {
  const vector = caseNamed("broken_delegation_chain_signature");
  const request = {
    server_id: "srv-files",
    tool_name: "file_read",
    agent_id: vector.capability.subject,
    arguments: { path: "/workspace/a" },
  };
  expect(evaluate({ ...inputOf(vector), request }).reason).toContain(
    "signature invalid at link index 0",
  );
});
