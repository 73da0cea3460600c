import { posix, win32 } from "node:path";
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { expect, test } from "vitest";
import { forAll, textOf } from "../../e2e/support/random.ts";
import { call, constraint, grant } from "../../e2e/support/tokens.ts";
import { parseJson } from "../json/parse.ts";
import { InputError, LimitError } from "../json/value.ts";
import { DEFAULT_LIMITS } from "../limits.ts";
import { ChioScope } from "../token/format.ts";
import { matchScope, ScopeMatcher } from "./match.ts";

const passes = (rule, args) =>
  matchScope({ grants: [grant([rule])] }, call(args)).matches.length === 1;
const walk = (args, options) => matchScope({ grants: [grant()] }, call(args), options).matches;

test("ranks by server, then tool, then constraints, then position", () => {
  const loose = [constraint("max_length", 9)];
  const grants = [
    grant(loose, { server_id: "*", tool_name: "*" }),
    grant([], { server_id: "*" }),
    grant([], { tool_name: "*" }),
    grant(),
    grant(loose),
    grant(),
  ];
  expect(matchScope({ grants }, call()).matches).toEqual([4, 3, 5, 2, 1, 0]);
});

test("among wildcards too, the closer grant is first and ties keep their order", () => {
  const any = grant([], { server_id: "*", tool_name: "*" });
  const named = grant([], { server_id: "*" });
  expect(matchScope({ grants: [named, any, any, named] }, call()).matches).toEqual([0, 3, 1, 2]);
});

test("a wildcard matches only names", () => {
  const scope = { grants: [grant([], { server_id: "*", tool_name: "*" })] };
  for (const names of [{ server_id: ["s"] }, { tool_name: undefined }, { tool_name: "\ud800" }])
    expect(() => matchScope(scope, call({}, names))).toThrow("must be strings");
});

test("a grant with no calls left is dropped by an added rule", () => {
  expect(matchScope({ grants: [grant([], { max_invocations: 0 })] }, call())).toMatchObject({
    matches: [],
    rejections: [{ isAddedRule: true, miss: { cause: "zero_invocations" } }],
  });
});

test("an authority can match by the decidable constraints alone", () => {
  const matcher = new ScopeMatcher(
    ChioScope({ grants: [grant([constraint("regex_match", "x"), constraint("max_length", 1)])] }),
  );
  expect(matcher.match(call("a"))).toMatchObject({ matches: [], refusal: "regex_match" });
  expect(matcher.matchDecidable(call("a")).matches).toEqual([0]);
  expect(matcher.matchDecidable(call("ab")).matches).toEqual([]);
});

function expectSize(args, bytes) {
  expect(
    [bytes, bytes - 1].map((limit) => passes(constraint("max_args_size", limit), args)),
  ).toEqual([true, false]);
}

test.each([
  ["1.0", "1.0"],
  ["1e2", "100.0"],
  ["-0", "-0.0"],
  ["1e-5", "0.00001"],
  ["0.000001", "1e-6"],
  ["0.0", "0.0"],
  ["[]", "[]"],
  ["[1,2,3]", "[1,2,3]"],
  ["1e16", "1e+16"],
  ['"\\n "', '"\\n "'],
  ["1e15", "1000000000000000.0"],
  ["1.5e16", "1.5e+16"],
  ["-2.5", "-2.5"],
  ["18446744073709551615", "18446744073709551615"],
  ["18446744073709551616", "1.8446744073709552e+19"],
])("%s is as long as %s", (text, compact) => expectSize(parseJson(text), compact.length));

test.each([
  [2 ** 60, "1152921504606847000"],
  [2 ** 64, "1.8446744073709552e+19"],
  [-(2 ** 63), "-9.223372036854776e+18"],
])("the number %d is as long as %s", (number, compact) => expectSize(number, compact.length));

test("without doubles, the size is that of JSON.stringify", () => {
  const wholeNumbers = (value) =>
    JSON.parse(JSON.stringify(value, (_, each) => (typeof each === "number" ? each | 0 : each)));
  return forAll(fc.jsonValue({ stringUnit: "binary" }).map(wholeNumbers), (args) =>
    expectSize(args, Buffer.byteLength(JSON.stringify(args))),
  );
});

