import fc from "fast-check";
import { expect, test } from "vitest";
import { cumulative } from "../../e2e/support/families.ts";
import { forAll } from "../../e2e/support/random.ts";
import { constraint, delegable, grant } from "../../e2e/support/tokens.ts";
import { declaredStepFault } from "./attenuation.ts";
import { coverageOf, delegableSubsetFault, subsetFault, widerField } from "./subset.ts";

const usd = (units) => ({ units, currency: "USD" });
const prefix = (value) => constraint("path_prefix", value);
const twoBudgets = [cumulative(), cumulative({ approval_budget_id: "other" })];

test.each([
  [{ server_id: "*" }, {}, "server_id"],
  [{ tool_name: "u" }, {}, "tool_name"],
  [{}, { server_id: "*", tool_name: "*" }, undefined],
  [{ operations: ["invoke", "read"] }, {}, "operations"],
  [{}, { max_invocations: 3 }, "max_invocations"],
  [{ max_invocations: 4 }, { max_invocations: 3 }, "max_invocations"],
  [{ max_invocations: 3 }, { max_invocations: 3 }, undefined],
  [
    { max_cost_per_invocation: usd(2n ** 60n + 1n) },
    { max_cost_per_invocation: usd(2n ** 60n) },
    "max_cost_per_invocation",
  ],
  [{ max_total_cost: { units: 1, currency: "EUR" } }, { max_total_cost: usd(5) }, "max_total_cost"],
  [{ max_total_cost: usd(5) }, { max_total_cost: usd(5) }, undefined],
  [{ dpop_required: true }, { dpop_required: true }, undefined],
  [{ dpop_required: false }, { dpop_required: true }, "dpop_required"],
  [{ constraints: [prefix("/a/b")] }, { constraints: [prefix("/a")] }, "constraints"],
  [{ constraints: [prefix("/a/b"), prefix("/a")] }, { constraints: [prefix("/a")] }, undefined],
  [
    { constraints: [cumulative({ threshold: usd(1) })] },
    { constraints: [cumulative()] },
    undefined,
  ],
  [
    { constraints: [cumulative({ threshold: usd(101) })] },
    { constraints: [cumulative()] },
    "constraints",
  ],
  [
    { constraints: [cumulative({ cumulative_approval_root_binding: {} })] },
    { constraints: [cumulative()] },
    "constraints",
  ],
  [{}, { constraints: [cumulative()] }, "constraints"],
  [{ constraints: [prefix("/a")] }, { constraints: [prefix("/a"), cumulative()] }, "constraints"],
  [{ constraints: [prefix("/a"), cumulative()] }, { constraints: [prefix("/a")] }, "constraints"],
  [{ constraints: [cumulative()] }, { constraints: twoBudgets }, "constraints"],
  [{ constraints: twoBudgets }, { constraints: [cumulative()] }, "constraints"],
  [{ constraints: [cumulative()] }, {}, "constraints"],
])("the wider field of pair %#", (child, parent, field) =>
  expect(widerField(grant([], child), grant([], parent))).toBe(field),
);

test("the index finds the grant that a plain search finds", () => {
  const name = fc.constantFrom("a", "b", "*");
  const grants = fc.array(
    fc
      .tuple(name, name, fc.shuffledSubarray(["/x", "/y", "/z"]))
      .map(([server_id, tool_name, paths]) => grant(paths.map(prefix), { server_id, tool_name })),
  );
  return forAll(grants, grants, (children, parents) => {
    expect(
      coverageOf({ grants: children }, { grants: parents }).map(({ parentIndex }) => parentIndex),
    ).toEqual(
      children.map((child) =>
        parents.findIndex((parent) => widerField(child, parent) === undefined),
      ),
    );
  });
});

test("one grant that is not covered is enough", () => {
  const child = { grants: [grant(), grant([], { tool_name: "u" })] };
  expect(subsetFault(child, { grants: [grant()] })).toBe(
    "child scope is not a subset of parent scope",
  );
});

