import fc from "fast-check";
import { expect, test } from "vitest";
import { aggregateFamily, BOTH_FEATURES, cumulativeFamily } from "../e2e/support/families.ts";
import { ed25519Port, inputFor } from "../e2e/support/host.ts";
import { forAll } from "../e2e/support/random.ts";
import {
  agent,
  call,
  chainOf,
  constraint,
  delegable,
  grant,
  mint,
  mintChild,
  mintGrants,
  mintHeld,
  mintOwn,
  mintParent,
  stranger,
} from "../e2e/support/tokens.ts";
import { BudgetRegistry } from "./budget-registry.ts";
import { evaluate, evaluateWithCryptoFloorAndBudgets, evaluateWithFullFloor } from "./evaluate.ts";
import { projectGuardResult } from "./guard.ts";
import { guardPipelineAllows } from "./predicates.ts";
import { ExaminedToken } from "./token/examined.ts";

const token = mint();
const guardThat = (decide) => ({ name: "g", evaluate: decide });
const guarded = (decide) => evaluate(inputFor(token, { guards: [guardThat(decide)] }));
const raise = (thrown) => () => {
  throw thrown;
};

test("each step denies in Chio's words, with what was known by then", () => {
  const ask = (fields, capability = token) =>
    evaluate(inputFor(capability, { request: call({}, { agent_id: agent.hex, ...fields }) }));
  expect(ask({}, mint({}, stranger))).toMatchObject({ step: "verify", verified: undefined });
  expect(ask({ agent_id: "x", tool_name: "u" })).toMatchObject({
    step: "subject",
    reason: `request agent x does not match capability subject ${agent.hex}`,
    verified: { id: "token" },
  });
  expect(ask({ agent_id: undefined }).code).toBe("subject_mismatch");
  expect(ask({ tool_name: "u" })).toMatchObject({
    step: "scope",
    reason: "requested tool u on server s is not in capability scope",
    matched_grant_index: undefined,
  });
  expect(ask({}, mintGrants(grant([constraint("regex_match", "")]))).reason).toBe(
    "constraint evaluation failed: portable kernel cannot safely evaluate regex_match",
  );
  expect(guarded(() => "deny")).toMatchObject({ step: "guards", matched_grant_index: 0 });
});

test("plain `evaluate` refuses a proof before it looks at the issuer", () => {
  expect(evaluate(inputFor(mintChild(mintParent()), { trustedIssuers: [] })).reason).toBe(
    "capability rejected by chain binding: chain-binding requires a trust-root resolver on the evaluate path",
  );
});

test("stateful features verify, and are then refused", () => {
  const reasonFor = ({ root }) =>
    evaluateWithFullFloor(inputFor(root), { peer: BOTH_FEATURES }).reason;
  const unsupported = "capability feature unsupported on this runtime: ";
  expect(reasonFor(aggregateFamily())).toBe(`${unsupported}aggregate invocation enforcement`);
  expect(reasonFor(cumulativeFamily())).toBe(`${unsupported}cumulative approval enforcement`);
});

test("a denied call takes no share", () => {
  const budgets = new BudgetRegistry();
  budgets.registerParent("parent", 10_000);
  const ask = (id, fields) =>
    evaluateWithCryptoFloorAndBudgets(
      inputFor(mint({ id, delegation_chain: chainOf(1) }), fields),
      "allow_classical",
      budgets,
    );
  expect(ask("a", { guards: [guardThat(() => "deny")] }).code).toBe("guard_denied");
  expect(ask("b", { request: call({}, { agent_id: agent.hex, tool_name: "u" }) }).code).toBe(
    "out_of_scope",
  );
  expect(ask("c").verdict).toBe("allow");
  expect(ask("d")).toMatchObject({
    step: "admission",
    reason:
      "capability budget split rejected: child d share 10000 bps + sibling sum 10000 bps > parent share 10000 bps",
  });
});

test("a guard sees the call, and the grant that matched", () => {
  const capability = mintGrants(grant([], { tool_name: "*" }), grant());
  const seen = [];
  const input = inputFor(capability, {
    sessionFilesystemRoots: ["/w"],
    guards: [guardThat((context) => seen.push(context) && "allow")],
  });
  expect(evaluate(input).verdict).toBe("allow");
  expect(seen).toEqual([
    {
      request: input.request,
      scope: capability.scope,
      agent_id: agent.hex,
      server_id: "s",
      session_filesystem_roots: ["/w"],
      matched_grant_index: 1,
    },
  ]);
});