test("every control character is measured as it is escaped", () => {
  for (let code = 0; code < 0x81; code++)
    expectSize(
      String.fromCharCode(code),
      Buffer.byteLength(JSON.stringify(String.fromCharCode(code))),
    );
});

test("arguments must be plain data", () => {
  const getter = Object.defineProperty({}, "path", { get: () => "/a", enumerable: true });
  const inherited = Object.create(Object.assign(Object.create(null), { path: "/etc" }));
  for (const bad of [
    Object.assign(["/a"], { toJSON: () => "/etc" }),
    getter,
    inherited,
    new Date(0),
    new Map(),
    new Uint8Array(1),
    new Array(1),
    [undefined],
    Number.NaN,
    () => 1,
    "\ud800",
    { "\ud800": 1 },
  ]) {
    expect(() => walk({ a: [bad] })).toThrow(InputError);
  }
  expect(() => walk({ "a/b": [0, Symbol.iterator] })).toThrow(
    "arguments: a value of type symbol is not JSON at /a~1b/1",
  );
  expect(
    walk({ unset: undefined, bare: Object.create(null), foreign: runInNewContext("({ a: [] })") }),
  ).toEqual([0]);
});

test("arguments work at each limit, and not past it", () => {
  const nested = (levels) =>
    Array.from({ length: levels }).reduce(
      (inner, _, level) => (level % 2 ? [inner] : { a: inner }),
      0,
    );
  expect(walk(nested(127))).toEqual([0]);
  expect(walk("a".repeat(DEFAULT_LIMITS.argumentBytes - 2))).toEqual([0]);
  const cycle = { to: [] };
  cycle.to.push(cycle.to);
  const vast = Array.from({ length: 100 }).reduce((inner) => [inner, inner], 0);
  for (const args of [
    nested(128),
    [nested(127)],
    "a".repeat(DEFAULT_LIMITS.argumentBytes - 1),
    cycle,
    vast,
  ]) {
    expect(() => walk(args)).toThrow(LimitError);
  }
});

test("arrays and objects both count towards a lower nesting limit", () => {
  const options = { limits: { ...DEFAULT_LIMITS, nesting: 2 } };
  expect(walk({ a: [0] }, options)).toEqual([0]);
  for (const args of [[[[]]], { a: { a: {} } }])
    expect(() => walk(args, options)).toThrow(LimitError);
});

test("arguments may fill a lower size limit exactly", () => {
  const options = { limits: { ...DEFAULT_LIMITS, argumentBytes: 4 } };
  expect(walk("ab", options)).toEqual([0]);
  expect(() => walk("abc", options)).toThrow("larger than 4 bytes");
});

test("keys that no rule asks about are passed over", () => {
  expect(walk({ to: 1, cc: 1, store: 1, collection_name: 1 })).toEqual([0]);
});

test("the arguments are read once, however many grants there are", () => {
  let reads = 0;
  const args = new Proxy(
    { path: "/a/b", to: "alice" },
    { ownKeys: (target) => ++reads && Reflect.ownKeys(target) },
  );
  const rules = [
    constraint("path_prefix", "/a"),
    constraint("max_length", 9),
    constraint("audience_allowlist", ["alice"]),
  ];
  expect(
    matchScope({ grants: new Array(100).fill(grant(rules)) }, call(args)).matches,
  ).toHaveLength(100);
  expect(reads).toBe(1);
});

test("an opaque argument is skipped by path and domain rules, and by no others", () => {
  const options = { opaqueArguments: { "s/t": ["content"] } };
  const args = {
    path: "/a",
    url: "https://a.test",
    content: { "/etc": "https://b.test", text: "a/b", to: "eve" },
  };
  const rules = [
    constraint("path_prefix", "/a"),
    constraint("domain_exact", "a.test"),
    constraint("audience_allowlist", ["alice"]),
  ];
  expect(
    matchScope(
      { grants: rules.map((rule) => grant([rule])) },
      call({ ...args, to: "alice" }),
      options,
    ).matches,
  ).toEqual([0, 1]);
});

