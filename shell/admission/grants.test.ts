// Tokens of our own schema in admission: argument rules, `ask`, and the best grant of each token.

import { RE2JS } from "re2js";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { dumpOf, inProcessTenant, usd } from "../../e2e/support/shell/in-process.ts";
import {
  agent,
  constraint,
  delegable,
  delegate,
  grant,
  issuer,
  mintHeld,
  mintOwn,
} from "../../e2e/support/tokens.ts";

const lastCheck = ({ checks }) => checks.at(-1).name;
const reasonOf = ({ blocking_reasons, status }) => blocking_reasons[0] ?? status;
const rules = (map, fields) => grant([], { arguments: map, ...fields });
const under = { path: { under: "/work" } };
const unenforceable = [constraint("max_rows_returned", 1)];

const callUnder = (grants, args, tool = "t", shell = inProcessTenant()) =>
  shell.propose(tool, args, { capability: mintOwn(grants) });

describe("argument rules", () => {
  test("a denial names the argument and what would pass, and not the value", async () => {
    const action = await callUnder([rules(under)], { path: "/srv/private" });
    expect(lastCheck(action)).toBe("parameter_constraints");
    expect(reasonOf(action)).toMatch(/is not in capability scope: path must be under \/work$/);
    expect((await callUnder([rules(under)], { path: "/work/a" })).decision).toBe("allow");
  });

  const anyTool = grant([], { tool_name: "*" });
  test.each([
    ["another server", [grant([], { server_id: "other" })], "t", "allowlist"],
    ["a list without the tool", [grant([], { tool_name: ["pay"] })], "t", "operation_allowlist"],
    [
      "a tool denied beside *",
      [anyTool, grant([], { operations: [] })],
      "t",
      "operation_allowlist",
    ],
    ["another spelling of a named tool", [anyTool, rules(under)], "T", "operation_allowlist"],
    ["a named grant's rules beside *", [anyTool, rules(under)], "t", "parameter_constraints"],
  ])("%s fails the right check", async (_, grants, tool, check) => {
    expect(lastCheck(await callUnder(grants, {}, tool))).toBe(check);
  });

  test("a constraint is reached only in a grant whose rules hold", async () => {
    const grants = [rules(under, { constraints: unenforceable }), rules({ path: { under: "/" } })];
    expect(reasonOf(await callUnder(grants, { path: "/srv" }))).toBe("execution_pending");
    expect(reasonOf(await callUnder(grants, { path: "/work" }))).toBe(
      "shell cannot enforce max_rows_returned",
    );
  });

  const credential = `ghp_${"a1".repeat(18)}`;
  test.each([
    ["a credential", credential, { [credential]: 1 }],
    ["a match of the policy's pattern", "corp-123456", { "corp-123456": 1 }],
    ["inside a secret", "hunter2hunter2", { credentials: { hunter2hunter2: 1 } }],
  ])("a member's name that is %s is stored nowhere", async (_, secret, args) => {
    const shell = inProcessTenant();
    const guards = { secret_leak: { patterns: [String.raw`^corp-\d+$`] } };
    shell.tenant.settings.setDocument("policy", { trustedIssuers: [issuer.hex], guards });
    const map = { credentials: { members: {}, optional: true } };
    expect(reasonOf(await callUnder([rules(map)], args, "t", shell))).toContain("must be left out");
    expect(JSON.stringify(dumpOf(shell.tenant.database))).not.toContain(secret);
  });
});

