// Policies for the tests of this folder.

import { parsePolicy } from "capgate/policy";

/** The entries are in YAML's inline form. The first is on line 3, and starts in column 7. */
export const withEntries = (...entries) =>
  `servers:\n  s:\n${entries.map((entry) => `    - { ${entry} }\n`).join("")}`;

/** The rule is on line 5, and starts in column 12. */
export const withRule = (rule) =>
  `servers:\n  s:\n    - tools: t\n      arguments:\n        a: ${rule}\n`;

/** One tool, which runs for the first rule and asks for the second. */
export const withPair = (plain, asking) =>
  withEntries(
    `tools: t, arguments: { a: ${plain} }`,
    `tools: t, arguments: { a: ${asking} }, ask: true`,
  );

export function refusalOf(text) {
  try {
    parsePolicy(text);
  } catch (error) {
    return error.message;
  }
  return "accepted";
}

export const WHOLE = `# An agent that works on one site.
ttl: 8h
definitions:
  repo: &repo { under: /workspace, except: [.env, .git, '*.pem', '!public.pem'] }
servers:
  fs:
    - tools: [read_text_file, get_file_info]
      arguments:
        path: *repo # The same for every tool.
        head: {}
    - tools: write_file
      arguments: { path: *repo, content: {} }
      max_invocations: 200
    - tools: move_file
      arguments: { source: *repo, destination: *repo }
      ask: true
  github:
    - tools: [get_issue, list_issues, create_issue]
      arguments: { owner: acme, repo: [site, api], "*": {} }
  notes:
    - { tools: "*", arguments: any, ask: true }
    - { tools: search, arguments: { query: {} } }
    - { tools: delete_all, deny: true }
resources: file:///workspace/*
prompts: [review, "summarize_*"]
tests:
  - { server: fs, tool: write_file, arguments: { path: /etc/hosts, content: x }, expect: deny }
  - server: fs
    tool: write_file
    arguments:
      path: /workspace/café.md
      content: |
        “Quoted”, and
        on two lines.
    expect: pass
  - { server: notes, tool: add, expect: ask }
`;

export const ORDINARY_RULES = [
  "{}",
  "main",
  "[open, closed, 3, true]",
  "{ is: [null, '*', '', any] }",
  "{ min: -1.5, max: 10.50 }",
  "{ max: 5000, optional: true }",
  "{ max_length: 200, not_like: ['*password*', '*, *'] }",
  "{ like: ['feature/*', 'v*.*.*', '**.md', '[draft] *', 'What?'] }",
  "{ like: 'release/*', not_like: '*-old' }",
  "{ under: ., except: [.env, '.env.*', '!.env.example', /build, 'docs/**/private', node_modules/] }",
  "{ under: [~/notes, '/Users/Ana Lima/My Files', ./docs, /] }",
  "{ under: /app, except: ['app/[id]', 'My Secrets', /app.log, 'Smith,John'] }",
  String.raw`{ under: ['C:\work', 'D:/data', '\\server\share', '.\docs'] }`,
  "{ url: [https://api.example.com/v1, 'https://*.example.com', 'http://localhost:*', s3://bucket/reports] }",
  "{ host: [db.example.com, '*.example.com', 192.0.2.0/24, '2001:db8::/32', münchen.example] }",
  "{ email: [ops@example.com, '*@example.com'], max_items: 5 }",
  "{ command: [git status, 'npm run test:*', git log ...], flags: [--oneline, '-n*'] }",
  "{ command: cat ..., operands: { under: ., except: .env } }",
  "{ command: [find . -name *, go test ./..., git commit -m **] }",
  "{ each: { under: /workspace }, max_items: 20 }",
  "{ each: { members: { oldText: {}, newText: { max_length: 1000 } } } }",
  "{ members: { Accept: {}, '*': { max_length: 100 } }, keys: { not_like: authorization } }",
  "{ any_of: [{ under: /workspace }, { url: 'https://*' }, none] }",
];

