// What would silently mean something else is refused, and what is ordinary is not.

import { generateKey, issue } from "capgate";
import { parsePolicy } from "capgate/policy";
import { expect, test } from "vitest";
import {
  MALFORMED_POLICIES,
  MALFORMED_RULES,
  ORDINARY_RULES,
  refusalOf,
  withEntries,
  withPair,
  withRule,
} from "./policies.ts";

const { raw } = String;

test.each([
  ...ORDINARY_RULES,
  "{ not_like: ['*|*', '*;*'] }",
  "{ under: /w, except: 'app/[id].tsx' }",
  "[string, number]",
])("the rule %s is accepted", (rule) => expect(refusalOf(withRule(rule))).toBe("accepted"));

test.each([
  ...MALFORMED_RULES,
  ["{ under: /w/* }", "takes no star"],
  ["{ under: $HOME/notes }", "variables are not expanded"],
  ["{ under: '/w ' }", "white space"],
  ["{ under: https://example.com }", "url"],
  ["{ under: /w, except: /w/.env }", "starts below the folder"],
  ["{ under: /w, except: '*.{pem,key}' }", "list each name"],
  ["{ under: /w, except: '*.py[co]' }", "list each name"],
  ["{ under: /w, except: '!.env' }", "only readmits"],
  ["{ under: /w, except: '.env, .git' }", "put a list in [ ]"],
  ["{ under: /w, except: '.env .git' }", "put a list in [ ]"],
  [raw`{ under: /w, except: ".env\n.git\n" }`, "put a list in [ ]"],
  ["{ not_like: 'main, master' }", "put a list in [ ]"],
  ["{ not_like: 'main,master' }", "put a list in [ ]"],
  ["{ not_like: 'main|release/*' }", "put several patterns in [ ]"],
  ["{ not_like: '{main,master}' }", "put several patterns in [ ]"],
  ["{ not_like: 'v[0-9]*' }", "no ranges"],
  ["{ under: /w, except: '.env;.git' }", "put a list in [ ]"],
  ["{ under: /w, except: '.en[v]' }", "list each name"],
  ["{ under: /w, except: '[Bb]in' }", "list each name"],
  ["{ command: 'git status, npm test' }", "put a list in [ ]"],
  ["'<= 100'", "{ max: 100 }"],
  ["string", "{} for any value"],
  ["web, api, docs", "[a, b] for a choice"],
  ["web|api", "[a, b] for a choice"],
  ["{ members: { path: { under: /w }, except: .env } }", "indent it under its argument"],
  ["{ not_like: 'release-?' }", "its one wildcard"],
  ["{ members: { url: { host: example.com } } }", "write url"],
  [raw`{ under: /w, except: '\.env$' }`, "no regular expression"],
  ["{ under: /w, except: ' .env' }", "white space"],
  ["{ under: /home/me, except: $HOME/.ssh }", "starts below the folder"],
  ["{ not_like: '*' }", "forbids every string"],
  ["{ like: '^v.*$' }", "no regular expression"],
  [raw`{ like: 'C:\temp\new*' }`, "use under for a path"],
  ["{ command: 'git status && ls' }", "one simple command"],
  [`{ command: 'git commit -m "x"' }`, "no quoting"],
  ["{ command: git ... main }", "only at the end"],
  ["{ command: git log … }", "three dots"],
  ["{ command: ls, flags: -l }", "none of these ends in ..."],
  ["{ command: ls ..., flags: l }", "starts with -"],
  ["{ members: { 'x-*': {} } }", "list each name"],
  ["{ min: 5, max: 1 }", "min is above max"],
  ["{ under: /w, max_items: 3 }", "under each"],
  ["{ under: /w, url: 'https://*' }", "use any_of"],
  ["{ is: [1, 9], max: 5 }", "fails its other keywords"],
  ["{ members: { a: 1 }, keys: b }", "fails keys"],
])("the rule %s is refused with a fix", (rule, fix) => {
  expect(refusalOf(withRule(rule))).toMatch(/^line 5, column \d+: /);
  expect(refusalOf(withRule(rule))).toContain(fix);
});

test("a host's other spelling is never a wildcard", async () => {
  const key = await generateKey();
  const policy = parsePolicy(withRule("{ host: [＊, ＊.example.com] }"));
  const { scope } = JSON.parse(await issue({ key, subject: key.publicKey, policy }));
  expect(Object.values(scope.grants[0].arguments)).toEqual([{ host: ["＊", "＊.example.com"] }]);
});

const constrained = (...constraints) => `tools: t, arguments: any, constraints: [${constraints}]`;
const prefix = (folder) => `{ type: path_prefix, value: ${folder} }`;
const urls = (name) => Array.from({ length: 1500 }, (_, n) => `https://${name}${n}.example`);
const STARRED = "tools: '*', arguments: { owner: acme, '*': {} }";

