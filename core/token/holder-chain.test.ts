import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { ed25519Port, inputFor } from "../../e2e/support/host.ts";
import { forAll } from "../../e2e/support/random.ts";
import { expectToSort } from "../../e2e/support/rules.ts";
import {
  agent,
  call,
  constraint,
  delegable,
  delegate,
  ecdsaKeyNamed,
  grant,
  issuer,
  keyNamed,
  mint,
  mintChild,
  mintHeld,
  mintOwn,
  mintParent,
  NOW,
  OWN_SCHEMA,
  stranger,
} from "../../e2e/support/tokens.ts";
import { BudgetRegistry } from "../budget-registry.ts";
import { evaluate, evaluateWithFullFloor, evaluateWithFullFloorAndRoot } from "../evaluate.ts";
import { evaluateAccess } from "../evaluate-access.ts";
import { signaturesNeeded } from "../verify/base.ts";
import * as entryPoints from "../verify/entry-points.ts";
import { ExaminedToken } from "./examined.ts";

const helper = keyNamed("helper");
const root = mintOwn([delegable()]);
const child = mintHeld(root, [delegable()]);
const below = (parent, grants, fields) =>
  mintHeld(parent, grants, { subject: helper.hex, ...fields }, delegate);
const leaf = below(child);

const evaluated = (token, args = {}, fields = {}) =>
  evaluate(inputFor(token, { request: call(args, { agent_id: token.subject, ...fields }) }));
const codeOf = (...given) => evaluated(...given).code ?? "pass";

/** Each token has the grants of one scope, and `agent` holds them all. */
const chainWith = ([first, ...others]) =>
  others.reduce(
    (parent, grants) => mintHeld(parent, grants, { subject: agent.hex }),
    mintOwn(first),
  );

/** Three tokens, of which the one at `depth` has these fields. */
function changedAt(depth, fields) {
  const at = (here) => (here === depth ? fields : {});
  const top = mintOwn([delegable()], at(0));
  return below(mintHeld(top, [delegable()], at(1)), [grant()], at(2));
}

test("a pass describes the root, and lists the tokens below it with their best grants", () => {
  const other = delegable([], { tool_name: "other" });
  const expires_at = NOW + 60;
  const middle = mintHeld(mintOwn([other, other, delegable()]), [other, delegable()]);
  expect(evaluated(below(middle, [grant()], { expires_at }))).toMatchObject({
    verdict: "allow",
    matched_grant_index: 2,
    verified: {
      id: "token",
      issuer_hex: issuer.hex,
      subject_hex: agent.hex,
      expires_at: root.expires_at,
    },
    delegated: false,
    delegable: false,
    ancestors: [],
    descendants: [
      { id: "token/child", subject: delegate.hex, grant: { index: 1, terms: delegable() } },
      {
        id: "token/child/child",
        subject: helper.hex,
        expires_at,
        grant: { index: 0, terms: grant() },
      },
    ],
  });
  expect(evaluated(child).delegable).toBe(true);
});

test("a deny lists them too, once they have verified", () => {
  expect(evaluated(child, {}, { tool_name: "other" }).descendants).toEqual([
    { id: child.id, subject: delegate.hex, expires_at: child.expires_at, grant: undefined },
  ]);
  expect(evaluated({ ...child, id: "token/other" }).descendants).toEqual([]);
});

describe("trust", () => {
  test("is in the root's issuer, and is checked before any signature", () => {
    const crypto = { ...ed25519Port, verify: vi.fn() };
    const trustedIssuers = [agent.hex, delegate.hex];
    expect(evaluate(inputFor(leaf, { crypto, trustedIssuers })).code).toBe("untrusted_issuer");
    expect(crypto.verify).not.toHaveBeenCalled();
    expect(signaturesNeeded(new ExaminedToken(leaf, crypto), trustedIssuers)).toEqual([]);
    expect(signaturesNeeded(new ExaminedToken(leaf, crypto), [issuer.hex])).toHaveLength(3);
  });

  test("a trusted issuer cannot sign a child in its holder's place", () => {
    expect(codeOf(mintHeld(root, [grant()], {}, issuer))).toBe("attenuation_violation");
  });
});

