import { describe, expect, test } from "vitest";
import { aggregateFamily, BOTH_FEATURES, cumulativeFamily } from "../../e2e/support/families.ts";
import { ed25519Port, inputFor } from "../../e2e/support/host.ts";
import {
  agent,
  chainOf,
  delegable,
  delegate,
  grant,
  hashOf,
  issuer,
  link,
  mint,
  mintChild,
  mintParent,
  NOW,
  proofOf,
  stranger,
} from "../../e2e/support/tokens.ts";
import { BudgetRegistry } from "../budget-registry.ts";
import { ExaminedToken } from "../token/examined.ts";
import { signaturesNeeded } from "./base.ts";
import * as entry from "./entry-points.ts";
import { negotiateProfiles, T1_DEFAULT_PROFILE, V1_DEFAULT_PROFILE } from "./peer.ts";

const AV = "capability rejected by chain binding: ";
const parent = mintParent();
const root = hashOf(parent.scope);
const verify = (token, policy, evidence) =>
  entry.verifyCapabilityWithoutAdmission(inputFor(token), policy, evidence);
const proofless = (fields, from = parent) =>
  mintChild(from, { attenuation_proof: undefined, budget_share_bps: undefined, ...fields });

test("a verified token is summarised as Chio does it", () => {
  const token = mint();
  expect(
    entry.verifyCapability(inputFor(token, { trustedIssuers: [`0x${issuer.hex.toUpperCase()}`] }))
      .verified,
  ).toEqual({
    id: "token",
    subject_hex: agent.hex,
    issuer_hex: issuer.hex,
    scope: token.scope,
    issued_at: token.issued_at,
    expires_at: token.expires_at,
    evaluated_at: NOW,
  });
});

test("the window includes its start and excludes its end, with no skew", () => {
  const codeAt = (now) =>
    entry.verifyCapability(inputFor(mint({ issued_at: 10, expires_at: 20 }), { clock: () => now }))
      .code;
  expect([9.9, 10, 19.9, 20].map(codeAt)).toEqual([
    "not_yet_valid",
    undefined,
    undefined,
    "expired",
  ]);
});

test("the first failure wins, in Chio's order", () => {
  const faults = [
    [{ issuer: stranger.hex }, "capability issuer is not a trusted CA"],
    [
      { aggregate_invocation_budget: { scope: "capability", max_invocations: 1 } },
      `${AV}aggregate_invocation_budget was not negotiated`,
    ],
    [
      { scope: cumulativeFamily().root.scope },
      `${AV}cumulative_approval_budget was not negotiated`,
    ],
    [
      { algorithm: "p256" },
      "capability rejected by crypto floor: capability algorithm envelope field p256 disagrees with signature ed25519",
    ],
    [
      { schema: "x" },
      "capability verification failed: canonical JSON error: unsupported capability token schema: x",
    ],
    [{ id: "edited" }, "capability signature is invalid"],
    [{}, "capability has expired"],
  ];
  faults.forEach(([, reason], index) => {
    expect(
      verify(
        Object.assign(mint({ expires_at: 1 }), ...faults.slice(index).map(([fields]) => fields)),
      ).reason,
    ).toBe(reason);
  });
});

test("only a token without newer features may be signed without its schema", () => {
  expect(verify(mint({ schema: undefined, delegation_chain: chainOf(1) })).ok).toBe(true);
  expect(verify(mintChild(parent, { schema: undefined }), { trustRoot: () => root }).code).toBe(
    "invalid_signature",
  );
  const budget = { scope: "capability", max_invocations: 1 };
  expect(
    verify(mint({ schema: undefined, aggregate_invocation_budget: budget }), {
      peer: BOTH_FEATURES,
    }).code,
  ).toBe("invalid_signature");
  expect(
    verify(mint({ ...cumulativeFamily().root, signature: undefined, schema: undefined }), {
      peer: BOTH_FEATURES,
    }).code,
  ).toBe("invalid_signature");
});

