import { createKernel, delegate, generateKey, issue } from "capgate";
import { parsePolicy } from "capgate/policy";
import { expect, test } from "vitest";
import { WHOLE } from "../policy/policies.ts";
import { call, grant, NOW, OWN_SCHEMA } from "../support/tokens.ts";
import { linesWithTypeErrors } from "../support/type-errors.ts";

const [issuer, agent, helper] = [await generateKey(), await generateKey(), await generateKey()];
const clock = () => NOW;
const kernel = createKernel({ trustedIssuers: [issuer.publicKey], clock });
const issuing = (terms) => issue({ key: issuer, subject: agent.publicKey, clock, ...terms });
const delegating = (parent, terms) =>
  delegate({ parent, key: agent, subject: helper.publicKey, clock, ...terms });
const policyOf = (entry, more) => ({ servers: { s: [{ tools: "t", ...entry }] }, ...more });
const upTo = (max, more) => policyOf({ arguments: { n: { max } } }, more);
const covers = async (token, args) => (await kernel.check(token, call(args))).verdict !== "deny";

test("a policy is signed as one grant for each entry, without its tests and definitions", async () => {
  const { schema, scope, expires_at } = JSON.parse(await issuing({ policy: parsePolicy(WHOLE) }));
  expect([schema, expires_at]).toEqual([OWN_SCHEMA, NOW + 8 * 3600]);
  const operations = ["invoke"];
  expect({ ...scope, grants: scope.grants.slice(4) }).toEqual({
    grants: [
      { server_id: "notes", tool_name: "*", operations, ask: true },
      { server_id: "notes", tool_name: "search", operations, arguments: { query: {} } },
      { server_id: "notes", tool_name: "delete_all", operations: [] },
    ],
    resource_grants: [{ uri_pattern: "file:///workspace/*", operations: ["read", "subscribe"] }],
    prompt_grants: ["review", "summarize_*"].map((prompt_name) => ({
      prompt_name,
      operations: ["get"],
    })),
  });
});

test("an entry with no arguments takes none, and one with any takes all", async () => {
  const [none, any] = [
    await issuing({ policy: policyOf({}) }),
    await issuing({ policy: policyOf({ arguments: "any" }) }),
  ];
  expect([
    await covers(none, {}),
    await covers(none, { a: 1 }),
    await covers(any, { a: 1 }),
  ]).toEqual([true, false, true]);
});

test("a 64-bit integer and the name __proto__ are signed as they are written", async () => {
  const policy = parsePolicy(
    "servers: { s: [{ tools: t, arguments: { __proto__: 9007199254740993 } }] }",
  );
  const token = await issuing({ policy });
  const giving = (value) => covers(token, { ["__proto__"]: value });
  expect([
    await giving(9007199254740993n),
    await giving(9007199254740992n),
    await covers(token, {}),
  ]).toEqual([true, false, false]);
});

test("a host that is not ASCII passes in both spellings, and the caller's policy is left as it was", async () => {
  const rule = { url: "https://*.münchen.example/a" };
  const token = await issuing({ policy: policyOf({ arguments: { url: rule } }) });
  const giving = (host) => covers(token, { url: `https://www.${host}.example/a` });
  expect(await Promise.all(["münchen", "xn--mnchen-3ya", "munchen"].map(giving))).toEqual([
    true,
    true,
    false,
  ]);
  expect(rule.url).toBe("https://*.münchen.example/a");
});

test.each([
  [{}, undefined, "chio.capability.v1"],
  [{}, OWN_SCHEMA, OWN_SCHEMA],
  [{ arguments: {} }, undefined, OWN_SCHEMA],
  [{ ask: true }, undefined, OWN_SCHEMA],
  [{ tool_name: ["t", "u"] }, undefined, OWN_SCHEMA],
])("a scope with %j and the schema %s is signed as %s", async (members, schema, signed) => {
  const token = await issuing({ scope: { grants: [grant([], members)] }, schema });
  expect([JSON.parse(token).schema, await covers(token, {})]).toEqual([signed, true]);
});

const circle = { members: {} };
circle.members.a = circle;

test.each([
  [{}, "give policy or scope"],
  [{ policy: upTo(1), scope: {} }, "not both"],
  [{ policy: WHOLE }, "parsePolicy"],
  [{ policy: upTo(1), schema: "chio.capability.v1" }, "a policy needs the schema"],
  [
    { scope: { grants: [grant([], { ask: true })] }, schema: "chio.capability.v1" },
    'unknown field "ask"',
  ],
  [{ policy: upTo(1), id: "a/b" }, "has no /"],
  [
    { policy: policyOf({ arguments: { a: { undr: "/" } } }) },
    "write under at /servers/s/0/arguments/a/undr",
  ],
  [{ policy: policyOf({ arguments: { a: circle } }) }, "nested more than"],
  [{ policy: policyOf({ arguments: { a: 2 ** 60 } }) }, "lost digits"],
  [{ policy: policyOf({ arguments: { a: undefined } }) }, "at /servers/s/0/arguments/a"],
])("issue refuses the terms %#", (terms, cause) => expect(issuing(terms)).rejects.toThrow(cause));