describe("each link", () => {
  test.each([1, 2])("needs an id below its parent's, at depth %i", (depth) => {
    const parentId = [root, child][depth - 1].id;
    const codeWith = (id) => codeOf(changedAt(depth, { id }));
    for (const end of ["/a", "/Az09_-", `/${"a".repeat(64)}`])
      expect(codeWith(parentId + end)).toBe("pass");
    const ends = ["", "/", "a", "x/a", "/a/b", "/a.b", "/é", "/a\n", `/${"a".repeat(65)}`];
    for (const id of [...ends.map((end) => parentId + end), `${parentId.toUpperCase()}/a`])
      expect(codeWith(id), id).toBe("attenuation_violation");
  });

  test("is issued by its parent's subject", () => {
    expect(codeOf(changedAt(0, { subject: stranger.hex }))).toBe("attenuation_violation");
    expect(codeOf(mintHeld(child))).toBe("attenuation_violation");
  });

  test("expires no later than its parent", () => {
    for (const depth of [1, 2])
      expect(codeOf(changedAt(depth, { expires_at: root.expires_at + 1 }))).toBe(
        "attenuation_violation",
      );
  });

  test.each([0, 1])("needs a grant with delegate at depth %i", (depth) => {
    expect(codeOf(changedAt(depth, { scope: { grants: [grant()] } }))).toBe(
      "attenuation_violation",
    );
  });

  test("is one of at most seven", () => {
    const ofLength = (length) => chainWith(Array(length).fill([delegable()]));
    expect([8, 9].map((length) => codeOf(ofLength(length)))).toEqual(["pass", "limit_exceeded"]);
  });
});

describe("signatures", () => {
  test("each holds, though the child signed a forged parent", () => {
    const later = { issued_at: NOW - 1 };
    expect(codeOf(below(mintHeld({ ...root, ...later }, [delegable()])))).toBe("invalid_signature");
    expect(codeOf(below({ ...child, ...later }))).toBe("invalid_signature");
    expect(codeOf({ ...leaf, ...later })).toBe("invalid_signature");
  });

  test("a parent cannot be swapped for another with the same id and subject", () => {
    const narrow = mintOwn([delegable([], { arguments: {} })]);
    expect(codeOf({ ...mintHeld(narrow), parent: root })).toBe("invalid_signature");
  });

  test("a parent cannot be stripped, even where the holder is a trusted issuer", () => {
    const input = { trustedIssuers: [issuer.hex, agent.hex] };
    const stripped = { ...child, parent: undefined };
    expect(evaluate(inputFor(stripped, input)).code).toBe("malformed_token");
    expect(evaluate(inputFor({ ...stripped, id: "a" }, input)).code).toBe("invalid_signature");
  });

  test("no token has a plain body", () => {
    const plainRoot = { ...mint({ schema: undefined, scope: root.scope }), schema: OWN_SCHEMA };
    expect(codeOf(mintHeld(plainRoot))).toBe("invalid_signature");
    expect(
      codeOf({ ...mintHeld(root, [grant()], { schema: undefined }), schema: OWN_SCHEMA }),
    ).toBe("invalid_signature");
  });

  test.each([0, 1, 2])("the one at depth %i has to agree with its algorithm", (depth) => {
    expect(codeOf(changedAt(depth, { algorithm: "p256" }))).toBe("crypto_floor_rejected");
  });

  test("a holder's is verified by its own algorithm", () => {
    const holder = ecdsaKeyNamed("p256", "holder");
    const token = mintHeld(mintOwn([delegable()], { subject: holder.hex }), [grant()], {}, holder);
    const crypto = { ...ed25519Port, verify: vi.fn(() => true) };
    expect(evaluate(inputFor(token, { crypto })).verdict).toBe("allow");
    expect(crypto.verify.mock.calls.map(([{ algorithm }]) => algorithm)).toEqual([
      "ed25519",
      "p256",
    ]);
  });
});

test.each([0, 1, 2])("the token at depth %i is valid now, and has no caveat", (depth) => {
  expect(codeOf(changedAt(depth, { issued_at: NOW }))).toBe("pass");
  expect(codeOf(changedAt(depth, { issued_at: NOW + 1 }))).toBe("not_yet_valid");
  const caveats = [{ kind: "restrict_tool", predicate: "t" }];
  expect(codeOf(changedAt(depth, { caveats }))).toBe("invalid_token");
});