describe("ask", () => {
  const asking = grant([], { ask: true });

  test("holds a call only if no grant without it holds", async () => {
    const grants = [asking, grant([constraint("regex_match", "^safe")], { arguments: { q: {} } })];
    const statusOf = async (args) => (await callUnder(grants, args)).status;
    expect(await statusOf({ q: "safe" })).toBe("execution_pending");
    expect(await statusOf({ q: "other" })).toBe("pending_approval");
    expect(await statusOf({ r: "safe" })).toBe("pending_approval");
  });

  test("holds a call whose reservation had first to be released", async () => {
    const log = [];
    const admissionHook = {
      reserve: () => log.push("reserve") > 0,
      release: () => log.push("free"),
    };
    const action = await callUnder([asking], {}, "t", inProcessTenant({ admissionHook }));
    expect([action.status, lastCheck(action)]).toEqual(["pending_approval", "ask"]);
    expect(log).toEqual(["reserve", "free"]);
  });

  test.each([
    [{}, "the shell's policy has no review route default"],
    [
      { default: { approvers: ["nobody"] } },
      "the review route default has 0 of the 1 approvers that it needs",
    ],
  ])("with nobody to ask, denies the call and takes nothing", async (review_routes, cause) => {
    const shell = inProcessTenant();
    shell.tenant.settings.setDocument("policy", { trustedIssuers: [issuer.hex], review_routes });
    const action = await callUnder([{ ...asking, max_invocations: 1 }], {}, "t", shell);
    expect([action.status, lastCheck(action)]).toEqual(["denied", "approval"]);
    expect(reasonOf(action)).toContain(`: the grant has ask, and ${cause}`);
    expect(shell.tenant.ledger.budgetsOf("token")).toEqual([]);
  });
});

describe("no other grant is tried", () => {
  test("once the best is exhausted", async () => {
    const shell = inProcessTenant();
    const grants = [1, 5].map((max_invocations) => grant([], { max_invocations }));
    const call = () => callUnder([...grants, grant([], { ask: true })], {}, "t", shell);
    expect([reasonOf(await call()), reasonOf(await call())]).toEqual([
      "execution_pending",
      "invocation budget exhausted for capability token",
    ]);
  });

  test("once a guard has refused the best", async () => {
    const evaluate = (context) => ({ verdict: context.matched_grant_index ? "allow" : "deny" });
    const shell = inProcessTenant({ guards: [{ name: "own", evaluate }] });
    expect(lastCheck(await callUnder([grant(), grant()], {}, "t", shell))).toBe("guards");
  });
});

test("a proof is asked for only if the best grant asks for one", async () => {
  const grants = [grant([], { dpop_required: true }), rules(under)];
  expect((await callUnder(grants, { path: "/work" })).decision).toBe("allow");
  expect(lastCheck(await callUnder(grants, { path: "/srv" }))).toBe("dpop");
});

/** A chain of three that ends at `agent`, in which only the token at `depth` has these terms. */
function chainWith(depth, terms) {
  const at = (each) => [delegable([], { tool_name: "pay", ...(each === depth && terms) })];
  const middle = mintHeld(mintOwn(at(0)), at(1));
  return mintHeld(middle, at(2), { subject: agent.hex }, delegate);
}

describe.each([0, 1, 2])("the best grant of the token at depth %i", (depth) => {
  const pay = (terms, args = { amount: 5 }) =>
    inProcessTenant().propose("pay", args, { capability: chainWith(depth, terms) });
  const having = (type, value) => ({ constraints: [constraint(type, value)] });
  const threshold = { threshold: usd(5), approval_budget_id: "b", approval_budget_epoch: 1 };

  test.each([
    ["an argument rule", { arguments: { amount: { max: 4 } } }, "amount must be"],
    ["its tool", { tool_name: "t" }, "is not in capability scope"],
    ["a pattern", having("regex_match", "^a"), "regex_match is not met"],
    ["what nobody can enforce", { constraints: unenforceable }, "shell cannot enforce"],
    ["a missing proof", { dpop_required: true }, "grant requires DPoP proof"],
    ["a cap", { max_total_cost: usd(4) }, `capability token${"/child".repeat(depth)}`],
  ])("denies by %s", async (_, terms, reason) => {
    expect(await pay(terms)).toMatchObject({
      status: "denied",
      blocking_reasons: [expect.stringContaining(reason)],
    });
  });

  test("has content reviewed", async () => {
    const args = { amount: 5, note: "a@example.com" };
    expect(lastCheck(await pay(having("content_review_tier", "basic"), args))).toBe("guards");
    expect((await pay({}, args)).decision).toBe("allow");
  });

  test.each([
    ["ask", { ask: true }, 1],
    ["require_approval_above", having("require_approval_above", { threshold_units: 5 }), 1],
    [
      "require_cumulative_approval_above",
      having("require_cumulative_approval_above", threshold),
      1,
    ],
    ["require_dual_approval", having("require_dual_approval", true), 2],
  ])("holds by %s", async (trigger, terms, quorum) => {
    const action = await pay(terms);
    expect([action.status, lastCheck(action)]).toEqual(["pending_approval", trigger]);
    expect(action.proposal.threshold).toBe(quorum);
  });
});

