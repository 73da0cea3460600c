import { createKernel, replay } from "capgate";
import { parseJson } from "capgate/core";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CORPUS } from "../support/corpus.ts";
import { forAll } from "../support/random.ts";
import {
  agent,
  call,
  constraint,
  grant,
  issuer,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  NOW,
  stranger,
} from "../support/tokens.ts";

const options = { trustedIssuers: [issuer.hex], clock: () => NOW };
const kernel = createKernel(options);
const workspace = constraint("path_prefix", "/workspace");
const api = constraint("domain_exact", "api.example.com");
const under = (rule, args) => kernel.explain(mintGrants(grant([rule])), call(args));

test("a diagnostic says which step, grant, constraint and argument failed", async () => {
  const token = mintGrants(
    grant([], { tool_name: "other" }),
    grant([], { operations: ["read"] }),
    grant([constraint("max_length", 99), workspace]),
  );
  const request = call({ edits: [{ "a/b": { path: "/etc/passwd" } }] }, { request_id: "r" });
  const steps =
    'Set the argument "edits[0].a/b.path" to a path under "/workspace". Keep every string within 99 bytes.';
  expect(await kernel.explain(token, request)).toStrictEqual({
    schema: "capgate.diagnostic.v1",
    verdict: await kernel.check(token, request),
    call: { server_id: "s", tool_name: "t", request_id: "r" },
    checks: [
      { step: "verify", status: "passed" },
      { step: "subject", status: "passed" },
      { step: "scope", status: "failed" },
      { step: "guards", status: "not_reached" },
      { step: "admission", status: "not_reached" },
    ],
    now: NOW,
    token: {
      id: "token",
      issuer: issuer.hex,
      subject: agent.hex,
      issued_at: token.issued_at,
      expires_at: token.expires_at,
      parent_id: null,
    },
    grants: [
      {
        index: 1,
        server_id: "s",
        tool_name: "t",
        status: "failed",
        rule: "no_invoke",
        detail: "the grant lacks the invoke operation",
      },
      {
        index: 2,
        server_id: "s",
        tool_name: "t",
        status: "failed",
        rule: "path_outside_prefix",
        stricter_than_chio: false,
        constraint: workspace,
        pointer: "/edits/0/a~1b/path",
        read: "/etc/passwd",
        detail: "/edits/0/a~1b/path is read as a path outside the prefix",
      },
    ],
    hint: `${steps} Or get a grant for this call.`,
    caller_hint: steps,
  });
});

test.each([
  [
    workspace,
    { path: "/workspace/%2e%2e/x" },
    { rule: "parent_segment", stricter_than_chio: true, read: "/workspace/%2e%2e/x" },
  ],
  [
    workspace,
    { paths: ["/workspace/a", "/zzz", "/workspace/z"] },
    { pointer: "/paths/1", read: "/zzz" },
  ],
  [workspace, {}, { rule: "no_path" }],
  [
    api,
    { link: "https://Evil.test/?key=1" },
    { rule: "host_not_allowed", pointer: "/link", read: "evil.test" },
  ],
  [
    api,
    { host: "api.example.com", url: "http://[::1]/" },
    { rule: "host_unreadable", pointer: "/url" },
  ],
  [constraint("domain_glob", "*.com"), { host: "a.com" }, { rule: "glob_too_wide" }],
  [
    constraint("custom", ["mode", "read"]),
    { mode: "read", x: { mode: "write" } },
    { rule: "member_differs", pointer: "/x/mode" },
  ],
  [
    constraint("audience_allowlist", ["alice"]),
    { to: "alice", bcc: ["eve"] },
    { rule: "name_not_allowed", pointer: "/bcc/0" },
  ],
  [constraint("max_length", 2), { a: "ab", b: "abc" }, { rule: "string_too_long", pointer: "/b" }],
  [
    constraint("regex_match", "x"),
    {},
    { rule: "undecidable", constraint: { type: "regex_match" } },
  ],
])("names the rule and the place (%#)", async (rule, args, finding) =>
  expect((await under(rule, args)).grants).toMatchObject([finding]),
);