test("each of seven hops narrows, none widens, and an eighth is refused", async () => {
  const again = (parent, max) =>
    delegating(parent, { subject: agent.publicKey, policy: upTo(max, { delegable: true }) });
  let token = await issuing({ policy: upTo(100, { delegable: true }) });
  let least = 100;
  for (const max of [90, 500, 70, 60, 999, 40, 80]) {
    token = await again(token, max);
    least = Math.min(least, max);
    expect([await covers(token, { n: least }), await covers(token, { n: least + 1 })]).toEqual([
      true,
      false,
    ]);
  }
  await expect(again(token, 1)).rejects.toThrow("already has 8 tokens");
});

test("a child keeps its parent's ask, and stays within its dates and its id", async () => {
  const parent = await issuing({
    policy: policyOf({ ask: true }, { delegable: true }),
    id: "root",
    ttl: 60,
  });
  const child = await delegating(parent, { policy: policyOf({}, { ttl: "8h" }), id: "a" });
  expect(JSON.parse(child)).toMatchObject({
    id: "root/a",
    issuer: agent.publicKey,
    expires_at: NOW + 60,
  });
  expect((await kernel.check(child, call())).unenforced).toContain("approval");
});

test.each([
  [{ key: helper }, "not the key of the parent's subject"],
  [{ issuerKey: issuer }, "leave out issuerKey"],
  [{ share: 1 }, "leave out share"],
  [{ id: "other/a" }, "a child's own part"],
  [{ policy: policyOf({ tools: "u" }) }, 'the parent does not grant "s/u"'],
  [{ policy: policyOf({ arguments: { n: 101 } }) }, "allows none of the arguments"],
  [{ policy: policyOf({ deny: true }) }, "it only denies"],
  [{ policy: { resources: "file:///*" } }, "may not delegate the resource"],
  [{ clock: () => NOW + 3600 }, "expired"],
])("delegate refuses the terms %#", async (terms, cause) => {
  const parent = await issuing({ policy: upTo(100, { delegable: true }) });
  await expect(delegating(parent, { policy: upTo(1), ...terms })).rejects.toThrow(cause);
});

test("a token that is not delegable has no child, and a grandchild has no tool that the root lacks", async () => {
  await expect(delegating(await issuing({ policy: upTo(1) }), { policy: upTo(1) })).rejects.toThrow(
    "delegable: true",
  );
  const root = await issuing({ policy: upTo(1, { delegable: true }), id: "root" });
  const child = await delegating(root, {
    policy: policyOf({ tools: "*", arguments: "any" }, { delegable: true }),
  });
  await expect(
    delegating(child, { key: helper, policy: policyOf({ tools: "u" }) }),
  ).rejects.toThrow('the ancestor "root" does not grant');
});

const GITHUB_TOOLS =
  `get_issue list_issues create_issue update_issue add_issue_comment get_issue_comments
  get_pull_request list_pull_requests create_pull_request update_pull_request merge_pull_request
  get_pull_request_files get_pull_request_status get_pull_request_comments get_pull_request_reviews
  get_pull_request_diff update_pull_request_branch create_pull_request_review get_file_contents
  create_or_update_file delete_file push_files create_branch list_branches list_commits get_commit
  list_tags get_tag list_workflow_runs list_code_scanning_alerts`.split(/\s+/);

const REPOSITORIES = ["website", "api-server", "mobile-app", "infrastructure", "documentation"];

test.each([
  ["one entry", [GITHUB_TOOLS], [REPOSITORIES]],
  ["an entry for each repository", [GITHUB_TOOLS], REPOSITORIES],
  ["an entry for each tool", GITHUB_TOOLS, [REPOSITORIES]],
  ["an entry for each of both", GITHUB_TOOLS, REPOSITORIES],
])("30 tools on 5 repositories, as %s, make a header under 4 KB", async (_, toolLists, repos) => {
  const github = toolLists.flatMap((tools) =>
    repos.map((repo) => ({ tools, arguments: { owner: "acme", repo, "*": {} } })),
  );
  const token = await issuing({ policy: { servers: { github } } });
  expect(new Set(GITHUB_TOOLS).size).toBe(30);
  expect(`Authorization: Bearer ${Buffer.from(token).toString("base64url")}`.length).toBeLessThan(
    4096,
  );
  const codeOf = async (name) =>
    (
      await kernel.check(token, {
        server_id: "github",
        tool_name: "get_tag",
        arguments: { owner: "acme", repo: name },
      })
    ).code;
  expect([await codeOf("website"), await codeOf("payroll")]).toEqual([
    "capability_only",
    "out_of_scope",
  ]);
});

test("TypeScript takes a policy that has no annotation, and refuses a wrong one", () => {
  const source = `import type { Policy } from "capgate";
const written = {
  servers: { fs: [
    { tools: "a", arguments: { path: { under: "/w", optional: true } } },
    { tools: ["b", "c"], arguments: { content: {}, n: [1, 2] }, ask: true },
    { tools: "*", arguments: "any" },
  ] },
  tests: [{ server: "fs", tool: "a", expect: "pass" }],
};
export const good: Policy = written;
export const bad: Policy = { servers: { fs: [{ tools: "a", arguments: { n: { max: "5" } } }] } };`;
  expect(linesWithTypeErrors("e2e/issuing/policy-types.ts", source)).toEqual([11]);
});
