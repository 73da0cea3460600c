import { expect, test } from "vitest";
import { expectToSort } from "../../e2e/support/rules.ts";
import { call, constraint, grant, OWN_SCHEMA } from "../../e2e/support/tokens.ts";
import { LimitError } from "../json/value.ts";
import { grantChoice, hasLimits, namesTool } from "./grant-choice.ts";
import { ScopeMatcher } from "./match.ts";

const matcherOf = (...grants) => new ScopeMatcher({ grants }, OWN_SCHEMA);
const on = (tool_name, fields) => grant([], { tool_name, ...fields });
const covers = (matcher) => (tool_name) =>
  matcher.match(call({}, { tool_name })).matches.length > 0;
const money = { units: 1, currency: "USD" };
const LIMITS = [
  { max_invocations: 1 },
  { max_cost_per_invocation: money },
  { max_total_cost: money },
  { dpop_required: true },
];

test("a grant is on its own server, and on a tool or a list of them", () => {
  const matcher = matcherOf(
    on(["a", "b", "b"]),
    on("c"),
    on("*", { server_id: "other" }),
    on([]),
    on("d*"),
  );
  expectToSort(covers(matcher), ["a", "b", "c", "d*"], ["d", "d1", "A", "a,b", "*", ""]);
  expect(matcher.applying("s", "b")).toEqual([0]);
  expect(matcher.applying("S", "b")).toEqual([]);
});

test("namesTool reads a list too", () => {
  expectToSort((tool) => namesTool(on(["a", "b"]), "s", tool), ["a", "b"], ["c", "*"]);
});

test("a tool that any grant names does not fall to *", () => {
  const matcher = matcherOf(
    on("*"),
    on("ruled", { arguments: { a: 1 } }),
    on(["denied"], { operations: [] }),
    on("elsewhere", { server_id: "other", operations: [] }),
  );
  expectToSort(covers(matcher), ["other", "elsewhere"], ["ruled", "denied"]);
});

test("nor does another spelling of it", () => {
  expectToSort(
    covers(matcherOf(on("*"), on(["a", "delete_File"]))),
    ["delete_File", "delete_files", "delete"],
    ["delete_file", "DeleteFile", "delete-file", "deletefile", " delete_File\n", "A"],
  );
});

test("any grant that applies and has invoke may cover the call", () => {
  const matcher = matcherOf(
    on("t", { operations: ["read", "delegate"] }),
    on("t", { arguments: { a: 1 } }),
    on(["t"], { arguments: { a: 2 } }),
  );
  expect([1, 2, 3].map((a) => matcher.match(call({ a })).matches)).toEqual([[1], [2], []]);
});

test("a grant with no map takes any arguments, and its constraints hold beside a map", () => {
  expect(matcherOf(grant()).match(call(["../a"])).matches).toEqual([0]);
  const matcher = matcherOf(
    grant([constraint("max_length", 2)], { arguments: { a: { like: "x*" } } }),
  );
  expectToSort((a) => matcher.match(call({ a })).matches.length > 0, ["xy"], ["xyz", "y"]);
});

test("a constraint that the core cannot decide ends the match only if the grant's map holds", () => {
  const matcher = matcherOf(
    grant([constraint("seller_exact", "x")], { arguments: { a: 1 } }),
    grant(),
  );
  expect(matcher.match(call({ a: 1 }))).toMatchObject({ matches: [], refusal: "seller_exact" });
  expect(matcher.match(call({ a: 2 }))).toMatchObject({ matches: [1], refusal: undefined });
});

test.each(LIMITS)("the best has no ask, then no %j, and then is the first", (limit) => {
  const asking = { ask: true };
  const grants = [{ ...asking, ...limit }, asking, limit, { dpop_required: false }, {}, limit];
  const matcher = matcherOf(...grants.map((fields) => on("t", fields)));
  expect(matcher.match(call()).matches).toEqual([3, 4, 2, 5, 1, 0]);
  expect(hasLimits(on("t", limit))).toBe(true);
});

test("a grant with limits is better than one with ask, wherever it stands", () => {
  const grants = [on("t", LIMITS[0]), on("t", { ask: true })];
  expect(matcherOf(...grants).match(call()).matches).toEqual([0, 1]);
  expect(matcherOf(...grants.toReversed()).match(call()).matches).toEqual([1, 0]);
});

test("Chio's constraints read only well-formed strings, in our schema too", () => {
  const matcher = matcherOf(grant([constraint("path_prefix", "/w")]));
  expect(() => matcher.match(call({ path: "/w/\ud800" }))).toThrow("lone surrogate");
});

test("a tool's name is folded within the budget, in a list as in a call", () => {
  const [matcher, name] = [matcherOf(on("*")), "\ufdfa".repeat(300_000)];
  expect(() => matcher.couldMatch("s", name)).toThrow(LimitError);
  expect(() => covers(matcher)(name)).toThrow(LimitError);
});

test("a tool could match if a grant that applies has invoke and calls left", () => {
  const matcher = matcherOf(
    on("*"),
    on("denied", { operations: [] }),
    on(["spent", "both"], { max_invocations: 0 }),
    on(["ruled", "both"], { arguments: { a: 1 } }),
  );
  expectToSort(
    (tool) => matcher.couldMatch("s", tool),
    ["other", "ruled", "both"],
    ["denied", "Denied", "spent"],
  );
  expect(covers(matcher)("spent")).toBe(false);
});

test("of many grants of Chio's, the same ones apply as of few, in order", () => {
  const pairs = ["*/*", "s/u", "s/t", "x/t", "*/t", "s/*", "s/t"].map((pair) => pair.split("/"));
  const few = pairs.map(([server_id, tool_name]) => grant([], { server_id, tool_name }));
  const many = [...few, ...Array(20).fill(grant([], { server_id: "y" }))];
  const applying = (grants, server, tool) =>
    grantChoice(grants, "chio.capability.v1").applying(server, tool);
  expect(applying(many, "s", "t")).toEqual([0, 2, 4, 5, 6]);
  for (const [server, tool] of [...pairs, ["z", "z"]])
    expect(applying(many, server, tool)).toEqual(applying(few, server, tool));
});
