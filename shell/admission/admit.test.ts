import { describe, expect, test, vi } from "vitest";
import { cumulative } from "../../e2e/support/families.ts";
import { anyTool, dumpOf, inProcessTenant, usd } from "../../e2e/support/shell/in-process.ts";
import {
  agent,
  constraint,
  delegate,
  issuer,
  mint,
  mintChild,
  mintParent,
  NOW,
  stranger,
} from "../../e2e/support/tokens.ts";
import { takeLease } from "./budget.ts";
import { checkRepeat } from "./check-token.ts";

const tokenOf = (...grants) => mint({ scope: { grants } });
const lastCheck = ({ checks }) => checks.at(-1).name;
const guardThat = (verdictFor) => ({
  name: "own",
  evaluate: async (context) => ({ verdict: (await verdictFor(context)) ?? "allow" }),
});

/** All that has been taken from the ledger. */
function taken({ database }) {
  const { budgets, accounts, leases } = dumpOf(database);
  return { budgets, accounts, leases };
}

/** The steps in order, each with a fault that fails it: its name, its check and its reason. */
const STEPS = [
  ["stop", "emergency_stop", "kernel emergency stop active"],
  ["latch", "availability", "shell unavailable: integrity latch"],
  ["expiry", "capability", "capability verification failed: "],
  ["revocation", "revocation", "capability has been revoked: child"],
  ["ancestor's revocation", "revocation", "delegation chain revoked at ancestor parent"],
  ["missing parent", "lineage", "ancestor parent is not stored"],
  ["subject", "subject", "does not match capability subject"],
  ["server", "allowlist", "is not in capability scope"],
  ["tool", "operation_allowlist", "is not in capability scope"],
  ["path", "parameter_constraints", "is not in capability scope"],
  ["proof", "dpop", "grant requires DPoP proof but none was provided"],
  ["catalog", "catalog", "tool not registered: s has no operation unlisted"],
  ["intent", "governed_intent", "the intent's target is not the call's"],
  ["pattern", "parameter_constraints", "constraint memory_write_deny_patterns is not met"],
  ["guard", "guards", 'guard "own" denied the request'],
  ["hook", "admission_hook", "runtime admission failed: the hook refused the request"],
  ["budget", "budget", "invocation budget exhausted for capability child"],
  ["approvers", "approval", "no matching threshold approval policy requirement"],
  ["share", "sibling_share", "sibling-sum budget admission failed"],
];
const FAULTS = STEPS.map(([fault]) => fault);

/** A delegated call that has all of these faults, and is otherwise sound. */
function callWith(faults) {
  const has = (fault) => faults.includes(fault);
  const shell = inProcessTenant({
    guards: [guardThat(() => (has("guard") ? "deny" : "allow"))],
    admissionHook: { reserve: () => !has("hook"), release() {} },
  });
  const { settings, tokens, ledger, keys } = shell.tenant;
  const tool_name = has("catalog") ? "unlisted" : has("approvers") ? "refund" : "t";
  const constraints = [
    constraint("path_prefix", "/work"),
    constraint("memory_write_deny_patterns", ["forbidden"]),
  ];
  const grant = anyTool(constraints, {
    server_id: has("server") ? "other" : "s",
    tool_name: has("tool") ? "other" : tool_name,
    max_invocations: 1,
    ...(has("proof") && { dpop_required: true }),
  });
  const parent = mintParent({
    scope: { grants: [{ ...grant, operations: ["invoke", "delegate"] }] },
  });
  const expires_at = has("expiry") ? NOW : NOW + 60;
  const capability = mintChild(parent, { scope: { grants: [grant] }, expires_at });
  const subject = has("subject") ? stranger.hex : delegate.hex;
  const key = shell.addKey({ role: "agent", name: "helper", subject });

  if (has("stop")) settings.set("emergency_stop", "stopped");
  if (has("latch")) settings.set("integrity_latch", "broken");
  if (has("revocation")) tokens.revoke("child", NOW);
  if (has("ancestor's revocation")) tokens.revoke("parent", NOW);
  if (has("budget")) ledger.charge({ capability_id: "child", grant_index: 0 }, 1, 0);
  if (has("approvers")) for (const { id } of [shell.alice, shell.bob]) keys.remove(id);
  if (has("share")) takeLease(ledger, { id: "sibling" }, parent);

  const args = {
    path: has("path") ? "/elsewhere" : "/work/a",
    note: has("pattern") && "forbidden",
  };
  const target = has("intent") ? "other" : tool_name;
  const governed_intent = { id: "i", server_id: "s", tool_name: target, purpose: "p" };
  const credentials = { capability, parent: has("missing parent") ? undefined : parent };
  const call = { server_id: "s", tool_name, arguments: args, governed_intent };
  return {
    tenant: shell.tenant,
    propose: () => shell.propose(tool_name, args, { key, governed_intent, ...credentials }),
    repeat: () => checkRepeat(shell.tenant, key, { call, credentials }).failure,
  };
}

