import Ajv from "ajv";
import schema from "capgate/policy.schema.json" with { type: "json" };
import { expect, test } from "vitest";
import { parse } from "yaml";
import { KEYWORDS } from "#core";
import {
  MALFORMED_POLICIES,
  MALFORMED_RULES,
  ORDINARY_RULES,
  refusalOf,
  WHOLE,
  withEntries,
  withRule,
} from "./policies.ts";

const validate = new Ajv({ strict: true }).compile(schema);
const verdictsOn = (text) => [validate(parse(text)), refusalOf(text) === "accepted"];

test.each([
  WHOLE,
  "$schema: ./policy.schema.json\nprompts: review\nttl: 600\ndelegable: true",
  withEntries(
    "tools: t, deny: false, dpop_required: true, max_total_cost: { units: 5, currency: USD }, constraints: [{ type: governed_intent_required }]",
  ),
  ...ORDINARY_RULES.map(withRule),
])("the schema and the compiler accept %j", (text) =>
  expect(verdictsOn(text)).toEqual([true, true]),
);

test.each([
  ...MALFORMED_POLICIES.map(([text]) => text),
  ...MALFORMED_RULES.map(([rule]) => withRule(rule)),
])("the schema and the compiler refuse %j", (text) =>
  expect(verdictsOn(text)).toEqual([false, false]),
);

test("the schema has the core's keywords and no others, and describes every member", () => {
  const { keywords, entry } = schema.definitions;
  expect(Object.keys(keywords.properties).sort()).toEqual(KEYWORDS.toSorted());
  for (const { properties } of [schema, keywords, entry])
    for (const member of Object.values(properties)) expect(member.description).toMatch(/\w.*\.$/);
});