test("a pending guard is denied in the same words as one that denies", () => {
  expect(guarded(() => "pending_approval")).toEqual(guarded(() => "deny"));
  expect(guarded(() => "deny").reason).toBe('guard "g" denied the request');
});

test("a guard that throws, or says anything else, fails closed", () => {
  expect(guarded(raise(new Error("disk full"))).reason).toBe(
    'guard "g" error (fail-closed): disk full',
  );
  const oddOnes = [
    true,
    undefined,
    "ALLOW",
    { verdict: "allow" },
    Object("allow"),
    Promise.resolve("allow"),
  ].map((value) => () => value);
  for (const decide of [
    ...oddOnes,
    () => Promise.reject(new Error("late")),
    raise(Object.create(null)),
    raise(new Proxy({}, { getPrototypeOf: raise(1), get: raise(1) })),
  ]) {
    expect(guarded(decide).code).toBe("guard_error");
  }
  expect(evaluate(inputFor(token, { guards: new Set([guardThat(() => "deny")]) })).verdict).toBe(
    "deny",
  );
});

test("a guard cannot widen the scope of a cached token", () => {
  const examined = new ExaminedToken(token, ed25519Port);
  const widen = guardThat(
    ({ scope }) => Object.assign(scope.grants[0], { tool_name: "*" }) && "allow",
  );
  expect(evaluate(inputFor(examined, { guards: [widen] })).code).toBe("guard_error");
  const request = call({}, { agent_id: agent.hex, tool_name: "u" });
  expect(evaluate(inputFor(examined, { request })).code).toBe("out_of_scope");
});

test("only a guard's allow is projected as one", () => {
  expect(["allow", "deny", "pending_approval", true].map(projectGuardResult)).toEqual([
    "allow",
    "deny",
    "error",
    "error",
  ]);
});

test("the guard fold is: the core allowed, and every guard allowed", () => {
  const examined = new ExaminedToken(token, ed25519Port);
  const other = fc.constantFrom(
    "deny",
    "pending_approval",
    "throw",
    true,
    undefined,
    Promise.resolve("allow"),
  );
  const results = fc.array(fc.oneof({ weight: 12, arbitrary: fc.constant("allow") }, other), {
    maxLength: 16,
    size: "max",
  });
  return forAll(
    fc.boolean(),
    results,
    (isCovered, outcomes) => {
      const ran = [];
      const guards = outcomes.map((outcome) =>
        guardThat(() => ran.push(outcome) && (outcome === "throw" ? raise(outcome)() : outcome)),
      );
      const request = call({}, { agent_id: agent.hex, tool_name: isCovered ? "t" : "u" });
      const { verdict } = evaluate(inputFor(examined, { request, guards }));

      const firstNo = outcomes.findIndex((outcome) => outcome !== "allow");
      expect(verdict).toBe(isCovered && firstNo < 0 ? "allow" : "deny");
      expect(guardPipelineAllows(isCovered, outcomes.map(projectGuardResult))).toBe(
        verdict === "allow",
      );
      expect(ran).toEqual(
        isCovered ? outcomes.slice(0, firstNo < 0 ? undefined : firstNo + 1) : [],
      );
    },
    2000,
  );
});

test("a host that fails is a deny", () => {
  const failing = [
    ...[Number.NaN, -1, Number.POSITIVE_INFINITY, "1", undefined].map((time) => ({
      clock: () => time,
    })),
    { clock: raise(new Error("no clock")) },
    { clock: raise(new Proxy({}, { getPrototypeOf: raise(1) })) },
    { crypto: { ...ed25519Port, verify: raise(new Error("no crypto")) } },
  ];
  for (const fields of failing)
    expect(evaluate(inputFor(token, fields)).code).toBe("internal_error");
  expect(evaluate(undefined).verdict).toBe("deny");
  const budgets = { verifyChildAdmission: raise(new Error("no store")) };
  expect(
    evaluateWithFullFloor(inputFor(mint({ delegation_chain: chainOf(1) })), { budgets }).code,
  ).toBe("internal_error");
});

test("a guard's deny names the best grant of every token in a chain", () => {
  const child = mintHeld(mintOwn([delegable()]), [grant([], { tool_name: "u" }), grant()]);
  const denied = evaluate(inputFor(child, { guards: [guardThat(() => "deny")] }));
  expect(denied).toMatchObject({
    step: "guards",
    matched_grant_index: 0,
    descendants: [{ grant: { index: 1 } }],
  });
});
