import { expect, test } from "vitest";
import { UNDECIDABLE } from "../../e2e/support/corpus.ts";
import { canonical, constraint, grant, mint, mintGrants } from "../../e2e/support/tokens.ts";
import { parseJson } from "../json/parse.ts";
import { DEFAULT_LIMITS } from "../limits.ts";
import { Constraint } from "./format.ts";
import { readToken } from "./read.ts";

const token = mint();
const withGrant = (fields) => ({ ...token, scope: { grants: [grant([], fields)] } });

test("a token in normal form reads as itself", () => {
  const full = mintGrants(grant(UNDECIDABLE, { dpop_required: false, max_invocations: 0 }));
  const read = readToken(canonical(full));
  expect(read).toEqual(full);
});

test("resource grants and every kind of step read as themselves", () => {
  const tool = { server_id: "s", tool_name: "t" };
  const money = { units: 1, currency: "USD" };
  const narrowed = mint({
    scope: { resource_grants: [{ uri_pattern: "a", operations: ["subscribe", "get"] }] },
    scope_attenuations: [
      { ...tool, type: "remove_operation", operation: "read" },
      { ...tool, type: "add_constraint", constraint: constraint("max_length", 1) },
      { ...tool, type: "reduce_cost_per_invocation", max_cost_per_invocation: money },
      { ...tool, type: "reduce_total_cost", max_total_cost: money },
    ],
  });
  expect(readToken(narrowed)).toEqual(narrowed);
});

test("the normal form omits what is unset, and writes what Chio writes", () => {
  expect(readToken(withGrant({ constraints: [], max_invocations: null }))).toStrictEqual(token);
  expect(Constraint({ type: "governed_intent_required", value: null })).toStrictEqual({
    type: "governed_intent_required",
  });
  expect(
    Constraint(constraint("model_constraint", { allowed_model_ids: [] })).value.min_safety_tier,
  ).toBeNull();
});

test.each([
  [{ ...token, id: undefined }, "missing string at /id"],
  [{ ...token, schema: null }, "expected string at /schema"],
  [{ ...token, caveats: null }, "expected array at /caveats"],
  [{ ...token, scope: [] }, "expected object at /scope"],
  [{ ...token, issued_at: "1" }, "integer from 0 to 2^64 - 1 at /issued_at"],
  [{ ...token, issued_at: -1 }, "at /issued_at"],
  [{ ...token, budget_share_bps: 65_536 }, "integer from 0 to 65535 at /budget_share_bps"],
  [{ ...token, subject: "alice" }, "expected public key"],
  [{ ...token, issued_at: -(2n ** 60n) }, "at /issued_at"],
  [{ ...token, subject: 1 }, "expected public key"],
  [{ ...token, signature: 1 }, "expected signature"],
  ...[-1, 0.5, "1"].map((count) => [withGrant({ max_invocations: count }), "expected integer"]),
  [withGrant({ dpop_required: "true" }), "expected boolean"],
  [withGrant({ constraints: [null] }), "expected object at /scope/grants/0/constraints/0"],
  [withGrant({ max_invocations: 2 ** 32 }), "at /scope/grants/0/max_invocations"],
  [withGrant({ operations: [{ invoke: null }] }), "expected one of invoke, read_result"],
  [
    withGrant({ constraints: [constraint("custom", ["a"])] }),
    "array of two at /scope/grants/0/constraints/0/value",
  ],
  [withGrant({ constraints: [constraint("governed_intent_required", true)] }), "expected no value"],
  [withGrant({ constraints: [constraint("constructor", 1)] }), 'unknown type "constructor"'],
  [withGrant({ toString: 1 }), 'unknown field "toString" at /scope/grants/0'],
])("names the cause and the place (%#)", (bad, cause) =>
  expect(() => readToken(bad)).toThrow(cause),
);

test("the size limit counts UTF-8 bytes, and is exact", () => {
  const text = canonical(mint({ id: "é" }));
  const readWithin = (tokenBytes) => () => readToken(text, { ...DEFAULT_LIMITS, tokenBytes });
  expect(readWithin(text.length + 1)().id).toBe("é");
  expect(readWithin(text.length)).toThrow(`larger than ${text.length} bytes`);
});

test("a parsed token is held to the rules of its text", () => {
  const parsed = parseJson(canonical(token).replace(/"issued_at":\d+/, "$&.0"));
  expect(() => readToken(parsed)).toThrow("at /issued_at");
});
