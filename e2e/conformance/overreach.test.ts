// Where Chio admits too much. These need no outside data, so `npm test` runs them too.

import { createKernel } from "capgate";
import {
  BudgetRegistry,
  evaluate,
  evaluateWithCryptoFloor,
  evaluateWithFullFloor,
  matchScope,
  parseJson,
  verifyCapability,
  verifyCapabilityFull,
  verifyCapabilityWithFloorAndTrustRoot,
} from "capgate/core";
import { describe, expect, test } from "vitest";
import { subsetFault } from "#core";
import { ed25519Port, inputFor } from "../support/host.ts";
import { CLOSED, OPEN } from "../support/overreach.ts";
import {
  agent,
  call,
  delegate,
  grant,
  hashOf,
  issuer,
  link,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  NOW,
  proofOf,
  stranger,
  weakKey,
} from "../support/tokens.ts";

const kernel = createKernel({ trustedIssuers: [issuer.hex, weakKey.hex] });

test.each(CLOSED)("%s: %j denies %j, which Chio's own match passes", async (_, rule, args) => {
  expect((await kernel.check(mintGrants(grant([rule])), call(args))).code).toBe("out_of_scope");
  expect(matchScope({ grants: [grant([rule])] }, call(args)).rejections).toMatchObject([
    { isAddedRule: true },
  ]);
});

test.each(OPEN)("%s: %j still passes %j", async (_, rule, args) => {
  expect((await kernel.check(mintGrants(grant([rule])), call(args))).code).toBe("capability_only");
});

test("M3: a duplicate key", () => {
  expect(() => parseJson('{"path":"/etc/passwd","path":"/workspace/a"}')).toThrow(
    'duplicate key "path"',
  );
});

test("M4: no invocations is a deny, and the other limits are listed as unenforced", async () => {
  expect((await kernel.check(mintGrants(grant([], { max_invocations: 0 })), call())).code).toBe(
    "out_of_scope",
  );
  const limited = mintGrants(
    grant([], { max_total_cost: { units: 0, currency: "USD" }, dpop_required: true }),
  );
  expect((await kernel.check(limited, call())).unenforced).toEqual([
    "revocation",
    "possession",
    "max_total_cost",
    "dpop_required",
  ]);
});

const parent = mintParent();

function policyFor(root = parent, fields = {}) {
  const budgets = new BudgetRegistry();
  budgets.registerParent("parent", 10_000);
  return { budgets, trustRoot: () => hashOf(root.scope), ...fields };
}

describe.each([
  ["evaluate", evaluate],
  ["verifyCapability", verifyCapability],
  ["evaluateWithFullFloor", (input) => evaluateWithFullFloor(input, policyFor())],
  ["verifyCapabilityFull", (input) => verifyCapabilityFull(input, policyFor())],
])("through %s", (_, enter) => {
  const delegated = (fields, from = stranger) =>
    mint({ delegation_chain: [link(from, agent, fields)] });
  const broken = { ...link(stranger, agent), timestamp: 1 };

  test("a sound chain passes", () => expect(enter(inputFor(delegated())).reason).toBeUndefined());

  test.each([
    ["T1", { ...mint(), not_before: 9_999_999_999 }, 'unknown field "not_before"'],
    [
      "T1",
      { ...mint(), scope: { grants: [grant([], { maxInvocations: 0 })] } },
      'unknown field "maxInvocations"',
    ],
    ["T2", mint({ delegation_chain: [broken] }), "signature invalid at link index 0"],
    [
      "T2",
      mint({ delegation_chain: [link(stranger, delegate)] }),
      "final delegatee does not match",
    ],
    [
      "T3",
      delegated({ attenuations: [{ type: "remove_tool", server_id: "s", tool_name: "t" }] }),
      "remove_tool does not show",
    ],
    [
      "T3",
      delegated({ attenuations: [{ type: "shorten_expiry", new_expires_at: 1 }] }),
      "shorten_expiry does not show",
    ],
    ["T4", delegated({ timestamp: NOW + 1 }), "link 0 is dated in the future"],
    ["T7", delegated({}, weakKey), "signature invalid at link index 0"],
    ["T7", mint({}, weakKey), "capability signature is invalid"],
  ])("%s is denied (%#)", (_, token, cause) => {
    expect(enter(inputFor(token, { trustedIssuers: [issuer.hex, weakKey.hex] })).reason).toContain(
      cause,
    );
  });
});

test("T3: scope_attenuations must show too", () => {
  const child = mintChild(parent, {
    scope_attenuations: [{ type: "remove_tool", server_id: "s", tool_name: "t" }],
  });
  expect(evaluateWithFullFloor(inputFor(child), policyFor()).reason).toContain(
    "remove_tool does not show",
  );
});

test("T4: a link from any key does not pass beside the parent that it names", async () => {
  const forged = mint({ delegation_chain: [link(stranger, agent)] });
  expect((await kernel.check(forged, call({}, { parent }))).reason).toContain(
    "its subject did not sign the last link",
  );
});

test("T5: a proof from a scope without delegate", () => {
  const root = mintParent({ scope: { grants: [grant()] } });
  expect(evaluateWithFullFloor(inputFor(mintChild(root)), policyFor(root)).reason).toContain(
    "does not authorize delegation",
  );
});

test("T6 and T8 still pass: a proofless token wider than the trust root, and a share of 0", () => {
  const wide = mintGrants(grant([], { server_id: "*", tool_name: "*" }));
  expect(evaluateWithFullFloor(inputFor(wide), policyFor()).verdict).toBe("allow");
  expect(
    evaluateWithFullFloor(inputFor(mintChild(parent, { budget_share_bps: 0 })), policyFor())
      .verdict,
  ).toBe("allow");
});

test("T9: the floor covers links", () => {
  const hybrid = {
    hex: `hybrid:${issuer.hex}:${"ab".repeat(1952)}:ed25519+mldsa65`,
    sign: (text) => `hybrid:${issuer.sign(text)}:${"cd".repeat(3309)}:ed25519+mldsa65`,
  };
  const crypto = {
    ...ed25519Port,
    verify: (check) => check.algorithm === "mldsa65" || ed25519Port.verify(check),
  };
  const under = (floor, fields) =>
    evaluateWithCryptoFloor(
      inputFor(mint(fields, hybrid), { crypto, trustedIssuers: [hybrid.hex] }),
      floor,
    );
  const classicalLink = { delegation_chain: [link(stranger, agent)] };
  expect(under("pq_required", { delegation_chain: [link(hybrid, agent)] }).verdict).toBe("allow");
  expect(under("allow_hybrid", classicalLink).verdict).toBe("allow");
  expect(under("pq_required", classicalLink).reason).toContain(
    "signature algorithm ed25519 not permitted in link 0",
  );
});

test("outside evaluation: a proof is always bound, and a pattern covers only what is narrower", () => {
  const unbound = mint({ attenuation_proof: proofOf(parent.scope, mint().scope) });
  expect(verifyCapability(inputFor(unbound)).ok).toBe(false);
  expect(
    verifyCapabilityWithFloorAndTrustRoot(
      inputFor(mintChild(parent)),
      "allow_classical",
      "0".repeat(64),
    ).ok,
  ).toBe(false);

  const resource = (uri_pattern) => ({ resource_grants: [{ uri_pattern, operations: ["read"] }] });
  expect(subsetFault(resource("file:///w/a/*"), resource("file:///w/*"))).toBeUndefined();
  expect(subsetFault(resource("file:///w/../*"), resource("file:///w/*"))).toBeDefined();
  expect(subsetFault(resource("a*"), resource("a**"))).toBeDefined();
});