test("an unknown floor refuses everything", () => {
  expect(verify(mint(), { cryptoFloor: "none" }).code).toBe("crypto_floor_rejected");
});

test("a link may be dated now, and no later", () => {
  const datedAt = (timestamp) => verify(mint({ delegation_chain: chainOf(1, { timestamp }) })).ok;
  expect([NOW, NOW + 1].map(datedAt)).toEqual([true, false]);
});

test("a peer with no features has negotiated none", () => {
  expect(verify(mintChild(parent), { peer: {}, trustRoot: () => root }).ok).toBe(true);
});

const BROKEN = "delegation chain broken: ";
const UNBOUND =
  "attenuation violation: chain-binding violation: attenuation_proof.parent_scope_hash ";
const wide = { grants: [delegable([], { tool_name: "*" })] };
const [first, second] = chainOf(2);

test.each([
  [
    `${BROKEN}link 1 delegator does not match link 0 delegatee`,
    mint({ delegation_chain: [first, link(stranger, agent)] }),
  ],
  [
    `${BROKEN}link 1 timestamp (1) precedes link 0 timestamp (${first.timestamp})`,
    mint({ delegation_chain: [first, chainOf(2, { timestamp: 1 })[1]] }),
  ],
  [
    `${BROKEN}signature invalid at link index 1`,
    mint({ delegation_chain: [first, { ...second, capability_id: "x" }] }),
  ],
  [
    `${BROKEN}multi-hop attenuated delegation chains require per-hop child-scope witnesses`,
    mintChild(parent, { subject: agent.hex, delegation_chain: chainOf(2) }),
  ],
  [
    `${BROKEN}delegation chain link 0 omits scope_hash; Chio delegation requires every hop to bind its authorized scope`,
    mintChild(parent, { link: { scope_hash: undefined } }),
  ],
  [
    `${BROKEN}delegation chain link 0 scope_hash does not match trust root scope hash`,
    mintChild(mintParent({ scope: wide })),
  ],
  [
    `${UNBOUND}${hashOf(wide)} does not match last delegation link scope_hash ${root}`,
    mintChild(parent, { attenuation_proof: proofOf(wide, mint().scope) }),
  ],
  [
    `${UNBOUND}${hashOf(wide)} does not match trust-root scope hash ${root} for direct-issue token`,
    mint({ attenuation_proof: proofOf(wide, mint().scope) }),
  ],
  [
    "chain-binding: no trust-root scope hash registered for issuer",
    mintChild(parent),
    { trustRoot: undefined },
  ],
  [
    "chain-binding: peer disabled delegation_chain_binding; attenuated tokens are rejected",
    mintChild(parent),
    { peer: { features: { delegation_chain_binding: false } } },
  ],
  [
    "invalid capability negotiation profile: canonical JSON error: unsupported capability negotiation schema: x",
    mint(),
    { peer: { schema: "x" } },
  ],
  [
    "invalid capability negotiation profile: canonical JSON error: malformed capability negotiation feature: B",
    mint(),
    { peer: { features: { é: true, B: false } } },
  ],
])("%s", (text, token, policy) =>
  expect(verify(token, { trustRoot: () => root, ...policy }).reason).toBe(AV + text),
);

