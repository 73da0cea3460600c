import { expect, test } from "vitest";
import {
  aggregateFamily,
  cumulative,
  cumulativeBinding,
  cumulativeFamily,
} from "../../e2e/support/families.ts";
import { ed25519Port } from "../../e2e/support/host.ts";
import {
  agent,
  canonical,
  delegable,
  delegate,
  grant,
  link,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  proofOf,
  sha256,
  stranger,
} from "../../e2e/support/tokens.ts";
import { ExaminedToken } from "./examined.ts";

const faultOf = (token) => new ExaminedToken(token, ed25519Port).validationFault();

const aggregate = aggregateFamily();
const spending = cumulativeFamily();
const parent = mintParent();
const own = { scope: "capability", max_invocations: 1 };
const budgeted = (budget, fields) => mint({ aggregate_invocation_budget: budget, ...fields });
const rebound = (changes) => ({
  ...aggregate.root,
  aggregate_invocation_budget: {
    ...aggregate.budget,
    root_binding: { ...aggregate.binding, ...changes },
  },
});
const marked = (...bindings) => spending.child({ link: { cumulative_approval: { bindings } } });
const twoLinks = (first, second) =>
  spending.child({
    delegation_chain: [
      link(stranger, agent, { cumulative_approval: first }),
      link(agent, delegate, { cumulative_approval: second }),
    ],
  });
const otherEntry = { ...spending.entry, approval_budget_id: "other" };
const entriesByEpoch = (length) =>
  Array.from({ length }, (_, index) => ({ ...spending.entry, approval_budget_epoch: index + 1 }));
const twice = delegable([cumulative(), cumulative()]);
const sound = cumulativeBinding(twice);
const boundAlso = (binding) => {
  const constraints = [sound, binding].map((each) =>
    cumulative({ cumulative_approval_root_binding: each }),
  );
  return mintParent({ scope: { grants: [delegable(constraints)] } });
};
const afterUnmarkedLink = [
  link(stranger, agent),
  link(agent, delegate, { aggregate_budget: aggregate.marker }),
];
const proved = (changes, witness) =>
  mint({ attenuation_proof: { ...proofOf(parent.scope, mint().scope, witness), ...changes } });

test.each([
  ["an aggregate root", aggregate.root],
  ["its child", aggregate.child()],
  ["a binding with its algorithm spelt out", rebound({ algorithm: "ed25519" })],
  ["a budget of the token's own", budgeted(own)],
  ["a cumulative root", spending.root],
  [
    "its child, with a lower threshold",
    spending.child({ scope: spending.scopeWith({ threshold: { units: 1, currency: "USD" } }) }),
  ],
  [
    "a chain that sheds a marker entry",
    twoLinks({ bindings: [spending.entry, otherEntry] }, spending.marker),
  ],
  ["a marker of 64 entries", twoLinks({ bindings: entriesByEpoch(64) }, spending.marker)],
  ["a root with two bindings", boundAlso(sound)],
  ["a child with the whole share", mintChild(parent, { budget_share_bps: 10_000 })],
  [
    "a witness whose relations are all subsets",
    proved(
      {},
      { subsetRelations: [{ grantKind: "tool", childIndex: 0, parentIndex: 0, subset: true }] },
    ),
  ],
  ["an undelegable threshold", mintGrants(grant([cumulative()]))],
])("%s is valid", (_, token) => expect(faultOf(token)).toBeUndefined());

test("two faults have no prefix", () => {
  expect(faultOf(mint({ schema: "x" }))).toBe(
    "canonical JSON error: unsupported capability token schema: x",
  );
  expect(faultOf(rebound({ signature: spending.binding.signature }))).toBe(
    "signature verification failed",
  );
});

test("one binding's signature does not vouch for another", () => {
  expect(faultOf(boundAlso({ ...sound, signature: spending.binding.signature }))).toBe(
    "signature verification failed",
  );
});

test.each([
  [{ aggregate_budget: { ...aggregate.marker, root_binding_digest: "x" } }, "SHA-256 hex"],
  [{ cumulative_approval: { bindings: [] } }, "1 to 64 bindings"],
])("a chain's markers are checked with its links (%#)", (marker, text) => {
  const token = mint({ delegation_chain: [link(stranger, agent, marker)] });
  expect(new ExaminedToken(token, ed25519Port).chainFault().text).toContain(text);
});