test("a leaf expires by its own time", () => {
  expect([1, 0].map((left) => codeOf(changedAt(2, { expires_at: NOW + left })))).toEqual([
    "pass",
    "expired",
  ]);
});

test("the agent is the leaf's subject", () => {
  for (const { hex } of [agent, delegate])
    expect(codeOf(leaf, {}, { agent_id: hex })).toBe("subject_mismatch");
});

describe("scope", () => {
  test.each([0, 1, 2])(
    "the token at depth %i covers the call, whatever the others say",
    (depth) => {
      const passesUnder = (grants) => (a) =>
        codeOf(changedAt(depth, { scope: { grants } }), { a }) === "pass";
      expectToSort(passesUnder([delegable([], { arguments: { a: "x" } })]), ["x"], ["y"]);
      expectToSort(passesUnder([delegable([constraint("max_length", 1)])]), ["x"], ["xy"]);
      expectToSort(passesUnder([delegable([], { tool_name: "other" })]), [], ["x"]);
      expectToSort(passesUnder([delegable([], { max_invocations: 0 })]), [], ["x"]);
      expectToSort(passesUnder([grant([], { operations: ["delegate"] })]), [], ["x"]);
    },
  );

  test.each([0, 1, 2])("what the core cannot decide at depth %i denies the call", (depth) => {
    const codeUnder = (rule) =>
      codeOf(changedAt(depth, { scope: { grants: [delegable([rule])] } }));
    expect(codeUnder(constraint("seller_exact", "a"))).toBe("constraint_unsupported");
    const terms = (currency) => ({
      threshold: { units: 1, currency },
      approval_budget_id: "b",
      approval_budget_epoch: 1,
    });
    const peer = { schema: "chio.capabilities.v1", features: { cumulative_approval_budget: true } };
    const counted = (currency) =>
      changedAt(depth, {
        scope: {
          grants: [delegable([constraint("require_cumulative_approval_above", terms(currency))])],
        },
      });
    expect(codeOf(counted("USD"))).toBe("attenuation_violation");
    expect(evaluateWithFullFloor(inputFor(counted("USD")), { peer }).code).toBe(
      "feature_unsupported",
    );
    expect(evaluateWithFullFloor(inputFor(counted("usd")), { peer }).code).toBe("invalid_token");
  });

  test("an ancestor's named grant without delegate keeps the tool from its *", () => {
    const parent = mintOwn([delegable([], { tool_name: "*" }), grant()]);
    const token = mintHeld(parent, [grant([], { tool_name: "*" })]);
    expect([codeOf(parent), codeOf(token), codeOf(token, {}, { tool_name: "u" })]).toEqual([
      "pass",
      "out_of_scope",
      "pass",
    ]);
    const { matcher } = new ExaminedToken(token, ed25519Port);
    expectToSort((tool) => matcher.couldMatch("s", tool), ["u"], ["t"]);
  });

  test("an ancestor's best grant is chosen among those with delegate", () => {
    const parent = mintOwn([grant(), delegable([], { ask: true })]);
    expect([parent, mintHeld(parent)].map((token) => evaluated(token).matched_grant_index)).toEqual(
      [0, 1],
    );
  });

  test("a child passes a call exactly when each token alone would, by the grants that count", async () => {
    const rule = fc.constantFrom({}, {}, 1, [1, 2], { max: 2 }, { min: 2, optional: true });
    const anyGrant = fc.record(
      {
        server_id: fc.constant("s"),
        tool_name: fc.constantFrom("t", "*", "*", ["t", "u"], ["t", "u"], "U"),
        operations: fc.constantFrom(
          ...Array(6).fill(["invoke", "delegate"]),
          ["invoke"],
          ["delegate"],
          [],
        ),
        arguments: fc.record({ a: rule }),
      },
      { requiredKeys: ["server_id", "tool_name", "operations"] },
    );
    const scopes = fc.array(fc.array(anyGrant, { minLength: 1, maxLength: 3 }), {
      minLength: 2,
      maxLength: 4,
    });
    const counting = (each) =>
      each.operations.includes("delegate") ? each : { ...each, operations: [] };
    let passed = 0;
    await forAll(
      scopes,
      fc.constantFrom("t", "u"),
      fc.constantFrom({}, { a: 1 }, { a: 2 }, { a: 3 }),
      (all, tool_name, args) => {
        const passes = (token) => codeOf(token, args, { tool_name }) === "pass";
        const alone = [...all.slice(0, -1).map((grants) => grants.map(counting)), all.at(-1)];
        const outcome = passes(chainWith(all));
        expect(outcome).toBe(alone.every((grants) => passes(mintOwn(grants))));
        if (outcome) expect(all.every((grants) => passes(mintOwn(grants)))).toBe(true);
        passed += outcome;
      },
      400,
    );
    expect(passed).toBeGreaterThan(60);
  });
});