describe("families", () => {
  const aggregate = aggregateFamily();
  const spending = cumulativeFamily();
  const AGGREGATE = { features: { aggregate_invocation_budget: true } };
  const CUMULATIVE = { features: { cumulative_approval_budget: true } };
  const under = (peer, token, directRoot) =>
    verify(token, { peer, trustRoot: () => hashOf(directRoot.scope) }, { directRoot });
  const twoHops = (from, fields) => [
    link(agent, stranger, { scope_hash: hashOf(from.scope), ...fields }),
    link(stranger, delegate, fields),
  ];

  test("children verify with their roots", () => {
    expect(under(AGGREGATE, aggregate.child(), aggregate.root).ok).toBe(true);
    expect(under(CUMULATIVE, spending.child(), spending.root).ok).toBe(true);
    expect(under(BOTH_FEATURES, proofless({ delegation_chain: twoHops(parent) }), parent).ok).toBe(
      true,
    );
  });

  test("the root is verified like the token", () => {
    expect(under(AGGREGATE, proofless(), { ...parent, expires_at: 1 }).code).toBe(
      "invalid_signature",
    );
  });

  const late = { expires_at: parent.expires_at + 1 };
  const ownBudget = mintParent({
    scope: { grants: [grant()] },
    aggregate_invocation_budget: { scope: "capability", max_invocations: 1 },
  });
  test.each([
    ["direct aggregate capability received unexpected root evidence", AGGREGATE, mint(), parent],
    [
      "direct cumulative approval capability received unexpected root evidence",
      CUMULATIVE,
      mint(),
      parent,
    ],
    [
      "signature invalid at link index 0",
      AGGREGATE,
      proofless({ delegation_chain: [{ ...first, timestamp: 1 }] }),
      parent,
    ],
    [
      "delegated capability requires an authenticated direct-root token",
      BOTH_FEATURES,
      proofless(),
      undefined,
    ],
    [
      "delegated cumulative approval capability requires direct-root evidence",
      CUMULATIVE,
      proofless(),
      undefined,
    ],
    ["aggregate budget root evidence is not a direct token", AGGREGATE, proofless(), proofless()],
    [
      "delegation chain final delegatee does not match capability subject",
      AGGREGATE,
      proofless({ subject: stranger.hex }),
      parent,
    ],
    [
      "delegation chain does not originate from the authenticated root token",
      AGGREGATE,
      proofless(),
      mintParent({ id: "x" }),
    ],
    [
      "delegation chain does not originate from the authenticated root token",
      AGGREGATE,
      proofless(),
      mintParent({ subject: stranger.hex }),
    ],
    [
      "first delegation link scope hash does not match the authenticated root token",
      AGGREGATE,
      proofless({ link: { scope_hash: undefined } }),
      parent,
    ],
    [
      "first delegation link is outside the authenticated root validity window",
      AGGREGATE,
      proofless({ link: { timestamp: 1 } }),
      parent,
    ],
    [
      "first delegation link is outside the authenticated root validity window",
      AGGREGATE,
      proofless({ link: { timestamp: parent.expires_at } }),
      parent,
    ],
    [
      "delegated capability was issued before its final delegation link",
      AGGREGATE,
      proofless({ link: { timestamp: NOW } }),
      parent,
    ],
    [
      "multi-hop aggregate family delegation requires per-hop signed child-scope witnesses",
      AGGREGATE,
      proofless({ delegation_chain: twoHops(parent) }),
      aggregate.root,
    ],
    [
      "multi-hop cumulative approval family delegation requires per-hop signed child-scope witnesses",
      CUMULATIVE,
      proofless({ delegation_chain: twoHops(spending.root) }),
      spending.root,
    ],
    [
      "multi-hop cumulative approval family delegation requires per-hop signed child-scope witnesses",
      CUMULATIVE,
      proofless({
        delegation_chain: [
          twoHops(parent, { cumulative_approval: spending.marker })[0],
          twoHops(parent)[1],
        ],
      }),
      parent,
    ],
    [
      "delegated capability created an aggregate family below an unbound root",
      AGGREGATE,
      aggregate.child(),
      parent,
    ],
    [
      "delegated capability expires after its authenticated root",
      AGGREGATE,
      proofless(late),
      parent,
    ],
    [
      "capability-scoped aggregate budget cannot be delegated",
      AGGREGATE,
      proofless({}, ownBudget),
      ownBudget,
    ],
    [
      "delegated capability omitted its family aggregate budget",
      AGGREGATE,
      proofless(),
      aggregate.root,
    ],
    [
      "delegated capability changed its family aggregate budget",
      AGGREGATE,
      aggregateFamily({ root_capability_id: "x" }).child(),
      aggregate.root,
    ],
    [
      "delegated capability expires after its aggregate budget root",
      AGGREGATE,
      aggregate.child(late),
      aggregate.root,
    ],
    ["child scope is not a subset of parent scope", AGGREGATE, proofless({ scope: wide }), parent],
    [
      "first delegation link carries cumulative approval bindings outside the authenticated root",
      CUMULATIVE,
      spending.child({ link: { scope_hash: root } }),
      parent,
    ],
    [
      "child scope is not a subset of parent scope",
      CUMULATIVE,
      proofless({}, spending.root),
      spending.root,
    ],
    [
      "delegated capability expires after its cumulative approval root",
      CUMULATIVE,
      proofless(late),
      parent,
    ],
  ])("%s (%#)", (text, peer, token, directRoot) =>
    expect(under(peer, token, directRoot).reason).toBe(AV + text),
  );
});