test("opaque names do not change how arguments that are no object are read", () => {
  const scope = { grants: [grant([constraint("max_length", 1)])] };
  expect(matchScope(scope, call("ab"), { opaqueArguments: { "s/t": ["a"] } }).matches).toEqual([]);
});

const PATH_PIECES = [
  "/w",
  "/w/",
  "w",
  "/",
  "\\",
  "..",
  ".",
  "%2e",
  "%2f",
  "%5c",
  "a",
  "~",
  "C:",
  " ",
  "\0",
];

test("a path that passes resolves inside the prefix, on POSIX and on Windows, decoded or not", () =>
  forAll(
    fc.constantFrom("/w", "/w/a/", ".", "w"),
    fc
      .tuple(fc.constantFrom("", "/w/", "/w/a/", "w/"), textOf(PATH_PIECES, 5))
      .map((parts) => parts.join("")),
    (prefix, path) => {
      if (!passes(constraint("path_prefix", prefix), { path })) return;
      for (const [system, cwd] of [
        [posix, "/cwd"],
        [win32, "D:\\cwd"],
      ]) {
        const base = system.resolve(cwd, prefix);
        for (const read of [path, decodeURIComponent(path)]) {
          expect(
            `${system.resolve(cwd, read)}${system.sep}`.startsWith(base + system.sep),
            read,
          ).toBe(true);
        }
      }
    },
    20_000,
  ));

test("many paths pass exactly when each of them does", () =>
  forAll(
    fc.array(textOf(["/w", "/w", "/a", "/", "-", "0"], 3), { minLength: 1, maxLength: 4 }),
    (paths) => {
      const rule = constraint("path_prefix", "/w");
      expect(passes(rule, { paths })).toBe(paths.every((path) => passes(rule, { path })));
    },
    5000,
  ));

const URL_PIECES = [
  "https:",
  "//",
  "/",
  "\\",
  "ok.test",
  "ok.test",
  "evil.test",
  "@",
  ":",
  "80",
  "?",
  "#",
  ".",
  " ",
  "\t",
  "%2e",
  "[",
  "。",
  "\u00a0",
];

test("in a string that passes a domain rule, the URL parser finds no other host", () =>
  forAll(
    fc
      .tuple(fc.constantFrom("", "https://", "https://ok.test", "ok.test"), textOf(URL_PIECES, 5))
      .map((parts) => parts.join("")),
    fc.constantFrom("url", "note"),
    (text, key) => {
      if (!passes(constraint("domain_exact", "ok.test"), { [key]: text, host: "ok.test" })) return;
      const found = URL.canParse(text, "https://ok.test/")
        ? new URL(text, "https://ok.test/").hostname
        : "";
      expect(["", "ok.test", "ok.test."]).toContain(found);
    },
    30_000,
  ));

test("many patterns that all fit many hosts are refused, not tried", () => {
  const urls = Array.from(
    { length: 5000 },
    (_, index) => `https://${"a".repeat(100)}${index}.example.com`,
  );
  const under = (count) => {
    const grants = Array.from({ length: count }, (_, index) =>
      grant([constraint("domain_glob", `${"a".repeat(index)}*.example.com`)]),
    );
    return matchScope({ grants }, call({ urls })).matches;
  };
  expect(under(16)).toHaveLength(16);
  expect(() => under(100)).toThrow(LimitError);
});

test.each([
  ["\0".repeat(10), 62],
  [-0.000012345678901234568, 24],
  [-1.2345678901234567e-100, 24],
  [-(2n ** 63n), 20],
])("the longest forms count in full against the limit: %s", (scalar, bytes) => {
  const match = (argumentBytes) => () =>
    matchScope({ grants: [grant()] }, call([scalar, scalar]), {
      limits: { ...DEFAULT_LIMITS, argumentBytes },
    });
  expect(match(2 * bytes + 3)).not.toThrow();
  expect(match(2 * bytes + 2)).toThrow("larger than");
});

test("undefined members take no room, but there is a limit to them", () => {
  const options = { limits: { ...DEFAULT_LIMITS, argumentBytes: 2 } };
  expect(walk({ a: undefined, b: undefined }, options)).toEqual([0]);
  expect(() => walk({ a: undefined, b: undefined, c: undefined }, options)).toThrow(LimitError);
});