/** Rules that break the grammar, or are slips that a schema can see, each with words of its fix. */
export const MALFORMED_RULES = [
  ["{ undr: /w }", 'unknown keyword "undr"; write under'],
  ["{ maxLength: 3 }", "write max_length"],
  ["{ enum: [a] }", "write is"],
  ["{ colour: red }", "go under members"],
  ["{ constructor: 1 }", "unknown keyword"],
  ["null", "write {} for any value"],
  ["''", "write {} for any value"],
  ["any", "write {} for any value"],
  ["'*'", "write {} for any value"],
  ["[]", "the list is empty"],
  ["{ under: [] }", "the list is empty"],
  ["{ any_of: [] }", "the list is empty"],
  ["{ like: '' }", "the pattern is empty"],
  ["feature/*", 'write { like: "feature/*" }'],
  ["[main, 'feature/*']", 'write { like: "feature/*" }'],
  ["{ each: 'a*' }", 'write { like: "a*" }'],
  ["[{ under: /a }, { under: /b }]", "write any_of"],
  ["{ optional: false }", "leave this out"],
  ["{ optional: yes }", "write true"],
  ["{ max: '5' }", "with no quotes"],
  ["{ max_length: 1kb }", "separator or unit"],
  ["{ max_items: 0 }", "leave the argument out"],
  ["{ like: 2024 }", "write '2024', with the quotes"],
  ["{ except: .env }", "except needs under"],
  ["{ flags: -l }", "flags needs command"],
];

export const MALFORMED_POLICIES = [
  ["server: {}", "line 1, column 1", "write servers"],
  ["- servers", "line 1, column 1", "starts with servers:"],
  ["servers:\n  s: { tools: t }", "line 2, column 3", 'starts with "- tools:"'],
  ["servers:\n  s: []", "line 2, column 3", "the list is empty"],
  ["servers:\n  '*': [{ tools: t }]", "line 2, column 3", "list each"],
  [withEntries("tool: t"), "line 3, column 9", "write tools"],
  [withEntries("ask: true"), "line 3, column 7", "tools: missing"],
  [withEntries("tools: []"), "line 3, column 9", "the list is empty"],
  [withEntries("tools: 7"), "line 3, column 9", "write '7'"],
  [withEntries("tools: read_*"), "line 3, column 9", "list each tool"],
  [withEntries("tools: [a, read_*]"), "line 3, column 20", "list each tool"],
  [withEntries("tools: 'a, b'"), "line 3, column 9", "put a list of tools in [ ]"],
  [withEntries("tools: t, args: any"), "line 3, column 19", "write arguments"],
  [withEntries("tools: t, arguments: all"), "line 3, column 19", "the word any"],
  [withEntries("tools: t, ask: yes"), "line 3, column 19", "write true"],
  [withEntries("tools: t, ask: off"), "line 3, column 19", "write false"],
  [withEntries("tools: t, deny: true, arguments: any"), "line 3, column 31", "takes no arguments"],
  [withEntries("tools: t, max_invocations: '5'"), "line 3, column 19", "with no quotes"],
  [withEntries("tools: t, max_invocations: 0"), "line 3, column 19", "write deny: true"],
  [withEntries("tools: t, max_invocations: null"), "line 3, column 19", "expected integer"],
  [withEntries("tools: t, max_total_cost: { units: 5 }"), "line 3, column 19", "currency: missing"],
  [`${withEntries("tools: t")}ttl: 1h30m`, "line 4, column 1", "a duration such as"],
  [`${withEntries("tools: t")}ttl: 0`, "line 4, column 1", "a duration such as"],
  [
    `${withEntries("tools: t")}tests: [{ server: s, tool: t }]`,
    "line 4, column 9",
    "expect: missing pass, ask or deny",
  ],
  [
    `${withEntries("tools: t")}tests: [{ server: s, tool: t, expect: allow }]`,
    "line 4, column 31",
    "pass, ask or deny",
  ],
];