test("an ancestor's grant without delegate is no way round its ask", async () => {
  const root = mintOwn([grant(), delegable([], { ask: true })]);
  const capability = mintHeld(root, [grant()], { subject: agent.hex });
  const { propose, approve } = inProcessTenant();
  const held = await propose("t", {}, { capability });
  expect(held).toMatchObject({ status: "pending_approval", grant_index: 1 });
  expect((await approve(held)).status).toBe("execution_pending");
});

test("an approved call stays on the child's grant that it was charged to", async () => {
  const { propose, approve, addKey, tenant } = inProcessTenant();
  const forModel = (id) =>
    grant([constraint("model_constraint", { allowed_model_ids: [id], min_safety_tier: null })]);
  const capability = mintHeld(mintOwn([delegable([], { ask: true })]), ["a", "b"].map(forModel));
  const registration = { role: "agent", name: "helper", subject: delegate.hex };
  const key = addKey({ ...registration, model: { model_id: "b" } });
  const held = await propose("t", {}, { key, capability });
  tenant.database.run("UPDATE keys SET json = json_set(json, '$.model.model_id', 'a')");
  expect(reasonOf(await approve(held))).toContain("the model is not allowed");
});

test("a guard is shown the root's scope, and the agent that calls", async () => {
  const seen = [];
  const evaluate = (context) => seen.push(context) && { verdict: "allow" };
  const { propose, addKey } = inProcessTenant({ guards: [{ name: "own", evaluate }] });
  const key = addKey({ role: "agent", name: "helper", subject: delegate.hex });
  const root = mintOwn([grant(), delegable()]);
  await propose("t", {}, { key, capability: mintHeld(root) });
  expect(seen).toMatchObject([
    { scope: root.scope, matched_grant_index: 1, agent_id: delegate.hex },
  ]);
});

describe("the work for grants, which any holder may write", () => {
  async function callsTo(object, method, grants, args) {
    const shell = inProcessTenant();
    const spy = vi.spyOn(object, method);
    onTestFinished(() => spy.mockRestore());
    await callUnder(grants, args, "t", shell);
    const { calls } = spy.mock;
    spy.mockRestore();
    return calls.map(([first]) => first);
  }

  test("compiles no pattern once the allowance is spent", async () => {
    // Each has 100,000 instructions, and five of those fit.
    const sources = Array.from({ length: 12 }, (_, index) => "a{1000}".repeat(100) + index);
    const grants = [grant([constraint("memory_write_deny_patterns", sources)])];
    expect(await callsTo(RE2JS, "compile", grants, {})).toEqual(sources.slice(0, 6));
  });

  test("pays for classes that are slow to build before it compiles them", async () => {
    const compiledOf = (source) =>
      callsTo(RE2JS, "compile", [grant([constraint("regex_match", source)])], { a: "a" });
    for (const range of ["[B-\u{1e942}]", "[B-\\x{1e942}]"])
      expect(await compiledOf(`(?i)${range.repeat(40)}`)).toEqual([]);
    const ordinary = "(?i)^[a-zа-я\\pL-]+$";
    expect(await compiledOf(ordinary)).toEqual([ordinary]);
  });

  test.each([
    ["regex_match", grant([constraint("regex_match", "b")])],
    ["a forbidden pattern", grant([constraint("memory_write_deny_patterns", ["a"])])],
    ["a cap", grant([], { max_cost_per_invocation: usd(5) })],
  ])("walks the arguments for %s no more often in ten grants than in one", async (_, each) => {
    const args = { note: "a", amount: 1, currency: "EUR" };
    const walks = async (count) => {
      const objects = await callsTo(Object, "entries", Array(count).fill(each), args);
      return objects.filter(({ note }) => note === "a").length;
    };
    const forOne = await walks(1);
    expect(forOne).toBeGreaterThan(0);
    expect(await walks(10)).toBe(forOne);
  });
});