test.each([
  ...MALFORMED_POLICIES,
  ["ttl: 1h", "line 1, column 1", "grants nothing"],
  [withRule("{}\n        ask: true"), "line 6, column 9", "level with tools"],
  [withRule("{}\n        ask: yes"), "line 6, column 9", "level with tools"],
  ["servers", "line 1, column 1", "starts with servers:"],
  [withEntries("tools: a|b, deny: true"), "line 3, column 9", "put a list of tools in [ ]"],
  [withEntries("tools: t, max_total_cost: 5"), "line 3, column 19", "units: 500"],
  [
    withPair(`{ url: [${urls("a")}] }`, `{ url: [${urls("b")}] }`),
    "line 4, column 7",
    "too many patterns",
  ],
  [withEntries("tools: [a, '*']"), "line 3, column 20", "an entry of its own"],
  [
    withEntries("tools: [a, t]", "tools: t, deny: true"),
    "line 4, column 7",
    "both denied and granted",
  ],
  ["servers:\n  fs:\n    - read_file", "line 3, column 7", '"- tools:"'],
  [
    withEntries("tools: '*', arguments: { '*': { under: /w } }", "tools: t, arguments: any"),
    "line 4, column 19",
    "would be free",
  ],
  [withEntries(STARRED, "tools: t, arguments: any"), "line 4, column 19", '"owner"'],
  [withEntries(STARRED, "tools: t, arguments: { '*': {} }"), "line 4, column 19", '"owner"'],
  [
    withEntries("tools: t", "tools: t, max_invocations: 5"),
    "line 4, column 7",
    "escape the limits",
  ],
  [withEntries(constrained("{ type: max_length, value: long }")), "line 3, column 69", "expected"],
  [withEntries(constrained("{ type: prefix, value: /a }")), "line 3, column 49", "unknown type"],
  [withEntries(constrained(prefix("/a/*"))), "line 3, column 49", "takes no star"],
  [withEntries(constrained(prefix("/a"), prefix("/b"))), "line 3, column 82", "no call can meet"],
  ["resources: [a, 'file:///*/b']", "line 1, column 16", "a star before its end"],
  [withEntries(...Array(257).fill("tools: t")), "line 259, column 7", "more than 256 entries"],
  [withRule("x".repeat(300_000)), "line 1, column 1", "larger than a token may be"],
])("mistake %# is refused with its position and a fix", (text, position, fix) => {
  expect(refusalOf(text)).toContain(`${position}: `);
  expect(refusalOf(text)).toContain(fix);
});

test.each([
  [STARRED, "tools: t, arguments: { owner: {}, '*': {} }"],
  [STARRED, "tools: t, arguments: { query: {} }"],
  [STARRED, "tools: t, deny: true"],
  ["tools: '*', deny: true", "tools: t, arguments: any"],
  ["tools: t, arguments: { a: 1 }", "tools: t, arguments: any"],
  ["tools: t", "tools: t, arguments: any, ask: true"],
  ["tools: [t, u], arguments: { a: 1, b: {} }", "tools: t, arguments: { a: [1, 2] }, ask: true"],
  ["tools: t, arguments: { a: {} }", "tools: t, arguments: { a: {}, force: true }, ask: true"],
  ["tools: t, arguments: { a: 1 }, max_invocations: 9", "tools: t, arguments: any, ask: true"],
  [
    "tools: t, arguments: { a: 1 }, max_invocations: 9",
    "tools: t, arguments: { a: 2 }, max_invocations: 1",
  ],
  [constrained(prefix("/a")), `${constrained(prefix("/b"))}, ask: true`],
])("the entries %s and %s are accepted", (...entries) =>
  expect(refusalOf(withEntries(...entries))).toBe("accepted"),
);

