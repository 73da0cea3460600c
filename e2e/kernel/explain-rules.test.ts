// What `check` and `explain` show of argument rules and holder chains, but for the words, which are in
// rule-wording.test.ts.

import { createKernel } from "capgate";
import { expect, test } from "vitest";
import {
  agent,
  call,
  delegable,
  delegate,
  grant,
  issuer,
  mintHeld,
  mintOwn,
  NOW,
} from "../support/tokens.ts";

const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => NOW });
const mapped = (map, fields) => delegable([], { arguments: map, ...fields });
const money = { units: 1, currency: "USD" };

test.each([
  ["is", "a", "b"],
  ["min", { min: 1, max: 2 }, 0],
  ["max", { min: 1, max: 2 }, 3],
  ["min", { min: 1 }, "b"],
  ["max", { max: 1 }, "b"],
  ["max_length", { max_length: 0 }, "b"],
  ["like", { like: "a" }, "b"],
  ["like", { like: "*" }, "a/b"],
  ["not_like", { not_like: "b" }, "b"],
  ...["/x", "/w/..", "/w/\n"].map((path) => ["under", { under: "/w", except: "b" }, path]),
  ...["/w/b", "/w/*"].map((path) => ["except", { under: "/w", except: "b" }, path]),
  ...["b", "s3://b", "s3://a?b"].map((url) => ["url", { url: "s3://a" }, url]),
  ["host", { host: "a" }, "b"],
  ["email", { email: "*@a" }, "b@b"],
  ...["b", "a;"].map((line) => ["command", { command: "a ..." }, line]),
  ["flags", { command: "a ..." }, "a -b"],
  ...["a /b", "a b=c"].map((line) => ["operands", { command: "a ..." }, line]),
  ["each", { each: 1 }, 1],
  ["max_items", { max_items: 1 }, [1, 2]],
  ["members", { members: {} }, 1],
  ...[1, { b: 1 }].map((value) => ["keys", { keys: "a" }, value]),
  ["any_of", { any_of: [1, 2] }, 3],
  ["except", { any_of: [1, { under: "/w", except: "b" }] }, "/w/b"],
])("%s is the keyword of %j for %j", async (keyword, rule, a) => {
  const { verdict, grants, caller_hint } = await kernel.explain(
    mintOwn([mapped({ a: rule })]),
    call({ a }),
  );
  expect(grants).toMatchObject([
    { status: "failed", rule: "argument_rule", keyword, pointer: "/a" },
  ]);
  expect(verdict.code).toBe("out_of_scope");
  expect(verdict.reason.endsWith(`: ${grants[0].detail}`)).toBe(true);
  expect(caller_hint).toContain(grants[0].detail);
});

test.each([
  [{ edits: [{ "a/b": 1 }, { "a/b": 2 }] }, "is", "/edits/1/a~1b"],
  [{ edits: [{}] }, "is", "/edits/0/a~1b"],
  [{ edits: [{ "a/b": 1, c: 1 }] }, "members", "/edits/0/c"],
  [{ "key=secret": 1 }, "arguments", "/…"],
  [{}, "each", "/edits"],
  [[], "arguments", ""],
])("%j fails %s at %j", async (args, keyword, pointer) => {
  const token = mintOwn([mapped({ edits: { each: { members: { "a/b": 1 } } } })]);
  expect((await kernel.explain(token, call(args))).grants).toMatchObject([{ keyword, pointer }]);
});

test("only the grants that apply are shown, each under the call's tool", async () => {
  const token = mintOwn([
    grant([], { tool_name: "*" }),
    mapped({}, { tool_name: ["u", "t"] }),
    grant(),
  ]);
  const { grants, hint } = await kernel.explain(token, call({ a: 1 }));
  expect(grants).toMatchObject([
    { index: 1, tool_name: "t", status: "failed" },
    { index: 2, status: "passed" },
  ]);
  expect(grants[0]).not.toHaveProperty("capability_id");
  expect(hint).toBeNull();
});

test("the hint names up to eight arguments at fault, and none that passes", async () => {
  const names = Array.from({ length: 12 }, (_, index) => `n${index}x`);
  const all = (value, count) =>
    Object.fromEntries(names.slice(0, count).map((name) => [name, value]));
  const token = mintOwn([mapped(all(1))]);
  for (const given of [1, 5, 12]) {
    const { caller_hint } = await kernel.explain(token, call({ ...all(2, given), n0x: 1 }));
    expect(caller_hint.match(/n\d+x/g)).toEqual(names.slice(1, 9));
  }
});

test("in a chain, each finding names its token, and the hint the first that fails", async () => {
  const root = mintOwn([grant(), mapped({ a: [1, 2] })], { id: "top" });
  const child = mintHeld(root, [mapped({ a: 1 })]);
  const [byRoot, byChild] = await Promise.all(
    [3, 2].map((a) => kernel.explain(child, call({ a }))),
  );
  expect(byRoot.token).toMatchObject({ id: "top/child", parent_id: "top" });
  expect(byRoot.grants).toMatchObject([
    { capability_id: "top", status: "failed", rule: "no_delegate" },
    { capability_id: "top", status: "failed", rule: "argument_rule" },
    { capability_id: "top/child", status: "not_reached" },
  ]);
  expect(byRoot.verdict.reason).toContain(byRoot.grants[1].detail);
  expect(byRoot.hint).toContain('"top"');
  expect(byRoot.caller_hint).not.toContain("top");
  expect(byChild.grants.map(({ status }) => status)).toEqual(["failed", "passed", "failed"]);
  expect(byChild.verdict.reason).toContain(byChild.grants[2].detail);
  expect(byChild.hint).not.toContain('"top');
});

test("a child's verdict describes the root, and its chain has every token", async () => {
  const root = mintOwn([delegable([], { max_invocations: 5 })]);
  expect(
    await kernel.check(mintHeld(root, [grant()], { expires_at: NOW + 9 }), call()),
  ).toMatchObject({
    verdict: "pending_approval",
    capability_id: "token",
    subject_hex: agent.hex,
    issuer_hex: issuer.hex,
    chain: [
      { capability_id: "token", subject_hex: agent.hex, grant: { index: 0, max_invocations: 5 } },
      { capability_id: "token/child", subject_hex: delegate.hex, expires_at: NOW + 9 },
    ],
  });
});

test.each([
  ["approval", { ask: true }],
  ["max_invocations", { max_invocations: 1 }],
  ["max_cost_per_invocation", { max_cost_per_invocation: money }],
  ["max_total_cost", { max_total_cost: money }],
  ["dpop_required", { dpop_required: true }],
])("%s is unenforced if the best grant of any token sets it", async (name, terms) => {
  for (const depth of [0, 1, 2]) {
    const at = (here) => (here === depth ? terms : { dpop_required: false });
    const middle = mintHeld(mintOwn([delegable([], at(0))]), [delegable([], at(1))], {
      subject: agent.hex,
    });
    const { unenforced } = await kernel.check(mintHeld(middle, [grant([], at(2))]), call());
    expect(unenforced).toEqual(["revocation", "possession", name]);
  }
  expect((await kernel.check(mintOwn([grant([], terms)]), call())).unenforced).toContain(name);
  expect(
    (await kernel.check(mintOwn([grant([], terms), grant()]), call())).unenforced,
  ).not.toContain(name);
});