const reader = mintGrants(
  grant([], { tool_name: "write_file" }),
  grant([], { tool_name: "read_file" }),
  grant([], { tool_name: "list_*" }),
);

test.each([
  [reader, call({}, { tool_name: "readFile" }), 'Did you mean "s/read_file"?'],
  [reader, call({}, { server_id: "files", tool_name: "read_file" }), 'Did you mean "s/read_file"?'],
  [reader, call({}, { tool_name: "list_users" }), '"s/list_*" is not a pattern'],
  [
    reader,
    call({}, { tool_name: "delete" }),
    'Get a token with the grant {"server_id":"s","tool_name":"delete","operations":["invoke"]}',
  ],
  [mint({ expires_at: NOW - 300 }), call(), "It expired 5 min ago"],
  [mint({ issued_at: NOW + 7 }), call(), "It starts in 7 s"],
  [mint({}, stranger), call(), stranger.hex],
  [mint(), call({}, { agent_id: stranger.hex }), "Get one for the caller"],
  [mint(), call({}, { agent_id: agent.hex.toUpperCase() }), "in lower case"],
  [mintChild(mintParent()), call({}, { parent: "{" }), "Send the parent whole"],
  [
    mintGrants(
      grant([constraint("path_prefix", "/x")]),
      grant([workspace, constraint("max_length", 6)]),
    ),
    call({ path: "/workspace" }),
    'Cut the argument "path" to 6 bytes',
  ],
  [mintChild(mintParent()), call(), 'Present the valid token "parent"'],
])("hints at the smallest change (%#)", async (token, request, hint) =>
  expect((await kernel.explain(token, request)).hint).toContain(hint),
);

test.each([
  [workspace, { path: "/workspace/a", content: "x = a/b", source: "web" }, ["content", "source"]],
  [api, { url: "https://api.example.com/", file: "report.txt" }, ["file"]],
])("the opaqueArguments that a hint offers make the call pass (%#)", async (rule, args, names) => {
  const opaqueArguments = JSON.parse(/\{.*\}/.exec((await under(rule, args)).hint)[0]);
  expect(opaqueArguments).toEqual({ "s/t": names });
  expect(
    (
      await createKernel({ ...options, opaqueArguments }).check(
        mintGrants(grant([rule])),
        call(args),
      )
    ).code,
  ).toBe("capability_only");
});

test("a hint never offers to hide a real path or URL", async () => {
  for (const other of [
    { dest: "secrets.txt" },
    { destination: "/etc/my file" },
    { target: "/etc/passwd" },
    { target: "x/../../etc" },
  ]) {
    expect((await under(workspace, { path: "/workspace/a", ...other })).hint).not.toContain(
      "opaque",
    );
  }
  expect(
    (await under(api, { url: "https://api.example.com/", proxy: "evil.test:8080" })).hint,
  ).not.toContain("opaque");
  expect(
    (await under(api, { url: "https://api.example.com/", next: "https://evil.test/" })).hint,
  ).not.toContain("opaque");
});

test.each([
  [workspace, { path: "/workspace/a", password: "SECRET/key" }],
  [workspace, { path: "/workspace/a", content: "/* SECRET */" }],
  [workspace, { path: "/etc", other: "SECRET" }],
  [workspace, { path: "/workspace/a", password: "/K7MDENG/SECRET" }],
  [workspace, { path: "https://user:SECRET@host.test/x?key=SECRET" }],
  [api, { url: "https://api.example.com/", jwt: "SECRET.SECRET.SECRET" }],
  [api, { url: "https://user:SECRET@evil.test/?key=SECRET" }],
  [constraint("audience_allowlist", []), { to: "SECRET" }],
  [constraint("custom", ["k", "v"]), { k: "SECRET" }],
])("a value that is only taken for a path or a host is not shown (%#)", async (rule, args) => {
  const diagnostic = await under(rule, args);
  expect(diagnostic.verdict.code).toBe("out_of_scope");
  expect(JSON.stringify(diagnostic)).not.toMatch(/secret/i);
});

