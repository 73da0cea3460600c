import { expect, test } from "vitest";
import { call, constraint, grant } from "../../e2e/support/tokens.ts";
import { matchScope } from "./match.ts";
import { outOfScope } from "./out-of-scope.ts";

const mapped = (map, fields) => grant([], { arguments: map, ...fields });
const reasonFor = (args, ...grants) =>
  outOfScope(call(args), matchScope({ grants }, call(args))).reason;

/** The order of the grants makes no difference. */
function expectNearest(args, nearest, other) {
  const alone = reasonFor(args, nearest);
  expect(alone).not.toBe(reasonFor(args, other));
  expect([reasonFor(args, nearest, other), reasonFor(args, other, nearest)]).toEqual([
    alone,
    alone,
  ]);
}

test("the nearest grant has the fewest arguments at fault", () => {
  expectNearest(
    { repo: "api", n: 9 },
    mapped({ repo: "api", n: 1 }),
    mapped({ repo: { max: 1 }, n: { max: 2 } }),
  );
  expectNearest({ a: 1 }, mapped({ a: 2 }), mapped({ a: 1, b: 1, c: 1 }));
});

test("of those, it is the one that the call got furthest into", () => {
  expectNearest(
    { path: "/w/.env" },
    mapped({ path: { under: "/w", except: ".env" } }),
    mapped({ path: { under: "/x" } }),
  );
  expectNearest({ a: [1] }, mapped({ a: { each: 2 } }), mapped({ a: 3 }));
});

test("of two that tie on other arguments, it is the first", () => {
  const args = { o: { a: 0, b: 0 } };
  const [first, second] = [
    { a: 1, b: 0 },
    { a: 0, b: 2 },
  ].map((members) => mapped({ o: { members } }));
  expect(reasonFor(args, first, second)).toBe(reasonFor(args, first));
});

test("grants that tie on one argument are all offered, and those that ask come last", () => {
  const grants = [
    mapped({ a: 3 }, { ask: true }),
    mapped({ a: 1 }),
    mapped({ a: 1 }),
    mapped({ a: 2 }),
  ];
  expect(reasonFor({ a: 0 }, ...grants)).toMatch(
    /: a must be 1, or 2, or with a person's approval be 3$/,
  );
  expect(reasonFor({ a: 0 }, grants[0], mapped({ a: 4 }, { ask: true }))).toMatch(
    /: a must be 3, or 4$/,
  );
});

test("a grant whose map holds is nearer than any, unless it has no calls left", () => {
  expectNearest({ a: "long" }, grant([constraint("max_length", 1)]), mapped({ a: 1 }));
  expectNearest({ a: 0 }, mapped({ a: 1 }), mapped({ a: 0 }, { max_invocations: 0 }));
});

test("a reason repeats no value, and no name that may be a secret", () => {
  const secret = "hunter2";
  const texts = [
    { like: "a" },
    { not_like: "*" },
    { under: "/w" },
    { url: "https://a.test" },
    { host: "a.test" },
    { email: "*@a.test" },
    { command: "ls ...", operands: 1 },
    { max: 1 },
    { max_length: 1 },
    "a",
  ];
  for (const rule of texts)
    for (const value of [secret, `ls ${secret}`, `/${secret}`, `https://${secret}.test`]) {
      const reason = reasonFor({ where: value }, mapped({ where: rule }));
      expect(reason).toContain("where");
      expect(reason).not.toContain(secret);
    }
  for (const name of [`key=${secret}`, `a?${secret}`, secret.repeat(100)])
    expect(reasonFor({ [name]: 1 }, mapped({}))).not.toContain(secret);
  expect(reasonFor({ a: { [secret]: 1 } }, mapped({ a: { keys: "b" } }))).not.toContain(secret);
});

test("a reason is short and on one line, whatever the names and the patterns", () => {
  const like = Array.from({ length: 500 }, (_, index) => `a\n${index}`);
  const reason = reasonFor({ ["b\r".repeat(200)]: "c" }, mapped({ "*": { like } }));
  expect(reason).toMatch(/^.{100,1000}$/);
});