describe.each([
  ["resource_grants", "uri_pattern", "read"],
  ["resource_grants", "uri_pattern", "subscribe"],
  ["prompt_grants", "prompt_name", "get"],
])("%s by %s, for %s", (list, member, operation) => {
  const granted = (pattern, ...operations) => ({ [member]: pattern, operations });
  const wide = { scope: { [list]: [granted("*", operation, "delegate")] } };
  const reaches = (scopes) => (name) => {
    const token = below(mintHeld(mintOwn([], scopes[0]), [], scopes[1]), [], scopes[2]);
    const input = { ...inputFor(token), agent_id: token.subject, accesses: [{ operation, name }] };
    return evaluateAccess(input, {}, {}).verdict === "allow";
  };

  test.each([0, 1, 2])("are cut to those of the token at depth %i", (depth) => {
    const grants = [
      granted("a/*", operation, "delegate"),
      granted("own", operation),
      granted("none", "delegate"),
    ];
    const holds = reaches([wide, wide, wide].with(depth, { scope: { [list]: grants } }));
    expectToSort(holds, ["a/1"], ["b/1", "a/../b", "none"]);
    expect(holds("own")).toBe(depth === 2);
  });
});

describe("the two schemas never mix", () => {
  const parent = mintParent();

  test("a token of Chio's is not carried, and carries none", () => {
    expect(codeOf(mintHeld(parent))).toBe("attenuation_violation");
    expect(codeOf(mintHeld(root, [grant()], { schema: "chio.capability.v1" }))).toBe(
      "malformed_token",
    );
  });

  test("ours is not the parent or the root of Chio's", () => {
    const ours = mintOwn([delegable()], { id: "parent" });
    const budgets = new BudgetRegistry();
    budgets.registerParent("parent", 10_000);
    const codeWith = (evidence) =>
      evaluateWithFullFloorAndRoot(inputFor(mintChild(parent)), { budgets }, evidence).code;
    expect(codeWith({ parent })).toBeUndefined();
    expect(codeWith({ parent: ours })).toBe("invalid_parent");
    expect(codeWith({ parent, directRoot: ours })).toBe("invalid_parent");
  });
});

describe("verifying without a call", () => {
  const floor = "allow_classical";
  const OTHER_ARGUMENTS = {
    verifyCapability: [],
    verifyCapabilityWithFloor: [floor, new BudgetRegistry()],
    verifyCapabilityWithNegotiatedFloor: [floor, undefined],
    verifyCapabilityWithFloorAndResolver: [floor, () => undefined],
    verifyCapabilityWithFloorAndTrustRoot: [floor, ""],
    verifyCapabilityWithoutAdmission: [],
    verifyCapabilityFull: [],
    verifyCapabilityFullWithRoot: [{}, {}],
  };
  const { verifyWithLineage, ...others } = entryPoints;

  test.each(Object.keys(others))("%s takes a root and refuses a child", (name) => {
    const verified = (token) => others[name](inputFor(token), ...OTHER_ARGUMENTS[name]);
    expect(verified(root).ok).toBe(true);
    expect(verified(child)).toMatchObject({ ok: false, code: "feature_unsupported" });
  });

  test("verifyWithLineage takes the whole chain", () => {
    const { verified, capability } = verifyWithLineage(inputFor(leaf));
    expect(verified.id).toBe(root.id);
    expect(capability.lineage.map(({ token }) => token.id)).toEqual([root.id, child.id, leaf.id]);
    expect(verifyWithLineage(inputFor(changedAt(1, { issued_at: NOW + 1 }))).code).toBe(
      "not_yet_valid",
    );
  });
});