test("without a fault the call is queued, and holds its budget and its share", async () => {
  const action = await callWith([]).propose();
  expect(action).toMatchObject({
    status: "execution_pending",
    has_reservation: true,
    hold: { budget: { capability_id: "child" }, lease: { parent_id: "parent", share: 2500 } },
  });
  expect(action.checks).toEqual(
    ["allowlist", "operation_allowlist", "parameter_constraints", "risk"].map((name) => ({
      name,
      passed: true,
    })),
  );
});

describe.each(STEPS)("a fault of %s", (fault, check, reason) => {
  const denied = { status: "denied", blocking_reasons: [expect.stringContaining(reason)] };

  test(`fails ${check}, takes nothing and has a receipt`, async () => {
    const { tenant, propose } = callWith([fault]);
    const before = taken(tenant);
    const action = await propose();
    expect(action).toMatchObject(denied);
    const [detail] = action.blocking_reasons;
    expect(action.checks.filter(({ passed }) => !passed)).toEqual([
      { name: check, passed: false, detail },
    ]);
    expect(taken(tenant)).toEqual(before);
    expect(tenant.actions.receiptOf(action).decision).toMatchObject({
      verdict: "deny",
      reason: detail,
    });
  });

  test("is reported before every later one", async () => {
    const action = await callWith(FAULTS.slice(FAULTS.indexOf(fault))).propose();
    expect([lastCheck(action), action]).toMatchObject([check, denied]);
  });
});

test("a repeated call meets the steps that judge its token, and no others", () => {
  const ofToken = [...FAULTS.slice(FAULTS.indexOf("expiry"), FAULTS.indexOf("intent")), "pattern"];
  expect(FAULTS.map((fault) => callWith([fault]).repeat()?.check)).toEqual(
    STEPS.map(([fault, check]) => (ofToken.includes(fault) ? check : undefined)),
  );
});

describe("of several grants", () => {
  const needsIntent = anyTool([constraint("governed_intent_required")]);
  const once = anyTool([], { max_invocations: 1 });

  test("the next is tried when one's budget is spent", async () => {
    const { propose } = inProcessTenant();
    const capability = tokenOf(once, once);
    const next = () => propose("t", {}, { capability });
    expect([await next(), await next(), await next()]).toMatchObject([
      { grant_index: 0 },
      { grant_index: 1 },
      { status: "denied" },
    ]);
  });

  test("the failure that got furthest is reported", async () => {
    const guards = [guardThat((context) => (context.matched_grant_index === 1 ? "deny" : "allow"))];
    const { propose } = inProcessTenant({ guards });
    const outcome = async (...grants) =>
      lastCheck(await propose("t", {}, { capability: tokenOf(needsIntent, ...grants) }));
    expect(await outcome()).toBe("governed_intent");
    expect(await outcome(anyTool())).toBe("guards");
    await outcome(anyTool(), once);
    expect(await outcome(anyTool(), once)).toBe("budget");
  });

  test("an approved action stays on its own, and is not charged again", async () => {
    let isFirstOpen = false;
    const verdictFor = (context) =>
      context.matched_grant_index === 0 && !isFirstOpen ? "deny" : "allow";
    const evaluate = vi.fn(verdictFor);
    const { tenant, propose, approve } = inProcessTenant({ guards: [guardThat(evaluate)] });
    const pending = await propose("refund", {}, { capability: tokenOf(once, once) });
    isFirstOpen = true;
    expect(await approve(pending)).toMatchObject({ status: "execution_pending", grant_index: 1 });
    expect(evaluate.mock.calls.map(([context]) => context.matched_grant_index)).toEqual([0, 1, 1]);
    expect(tenant.ledger.budgetsOf("token")).toEqual([{ grant_index: 1, invocations: 1, cost: 0 }]);
  });
});

