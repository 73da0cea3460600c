import { expect, test } from "vitest";
import { UNDECIDABLE } from "../../e2e/support/corpus.js";
import { canonical, constraint, grant, mint, mintGrants } from "../../e2e/support/tokens.js";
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