/** The first of each pair is the narrower. */
const NESTED = [
  ["main", "{}"],
  ["[a, b]", "[a, b, c]"],
  ["{ max: 100 }", "{ max: 5000 }"],
  ["{ max: 100 }", "{ min: 0 }"],
  ["{ max: 100, optional: true }", "{ max: 5000, optional: true }"],
  ["{ max_length: 100 }", "{ max_length: 5000 }"],
  ["{ like: 'feature/*' }", "{ like: '**' }"],
  ["{ like: 'feature/*' }", "{ not_like: [main, 'release/*'] }"],
  ["{ not_like: [main, master] }", "{ not_like: main }"],
  ["{ under: /w/docs }", "{ under: /w }"],
  ["{ under: docs }", "{ under: . }"],
  [raw`{ under: 'C:\w\docs' }`, "{ under: 'c:/w' }"],
  ["{ under: /w, except: .env }", "{ under: /w }"],
  ["{ under: /w/docs, except: .env }", "{ under: /w, except: [.env, /secrets] }"],
  [
    "{ under: /w/docs, except: ['.env*', '!.env.example'] }",
    "{ under: /w, except: ['.env*', '!.env.example'] }",
  ],
  [
    "{ under: /w, except: ['.env*', '!.env.example', src] }",
    "{ under: /w, except: ['.env*', '!.env.example'] }",
  ],
  ["{ url: https://api.example.com/v1 }", "{ url: 'https://*' }"],
  ["{ url: 'http://localhost:3000' }", "{ url: 'http://localhost:*' }"],
  ["{ host: '*.eu.example.com' }", "{ host: '*.example.com' }"],
  ["{ host: 192.0.2.0/28 }", "{ host: 192.0.2.0/24 }"],
  ["{ email: '*@example.com' }", "{ email: '*@*' }"],
  ["{ command: [git status, git log ...] }", "{ command: git ..., flags: '-**' }"],
  ["{ each: { under: /w/docs }, max_items: 3 }", "{ each: { under: /w } }"],
  ["{ members: { n: { max: 1 } } }", "{ members: { '*': {} } }"],
  ["{ keys: [a] }", "{ keys: [a, b] }"],
  ["{ under: /w }", "{ any_of: [{ under: /w }, { url: 'https://*' }] }"],
];

test.each(NESTED)("%s may run where %s asks, but not the other way round", (narrow, wide) => {
  expect(refusalOf(withPair(narrow, wide))).toBe("accepted");
  expect(refusalOf(withPair(wide, narrow))).toMatch(/^line 4, column 7: .*escape the ask/);
  expect(refusalOf(withPair(narrow, narrow))).toContain("escape the ask");
});

test.each([
  ["[dev, test]", "prod"],
  ["{ is: false, optional: true }", "true"],
  ["{ max: 100 }", "{ min: 100.01, max: 5000 }"],
  ["{ like: 'feature/*' }", "[main, master]"],
  ["{ like: 'feature/*' }", "{ like: 'release/*' }"],
  ["{ like: '**.md' }", "{ like: '**.ts' }"],
  ["{ not_like: 'release/*' }", "{ like: 'release/*' }"],
  ["{ under: /w/docs }", "{ under: /w/src }"],
  ["{ under: /w, except: /src }", "{ under: /w/src }"],
  [raw`{ under: 'C:\w' }`, raw`{ under: 'D:\w' }`],
  ["{ url: https://example.com/read }", "{ url: https://example.com/write }"],
  ["{ url: 'http://localhost:3000' }", "{ url: 'http://localhost:8080' }"],
  ["{ host: '*.example.com' }", "{ host: [example.com, '*.example.org'] }"],
  ["{ email: '*@example.com' }", "{ email: '*@example.org' }"],
  ["{ command: [git status, git log ...] }", "{ command: git push ... }"],
  ["{ command: git push ... }", "{ command: git push --force }"],
  ["{ each: [bug] }", "{ each: [security] }"],
  ["{ members: { env: dev } }", "{ members: { env: prod } }"],
  ["{ any_of: [1, 2] }", "{ min: 3 }"],
])("%s and %s have no call in common, so either may ask", (one, other) => {
  expect(refusalOf(withPair(one, other))).toBe("accepted");
  expect(refusalOf(withPair(other, one))).toBe("accepted");
});

test.each([
  ["{ max: 100 }", "{ min: 100 }"],
  ["{ under: /w, except: ['*', '!docs/', '!*.md'] }", "{ under: /w/docs }"],
  ["{ under: /w/a, except: /a/b }", "{ under: /w, except: /a/b }"],
  ["{ under: /w, except: [.env, '!.env'] }", "{ under: /w, except: [.env] }"],
  ["{ under: . }", raw`{ under: '.\docs' }`],
])("%s only partly overlaps %s, and is refused", (plain, asking) =>
  expect(refusalOf(withPair(plain, asking))).toContain("escape the ask"),
);

test.each([
  ["{ a: { max: 9 }, b: {} }", "{ a: { max: 9 } }", "no call would go by entry 2"],
  ["{ a: 1, b: [1, 3] }", "{ a: [1, 2], b: [1, 2] }", 'For "b", it may allow'],
])("a conflict of %s with %s gives its cause and both lines", (plain, asking, cause) => {
  const entries = [`tools: t, arguments: ${plain}`, `tools: t, arguments: ${asking}, ask: true`];
  expect(refusalOf(withEntries(...entries))).toMatch(/^line 4, .* \(entry 1 is on line 3\)$/);
  expect(refusalOf(withEntries(...entries))).toContain(cause);
});