describe("a change while a guard runs is seen at the commit", () => {
  const otherPolicy = { trustedIssuers: [issuer.hex] };
  test.each([
    ["emergency stop active", ({ tenant }) => tenant.settings.set("emergency_stop", "stopped")],
    ["expired", ({ time }) => Object.assign(time, { now: NOW + 86_400 })],
    ["has been revoked", ({ tenant }) => tenant.tokens.revoke("token", NOW)],
    ["key has been removed", ({ tenant, bot }) => tenant.keys.remove(bot.id)],
    ["key has changed", ({ tenant, bot }) => tenant.keys.update({ ...bot, subject: stranger.hex })],
    ["policy has changed", ({ tenant }) => tenant.settings.setDocument("policy", otherPolicy)],
    [
      "catalog has changed",
      ({ tenant }) => tenant.settings.setDocument("catalog", { actuators: {} }),
    ],
  ])("%s", async (reason, change) => {
    const admissionHook = { reserve: () => true, release: vi.fn() };
    const guards = [guardThat(() => void change(shell))];
    const shell = inProcessTenant({ guards, admissionHook });
    const { id, blocking_reasons } = await shell.propose("t");
    expect(blocking_reasons).toEqual([expect.stringContaining(reason)]);
    expect(admissionHook.release.mock.calls).toEqual([[{ tenant: "unit", action_id: id }]]);
  });
});

describe("approval", () => {
  test.each([
    ["require_approval_above", constraint("require_approval_above", { threshold_units: 100 })],
    ["require_cumulative_approval_above", cumulative()],
  ])("is needed from exactly the threshold of %s", async (name, rule) => {
    const pay = (amount) =>
      inProcessTenant().propose("pay", { amount }, { capability: tokenOf(anyTool([rule])) });
    expect((await pay(99)).status).toBe("execution_pending");
    const { status, checks } = await pay(100);
    expect(status).toBe("pending_approval");
    expect(checks.at(-1)).toEqual({ name, passed: true, detail: "approval required" });
  });

  test("keeps the budget hold while it is awaited, and a rejection gives it back", async () => {
    const { tenant, propose, reject } = inProcessTenant();
    const capability = tokenOf(anyTool([], { max_total_cost: usd(100) }));
    const refund = () => propose("refund", { amount: 60 }, { capability });
    const pending = await refund();
    expect(lastCheck(await refund())).toBe("budget");
    expect((await reject(pending)).hold).toEqual({});
    expect(tenant.ledger.budgetsOf("token")).toEqual([{ grant_index: 0, invocations: 0, cost: 0 }]);
  });

  test("is asked for only once the hook's reservation is released", async () => {
    const admissionHook = { reserve: () => true, release: vi.fn() };
    const { propose } = inProcessTenant({ admissionHook });
    expect((await propose("refund")).status).toBe("pending_approval");
    expect(admissionHook.release).toHaveBeenCalledOnce();
    admissionHook.release.mockRejectedValue(new Error("stuck"));
    expect((await propose("refund")).blocking_reasons[0]).toContain("reservation retained");
  });
});

test("an amount past 2^53 - 1 is denied, even under a 64-bit cap", async () => {
  const { propose } = inProcessTenant();
  const capability = tokenOf(anyTool([], { max_total_cost: usd(2n ** 64n - 1n) }));
  const pay = (amount) => propose("pay", { amount }, { capability });
  expect((await pay(2n ** 53n)).blocking_reasons[0]).toContain("amount unreadable");
  expect((await pay(2 ** 53 - 1)).hold.budget.units).toBe(2 ** 53 - 1);
});

test("a guard is shown the call, and nothing else that came with it", async () => {
  const evaluate = vi.fn();
  const { propose } = inProcessTenant({ guards: [guardThat(evaluate)] });
  const { request_id } = await propose("t", { a: 1 });
  expect(evaluate.mock.calls[0][0].request).toStrictEqual({
    server_id: "s",
    tool_name: "t",
    arguments: { a: 1 },
    request_id,
    agent_id: agent.hex,
  });
});

test.each([
  ["gains", [], ["zq-[0-9]+"]],
  ["swaps in", ["other"], ["zq-[0-9]+"]],
  ["loses", ["zq-[0-9]+"], []],
])(
  "a denial shows no secret whose pattern the policy %s during a guard",
  async (_, before, after) => {
    const setPatterns = (patterns) =>
      tenant.settings.setDocument("policy", {
        trustedIssuers: [issuer.hex],
        guards: { secret_leak: { patterns } },
      });
    const { tenant, propose } = inProcessTenant({
      guards: [guardThat(() => void setPatterns(after))],
    });
    setPatterns(before);
    const { id, status } = await propose("t", { note: "zq-123456789012", also: "other" });
    expect(status).toBe("denied");
    const trace = JSON.stringify(tenant.actions.events(id));
    expect(trace).toContain("[redacted]");
    expect(trace).not.toContain("zq-123456789012");
  },
);
