import { describe, expect, test } from "vitest";
import { inputFor } from "../../e2e/support/host.ts";
import {
  agent,
  call,
  constraint,
  delegable,
  grant,
  mintGrants,
  mintHeld,
  mintOwn,
} from "../../e2e/support/tokens.ts";
import { evaluate } from "../evaluate.ts";
import { LimitError } from "../json/value.ts";
import { readArgumentMap } from "./read-rule.ts";
import { ruleTest } from "./try-rule.ts";
import { MOST_STEPS, Work } from "./work.ts";

const times = (count, item) => Array(count).fill(item);
const named = (count) => Object.fromEntries(times(count).map((_, index) => [`k${index}`, 1]));

function stepsFor(rule, value) {
  let steps = 0;
  readArgumentMap({ value: rule }).misses({ value }, { spend: (more) => (steps += more) }, 1);
  return steps;
}

test("the budget can be spent to its last step", () => {
  const work = new Work();
  work.spend(MOST_STEPS);
  expect(() => work.spend(1)).toThrow(LimitError);
});

test("what is under {} costs the same at any size", () => {
  expect(stepsFor({}, "a".repeat(100_000))).toBe(stepsFor({}, ""));
});

// A rule of n alternatives meets a value of size m, and the engine's work is their product.
describe("each alternative pays for all that it reads", () => {
  const [n, m] = [20, 1000];
  const long = "a".repeat(m);
  const anyOf = (rule) => ({ any_of: times(n, rule) });

  test.each([
    ...["is", "like", "under", "host"].map((keyword) => [
      keyword,
      anyOf({ [keyword]: "b" }),
      long,
      1,
    ]),
    ["max_length", anyOf({ max_length: 1 }), long, 1],
    ["digits", anyOf({ max: 1 }), "1".repeat(m), 8],
    ["a search", { like: times(n, "**b**") }, long, 1],
    ["a head", { like: times(n, `${long}b`) }, `${long}c`, 1],
    ["a tail", { like: times(n, `*b${long}`) }, `c${long}`, 1],
    ["a star's run", { like: times(n, "*") }, `${long}/`, 1],
    ["a search for U+0000", { like: times(n, "**") }, `${long}\0`, 1],
    ["escapes", { like: times(n, "**") }, `${"%41".repeat(m)}/..`, 64],
    ["folding", anyOf({ not_like: "*" }), "é".repeat(m), 6],
    ["folding that expands", anyOf({ not_like: "*" }), "\ufdfa".repeat(m), 256],
    ["folders", { under: times(n, "/b") }, `/${long}`, 1],
    ["Windows folders", { under: times(n, "C:\\b") }, `C:\\${long}`, 8],
    ["exceptions", { under: "/", except: times(n, "b") }, `/${long}`, 1],
    ["segments", { under: "/", except: times(n, "b") }, `${"/a".repeat(m)}/é`, 8],
    ["a URL", anyOf({ url: "a://b" }), `a://c/${long}`, 1],
    ["recipients", anyOf({ email: "*@a" }), `${"a@a,".repeat(m)}b`, 64],
    ["quotes", anyOf({ command: "b" }), "''".repeat(m), 32],
    ["words under {}", { command: times(n, "a ..."), operands: {} }, [...times(m, "a"), "="], 8],
    ["a search for =", { command: times(n, "a ..."), operands: {} }, ["a", `${long}=`], 1],
    ["items under {}", anyOf({ each: {}, is: 1 }), times(m, 0), 8],
    ["names, though the first fails", anyOf({ members: {} }), named(m), 48],
    ["keys", anyOf({ keys: 1 }), named(m), 48],
    ["missing members", anyOf({ members: named(m) }), {}, 32],
    ["a loose name", anyOf({ members: { "*": 1 } }), { [long]: 0 }, 4],
    ["misses", { each: { any_of: [...times(n, 1), {}] } }, times(m, 0), 32],
    ["a huge number", { each: { any_of: [...times(n, 1), {}] } }, times(m, 1e308), 256],
    [
      "a huge number in a range",
      { each: { any_of: [...times(n, { max: 1 }), {}] } },
      times(m, 1e308),
      256,
    ],
  ])("%s", (_, rule, value, each) => {
    expect(stepsFor(rule, value)).toBeGreaterThanOrEqual(n * m * each);
  });
});

test("a pattern that has to try again pays for each try", () => {
  expect(stepsFor({ like: "**a*b*c" }, `${"a".repeat(1000)}/bc`)).toBeGreaterThan(500_000);
});

test("a path has 32,768 characters below a folder with except", () => {
  const holds = ruleTest({ under: "/w", except: "b" });
  expect(holds(`/w${"/a".repeat(16_384)}`)).toBe(true);
  expect(() => holds(`/w${"/a".repeat(16_384)}/`)).toThrow(LimitError);
});

describe("at each limit", () => {
  test.each([
    ["English", "The quick brown fox, 100% sure.\n"],
    ["Russian", "Съешь же ещё этих мягких булок. "],
    ["Chinese", "这是一段很普通的文字，"],
    ["emoji", "ok 👍🏽 ❤️ "],
  ])("4 MB of %s passes", (_, piece) => {
    const text = piece.repeat(4_000_000 / Buffer.byteLength(piece));
    const not_like = ["*password*", "*BEGIN * KEY*", "*token=*"];
    expect(ruleTest({ max_length: 4_000_000, like: "**", not_like })(text)).toBe(true);
  });

  test.each([
    "/work/packages/builder/.github/components/forms/input",
    "/work/документы/отчёты за год/квартал/проект/черновики/файл",
    "/work/packages/app/my%20src/components/forms/input",
    "C:\\Work\\Packages\\Builder\\Src\\Components\\Forms\\Input",
  ])("10,000 paths like %s pass a dozen exceptions", (path) => {
    const except =
      ".env .env.* !.env.example .git .ssh *.pem *.key id_rsa* node_modules /build **/secrets/** .aws".split(
        " ",
      );
    const paths = times(10_000).map((_, index) => `${path}-${index}.txt`);
    expect(ruleTest({ each: { under: ["/work", "C:\\Work"], except } })(paths)).toBe(true);
  });

  test("the tokens of a chain share one budget", () => {
    const grants = [delegable([], { arguments: { a: { not_like: times(40, "*b*") } } })];
    const request = call({ a: "a".repeat(1_000_000) }, { agent_id: agent.hex });
    const root = mintOwn(grants);
    const codes = [root, mintHeld(root, grants, { subject: agent.hex })].map(
      (token) => evaluate(inputFor(token, { request })).code,
    );
    expect(codes).toEqual([undefined, "limit_exceeded"]);
  });
});

describe("a holder's domain_glob", () => {
  const long = "a".repeat(10_000);
  const urls = Object.keys(named(10_000)).map((name) => [`https://${name}.com`, 1]);

  test.each([
    ["a search in a long host", `*${long}b*`, { url: `https://${long}${long}.com` }],
    ["each of many hosts", `*${long}`, Object.fromEntries(urls)],
  ])("pays for %s, and one of Chio's does not", (_, glob, args) => {
    const grants = [grant([constraint("domain_glob", glob)])];
    const held = mintHeld(mintOwn([delegable()]), grants, { subject: agent.hex });
    const request = call(args, { agent_id: agent.hex });
    const codes = [held, mintGrants(...grants)].map(
      (token) => evaluate(inputFor(token, { request })).code,
    );
    expect(codes).toEqual(["limit_exceeded", "out_of_scope"]);
  });
});