test("a delegated parent's links must stay in its child's chain", () => {
  const middle = mintParent({ delegation_chain: chainOf(1) });
  const last = link(agent, delegate);
  const childWith = (...delegation_chain) => mint({ subject: delegate.hex, delegation_chain });
  expect(verify(childWith(...middle.delegation_chain, last), {}, { parent: middle }).ok).toBe(true);
  expect(verify(childWith(last), {}, { parent: middle }).reason).toContain(
    "does not continue the parent's",
  );
});

test("each name runs its own steps", () => {
  const child = inputFor(mintChild(parent));
  const delegated = inputFor(proofless());
  const floor = "allow_classical";
  const budgets = new BudgetRegistry();
  expect(entry.verifyCapability(delegated).ok).toBe(true);
  expect(entry.verifyCapabilityWithFloor(delegated, floor, budgets).code).toBe(
    "budget_split_rejected",
  );
  expect(entry.verifyCapabilityWithFloor(delegated, "pq_required", budgets).code).toBe(
    "crypto_floor_rejected",
  );
  expect(
    entry.verifyCapabilityWithNegotiatedFloor(
      inputFor(aggregateFamily().root),
      floor,
      BOTH_FEATURES,
    ).ok,
  ).toBe(true);
  expect(
    entry.verifyCapabilityWithFloorAndResolver(child, floor, (key) =>
      key === issuer.hex ? root : undefined,
    ).ok,
  ).toBe(true);
  expect(entry.verifyCapabilityWithFloorAndTrustRoot(child, floor, root).ok).toBe(true);
  expect(entry.verifyCapabilityFull(child, { trustRoot: () => root })).toMatchObject({
    ok: false,
    code: "budget_split_rejected",
  });
  budgets.registerParent("parent", 10_000);
  expect(entry.verifyCapabilityFullWithRoot(child, { budgets }, { parent }).ok).toBe(true);
});

test("an asynchronous host is asked for every signature, but none for an untrusted issuer", () => {
  const needed = (token, trusted) =>
    signaturesNeeded(new ExaminedToken(token, ed25519Port), trusted, { peer: BOTH_FEATURES });
  expect(needed(aggregateFamily().child(), [issuer.hex])).toHaveLength(3);
  expect(needed(aggregateFamily().child(), [stranger.hex])).toEqual([]);
});

test("negotiation turns on what both have, and off what either refuses", () => {
  const ours = { features: { both: true, mine: true, refused: true, never: false } };
  expect(negotiateProfiles(ours, { features: { both: true, refused: false } }).features).toEqual({
    both: true,
    refused: false,
    never: false,
  });
  expect(negotiateProfiles(T1_DEFAULT_PROFILE, V1_DEFAULT_PROFILE)).toEqual({
    schema: "chio.capabilities.v1",
  });
  expect(negotiateProfiles(V1_DEFAULT_PROFILE, T1_DEFAULT_PROFILE)).toEqual(V1_DEFAULT_PROFILE);
  expect(() => negotiateProfiles(ours, { features: { "a b": true } })).toThrow("malformed");
  expect(() => negotiateProfiles(ours, { schema: "x" })).toThrow(TypeError);
});
