import { expect, test } from "vitest";
import { mayHavePlainSignature, plainTokenText } from "./signed-text.ts";

test.each([
  "caveats",
  "scope_attenuations",
  "attenuation_proof",
  "budget_share_bps",
  "aggregate_invocation_budget",
])("a token with %s has no plain signature", (name) => {
  expect(mayHavePlainSignature({ scope: {}, [name]: 0 })).toBe(false);
});

test("the plain body leaves out the schema and the envelope", () => {
  expect(plainTokenText({ id: "a", schema: "s", algorithm: "p256", signature: "" })).toBe(
    '{"id":"a"}',
  );
});