test("the first grant that covers is the one named, wildcard or not", () => {
  const parent = {
    grants: [grant([], { tool_name: "u" }), grant([], { server_id: "*" }), grant()],
  };
  expect(coverageOf({ grants: [grant()] }, parent)).toEqual([
    { grantKind: "tool", childIndex: 0, parentIndex: 1 },
  ]);
});

test.each([
  ["w/a", "w/a", true],
  ["w/a", "w/b", false],
  ["w/a", "w/*", true],
  ["w/a", "w/a*", true],
  ["w/*", "w/**", false],
  ["w/../a", "w/*", false],
  ["w/../a", "*", true],
])("whether resource %s is under %s: %s", (narrow, wide, isCovered) => {
  const scope = (uri_pattern) => ({ resource_grants: [{ uri_pattern, operations: ["read"] }] });
  expect(coverageOf(scope(narrow), scope(wide))).toEqual([
    { grantKind: "resource", childIndex: 0, parentIndex: isCovered ? 0 : -1 },
  ]);
});

test("a delegable subset needs `delegate` on the covering grant itself", () => {
  const prompt = (prompt_name, ...operations) => ({ prompt_name, operations });
  const parent = { grants: [delegable()], prompt_grants: [prompt("p*", "get")] };
  expect(delegableSubsetFault({ grants: [grant()] }, parent)).toBeUndefined();
  const other = grant([], { tool_name: "u" });
  expect(delegableSubsetFault({ grants: [other] }, { grants: [delegable(), other] })).toBe(
    "tool grant 0 is not covered by a parent grant that authorizes delegation",
  );
  expect(delegableSubsetFault({ prompt_grants: [prompt("q", "get")] }, parent)).toBe(
    "child scope is not a subset of parent scope",
  );
  expect(delegableSubsetFault({ prompt_grants: [prompt("p1", "get", "read")] }, parent)).toBe(
    "child scope is not a subset of parent scope",
  );
  expect(delegableSubsetFault({ prompt_grants: [prompt("p1", "get")] }, parent)).toBe(
    "prompt grant 0 is not covered by a parent grant that authorizes delegation",
  );
});

test.each([
  [{ type: "remove_tool" }, { tool_name: "u" }, { tool_name: "*" }],
  [{ type: "remove_tool", tool_name: "*" }, { server_id: "other" }, { tool_name: "u" }],
  [{ type: "remove_operation", operation: "delegate" }, {}, { operations: ["delegate"] }],
  [
    { type: "add_constraint", constraint: prefix("/a") },
    { constraints: [prefix("/a")] },
    { constraints: [prefix("/a/b")] },
  ],
  [{ type: "add_constraint", constraint: cumulative() }, { constraints: [cumulative()] }, {}],
  [{ type: "reduce_budget", max_invocations: 2 }, { max_invocations: 2 }, {}],
  [
    { type: "reduce_cost_per_invocation", max_cost_per_invocation: usd(2) },
    { max_cost_per_invocation: usd(1) },
    { max_total_cost: usd(1) },
  ],
  [
    { type: "reduce_total_cost", max_total_cost: usd(2) },
    { max_total_cost: usd(2) },
    { max_total_cost: usd(3) },
  ],
])("the declared step %j has to show", (step, shows, hides) => {
  const faultWith = (fields) =>
    declaredStepFault({
      scope: { grants: [grant([], fields)] },
      scope_attenuations: [{ server_id: "s", tool_name: "t", ...step }],
    });
  expect(faultWith(shows)).toBeUndefined();
  expect(faultWith(hides)).toBe(`declared attenuation ${step.type} does not show in tool grant 0`);
});

test("a declared expiry may be met exactly", () => {
  const scope_attenuations = [{ type: "shorten_expiry", new_expires_at: 5 }];
  expect(declaredStepFault({ expires_at: 5, scope_attenuations })).toBeUndefined();
  expect(declaredStepFault({ expires_at: 6, scope_attenuations })).toContain("shorten_expiry");
});

test("a parent's grant of everything covers a child's of one tool", () => {
  const everything = grant([], { server_id: "*", tool_name: "*" });
  expect(subsetFault({ grants: [grant()] }, { grants: [everything] })).toBeUndefined();
});