test.each([
  [
    "aggregate invocation and cumulative approval budgets cannot be combined without a joint root binding",
    budgeted(own, { scope: { grants: [grant([cumulative()])] } }),
  ],
  [
    "capability-scoped aggregate budget must not carry a root binding",
    budgeted({ ...aggregate.budget, scope: "capability" }),
  ],
  [
    "capability-scoped aggregate budget cannot authorize delegation",
    budgeted(own, { scope: { prompt_grants: [{ prompt_name: "p", operations: ["delegate"] }] } }),
  ],
  [
    "delegation-family aggregate budget requires a root binding",
    budgeted({ ...own, scope: "delegation_family" }),
  ],
  [
    "cumulative approval threshold currency must be an uppercase ISO 4217 code",
    mintGrants(grant([cumulative({ threshold: { units: 1, currency: "usd" } })])),
  ],
  [
    "cumulative approval budget id must contain 1 to 128 bytes",
    mintGrants(grant([cumulative({ approval_budget_id: "é".repeat(65) })])),
  ],
  [
    "delegable or delegated cumulative approval constraint requires a root binding",
    mintGrants(delegable([cumulative()])),
  ],
  [
    "nondelegable direct cumulative approval constraint must not carry a root binding",
    mintGrants(grant([cumulative({ cumulative_approval_root_binding: spending.binding })])),
  ],
  ...["xUSD", "USDx"].map((currency) => [
    "cumulative approval threshold currency must be an uppercase ISO 4217 code",
    mintGrants(
      grant([{ type: "max_length", value: 1 }, cumulative({ threshold: { units: 1, currency } })]),
    ),
  ]),
  [
    "cumulative approval threshold currency must be an uppercase ISO 4217 code",
    marked({ ...spending.entry, currency: "usd" }),
  ],
  [
    "cumulative approval budget id must contain 1 to 128 bytes",
    marked({ ...spending.entry, approval_budget_id: "" }),
  ],
  [
    "delegable or delegated cumulative approval constraint requires a root binding",
    mintChild(parent, { scope: { grants: [grant([cumulative()])] } }),
  ],
  ...[{ root_grant_hash: "x" }, { threshold: { units: 101, currency: "USD" } }].map((terms) => [
    "cumulative approval root binding does not match the direct root token",
    boundAlso(cumulativeBinding(twice, terms)),
  ]),
  [
    "cumulative approval delegation marker must contain 1 to 64 bindings",
    marked(...entriesByEpoch(65)),
  ],
  [
    "delegation chain created or mutated a cumulative approval marker",
    twoLinks(spending.marker, { bindings: [spending.entry, otherEntry] }),
  ],
  [
    "capability without a family budget carries aggregate delegation evidence",
    mint({ delegation_chain: afterUnmarkedLink }),
  ],
  [
    "delegation chain changed or omitted the aggregate budget marker",
    aggregate.child({ delegation_chain: afterUnmarkedLink }),
  ],
  ["unsupported cumulative approval root schema x", cumulativeFamily({ schema: "x" }).root],
  ...[
    { approval_budget_id: "x" },
    { approval_budget_epoch: 2 },
    { threshold: { units: 101, currency: "USD" } },
    { threshold: { units: 100, currency: "EUR" } },
  ].map((terms) => [
    "cumulative approval constraint changed fields fixed by its root binding",
    spending.child({ scope: spending.scopeWith(terms) }),
  ]),
  [
    "cumulative approval constraint changed fields fixed by its root binding",
    spending.child({ expires_at: spending.root.expires_at + 1 }),
  ],
  ...[
    { id: "x" },
    { subject: stranger.hex },
    { issuer: stranger.hex },
    { issued_at: 1 },
    { expires_at: 1 },
  ].flatMap((changes) => [
    [
      "cumulative approval root binding does not match the direct root token",
      { ...spending.root, ...changes },
    ],
    [
      "aggregate budget root binding does not match the direct root token",
      { ...aggregate.root, ...changes },
    ],
  ]),
  ...[
    spending.scopeWith({ threshold: { units: 1, currency: "USD" } }),
    { grants: [...spending.root.scope.grants, grant()] },
  ].map((scope) => [
    "cumulative approval root binding does not match the direct root token",
    { ...spending.root, scope },
  ]),
  [
    "aggregate budget root binding does not match the direct root token",
    { ...aggregate.root, scope: {} },
  ],
  ["cumulative approval delegation marker must contain 1 to 64 bindings", marked()],
  ...["AB".repeat(32), `x${"ab".repeat(32)}`, `${"ab".repeat(32)}x`].map((root_binding_digest) => [
    "cumulative approval root binding digest must be lowercase SHA-256 hex",
    marked({ ...spending.entry, root_binding_digest }),
  ]),
  [
    "cumulative approval delegation bindings must be sorted and unique",
    marked(otherEntry, spending.entry),
  ],
  [
    "cumulative approval delegation bindings must be sorted and unique",
    marked(spending.entry, spending.entry),
  ],
  [
    "delegation chain created or mutated a cumulative approval marker",
    twoLinks({ bindings: [otherEntry] }, spending.marker),
  ],
  [
    "delegation chain created a cumulative approval marker below an unbound hop",
    twoLinks(undefined, spending.marker),
  ],
  [
    "final delegation link changed or omitted cumulative approval markers",
    spending.child({ link: { cumulative_approval: undefined } }),
  ],
  [
    "attenuation witness changed or omitted cumulative approval markers",
    spending.child({ witness: {} }),
  ],
  [
    "capability-scoped aggregate budget carries delegation-family evidence",
    aggregate.child({ aggregate_invocation_budget: own }),
  ],
  [
    "capability without a family budget carries aggregate delegation evidence",
    mintChild(parent, { witness: { aggregateBudget: aggregate.marker } }),
  ],
  [
    "aggregate budget maximum does not match its root binding",
    budgeted({ ...aggregate.budget, max_invocations: 6 }),
  ],
  [
    "aggregate budget root signature algorithm does not match its envelope",
    rebound({ algorithm: "p256" }),
  ],
  [
    "delegation chain changed or omitted the aggregate budget marker",
    aggregate.child({ link: { aggregate_budget: undefined } }),
  ],
  [
    "attenuation witness changed or omitted the aggregate budget marker",
    aggregate.child({ witness: {} }),
  ],
  [
    "capability caveats are not enforced by admission and are rejected fail-closed",
    mint({ caveats: [{ kind: "restrict_geo", predicate: "" }] }),
  ],
  ["attenuated capability token must carry attenuation_proof", mint({ budget_share_bps: 10_000 })],
  [
    "attenuated capability token must carry attenuation_proof",
    mint({ scope_attenuations: [{ type: "shorten_expiry", new_expires_at: 1 }] }),
  ],
  [
    "budget_share_bps 10001 exceeds the 10000 bps parent budget ceiling",
    mintChild(parent, { budget_share_bps: 10_001 }),
  ],
  ["attenuation_proof child_scope_hash does not match token scope", proved({ childScopeHash: "" })],
  [
    "attenuation witness parent_scope_hash mismatch",
    proved({}, { normalizedParentScope: ` ${canonical(parent.scope)}` }),
  ],
  ["attenuation witness child_scope_hash mismatch", proved({}, { normalizedChildScope: "{}" })],
  [
    "attenuation witness carries a non-subset relation",
    proved(
      {},
      {
        subsetRelations: [true, false].map((subset) => ({
          grantKind: "tool",
          childIndex: 0,
          parentIndex: 0,
          subset,
        })),
      },
    ),
  ],
  [
    "attenuation witness parent scope is invalid: expected object",
    proved({ parentScopeHash: sha256("1") }, { normalizedParentScope: "1" }),
  ],
  [
    "child scope is not a subset of parent scope",
    mintChild(parent, { scope: { grants: [grant([], { tool_name: "*" })] } }),
  ],
])("%s (%#)", (text, token) => expect(faultOf(token)).toBe(`attenuation violation: ${text}`));