describe.each(CORPUS)("$name", (group) => {
  const own = createKernel({ ...group.options, clock: () => NOW });

  test("every diagnostic has check's verdict, no signature, and replays from its JSON", async () => {
    for (const { name, token, call: request } of group.cases) {
      const { inputs, ...redacted } = await own.explain(token, request, { includeInputs: true });
      expect(redacted, name).toStrictEqual(await own.explain(token, request));
      expect(redacted.verdict, name).toEqual(await own.check(token, request));
      expect(JSON.stringify(redacted), name).not.toMatch(/"[\da-f]{128}"|p\d+:30/);
      expect(
        redacted.checks.filter(({ status }) => status === "failed"),
        name,
      ).toHaveLength(redacted.hint === null ? 0 : 1);
      expect(await replay(JSON.stringify({ ...redacted, inputs })), name).toEqual({
        identical: true,
        differences: [],
        diagnostic: redacted,
      });
    }
  });

  test("explain and check agree on any token with any call", () => {
    const some = fc.constantFrom(...group.cases.filter(({ token }) => token.length < 10_000));
    return forAll(
      some,
      some,
      fc.option(fc.anything({ withDate: true })),
      async ({ token }, other, args) => {
        const request = args === null ? other.call : { ...other.call, arguments: args };
        expect((await own.explain(token, request, { includeInputs: true })).verdict).toEqual(
          await own.check(token, request),
        );
      },
      200,
    );
  });
});

test("a replay keeps 1.0 apart from 1, and says what differs", async () => {
  const token = mintGrants(grant([constraint("max_args_size", 7)]));
  const diagnostic = await kernel.explain(token, call(parseJson('{"a":1.0}')), {
    includeInputs: true,
  });
  expect(await replay(diagnostic)).toMatchObject({
    identical: true,
    diagnostic: { verdict: { code: "out_of_scope" } },
  });
  const { identical, differences } = await replay({ ...diagnostic, now: token.expires_at });
  expect(identical).toBe(false);
  expect(differences).toContainEqual({
    member: "code",
    recorded: "out_of_scope",
    replayed: "expired",
  });
  await expect(replay(await kernel.explain(token, call()))).rejects.toThrow("has no inputs");
  await expect(replay(token)).rejects.toThrow("not a diagnostic");
});

test("arguments with no JSON form never replay as a pass", async () => {
  const diagnostic = await kernel.explain(mint(), call({ at: new Date(0) }), {
    includeInputs: true,
  });
  expect((await replay(diagnostic)).diagnostic.verdict.code).toBe("malformed_call");
});

test("a diagnostic grows with the grants, and not with grants times arguments", async () => {
  const args = Array.from({ length: 120 }).reduce((inner) => ({ ["a/".repeat(64)]: inner }), {
    path: `/${"a".repeat(100_000)}`,
  });
  const diagnostic = await kernel.explain(
    mintGrants(...new Array(1000).fill(grant([workspace]))),
    call(args),
  );
  expect(diagnostic.grants).toHaveLength(1000);
  expect(JSON.stringify(diagnostic).length).toBeLessThan(2_000_000);
});

test("a low limit on arguments does not keep a parent out of the inputs", async () => {
  const parent = mintParent({ id: "p".repeat(5000) });
  const small = createKernel({ ...options, limits: { argumentBytes: 16 } });
  const diagnostic = await small.explain(mintChild(parent), call({}, { parent }), {
    includeInputs: true,
  });
  expect(await replay(diagnostic)).toMatchObject({ identical: true, diagnostic: { hint: null } });
});

test("a token given as the agent or the request id is not repeated whole", async () => {
  const text = JSON.stringify(mint());
  const diagnostic = await kernel.explain(text, call({}, { agent_id: text, request_id: text }));
  expect(diagnostic.verdict.code).toBe("subject_mismatch");
  expect(JSON.stringify(diagnostic)).not.toContain(mint().signature);
});
