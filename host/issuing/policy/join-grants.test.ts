import fc from "fast-check";
import { expect, test } from "vitest";
import { CAPGATE_SCHEMA, ScopeMatcher } from "#core";
import { withGrantsJoined } from "./join-grants.ts";

const TOOLS = ["a", "b", "c", "d"];
const VALUES = ["x", "y", 1];
const some = (items) => fc.subarray(items, { minLength: 1 });
const rule = fc.oneof(fc.constantFrom(...VALUES), some(VALUES), fc.constant({}));
const rarely = (value) => fc.constantFrom(value, undefined, undefined, undefined, undefined);

const grant = fc.record({
  server_id: fc.constantFrom("s", "t"),
  tool_name: fc.oneof(fc.constantFrom(...TOOLS, "*"), some(TOOLS)),
  operations: fc.constantFrom(["invoke"], ["invoke"], ["invoke"], []),
  arguments: fc.record({ p: rule, q: rule }),
  ask: rarely(true),
  max_invocations: rarely(3),
});
const value = fc.constantFrom(...VALUES, "z");
const call = fc.record({
  server_id: fc.constantFrom("s", "t"),
  tool_name: fc.constantFrom(...TOOLS, "e"),
  arguments: fc.record({ p: value, q: value }),
});

/** A grant with a limit is known by identity, since it has a count of its own. */
function outcomeOf(scope, request) {
  const [best] = new ScopeMatcher(scope, CAPGATE_SCHEMA).match(request).matches;
  const found = scope.grants[best];
  if (found === undefined) return "deny";
  return found.max_invocations ? found : found.ask ? "ask" : "pass";
}

test("joining grants changes no call's outcome", () => {
  let saved = 0;
  const scopes = fc.array(grant, { minLength: 40, maxLength: 60 });
  fc.assert(
    fc.property(scopes, fc.array(call, { minLength: 30 }), (grants, calls) => {
      const joined = withGrantsJoined({ grants });
      saved += grants.length - joined.grants.length;
      for (const each of calls) expect(outcomeOf(joined, each)).toBe(outcomeOf({ grants }, each));
    }),
    { seed: 20_270_102, numRuns: 200 },
  );
  expect(saved).toBeGreaterThan(500);
});

const alike = (count, more) =>
  Array.from({ length: count }, (_, index) => ({
    server_id: "s",
    tool_name: `tool_${index}`,
    operations: ["invoke"],
    ...more,
  }));

test("a small scope, and a server with constraints, stay as they are written", () => {
  const constrained = alike(1, { constraints: [{ type: "require_dual_approval", value: true }] });
  const lengthOf = (grants) => withGrantsJoined({ grants }).grants.length;
  expect([alike(5), alike(100), [...constrained, ...alike(100)]].map(lengthOf)).toEqual([
    5, 1, 101,
  ]);
});

test('values under "*" are not joined, since a call could then mix them', () => {
  const grants = alike(100).map((each, n) => ({ ...each, tool_name: "t", arguments: { "*": n } }));
  expect(withGrantsJoined({ grants }).grants).toHaveLength(100);
});
