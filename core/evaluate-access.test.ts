import { expect, test } from "vitest";
import { ed25519Port as crypto } from "../e2e/support/host.ts";
import {
  agent,
  issuer,
  mint,
  mintChild,
  mintParent,
  NOW,
  stranger,
} from "../e2e/support/tokens.ts";
import { evaluateAccess } from "./evaluate-access.ts";

const scope = {
  resource_grants: [
    { uri_pattern: "db://logs", operations: ["subscribe"] },
    { uri_pattern: "file:///w/*", operations: ["read"] },
    { uri_pattern: "file:///odd/../name", operations: ["read"] },
  ],
  prompt_grants: [{ prompt_name: "review-*", operations: ["get"] }],
};

function evaluated(accesses, { capability = mint({ scope }), ...input } = {}, evidence = {}) {
  const trust = { trustedIssuers: [issuer.hex], clock: () => NOW, crypto };
  return evaluateAccess(
    { ...trust, capability, agent_id: capability.subject, accesses, ...input },
    {},
    evidence,
  );
}

test.each([
  ["read", "file:///w/a/b.txt", "allow"],
  ["read", "file:///w/", "allow"],
  ["read", "file:///odd/../name", "allow"],
  ["subscribe", "db://logs", "allow"],
  ["get", "review-code", "allow"],
  ["read", "file:///w", "deny"],
  ["read", "file:///wx", "deny"],
  ["read", "x:file:///w/a", "deny"],
  ["read", "file:///w/../a", "deny"],
  ["read", "file:///w/a%255cb", "deny"],
  ["read", "file:///w/a\nb", "deny"],
  ["read", "db://logs", "deny"],
  ["read", "review-code", "deny"],
  ["subscribe", "db://logs/1", "deny"],
  ["subscribe", "db://log", "deny"],
  ["subscribe", "file:///w/a", "deny"],
  ["get", "file:///w/a", "deny"],
])("%s of %j is %s", (operation, name, verdict) =>
  expect(evaluated([{ operation, name }]).verdict).toBe(verdict),
);

test("every access must be covered, and the reason repeats none", () => {
  const accesses = ["review-a", "secret"].map((name) => ({ operation: "get", name }));
  expect(evaluated(accesses)).toMatchObject({
    step: "scope",
    code: "out_of_scope",
    reason: "requested prompt is not in capability scope",
  });
  expect(evaluated([{ operation: "read", name: "a" }], { capability: mint() }).reason).toBe(
    "requested resource is not in capability scope",
  );
});

test("with no access, the token, its subject and its share are still checked", () => {
  expect(evaluated([])).toMatchObject({
    verdict: "allow",
    matched_grant_index: -1,
    delegated: false,
    delegable: false,
    verified: { subject_hex: agent.hex },
  });
  expect(evaluated([], { capability: mintParent() }).delegable).toBe(true);
  expect(evaluated([], { capability: mint({}, stranger) })).toMatchObject({ step: "verify" });
  expect(evaluated([], { agent_id: stranger.hex })).toMatchObject({ step: "subject" });
  const parent = mintParent();
  expect(evaluated([], { capability: mintChild(parent) }, { parent })).toMatchObject({
    step: "admission",
    code: "budget_split_rejected",
  });
});
