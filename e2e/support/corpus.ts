// Tokens and calls with the code that each must get, grouped by the options that they need.
// Every runtime answers all of them, and the answers must be the same bytes.

import { PASS, row } from "./corpus-row.ts";
import { aggregateFamily, BOTH_FEATURES, cumulative, cumulativeFamily } from "./families.ts";
import { mixedOrderKey } from "./mixed-order.ts";
import { CLOSED, OPEN } from "./overreach.ts";
import { RULE_CASES } from "./rules-corpus.ts";
import {
  agent,
  call,
  canonical,
  chainOf,
  constraint,
  delegable,
  delegate,
  ecdsaKeyNamed,
  grant,
  hashOf,
  issuer,
  link,
  mint,
  mintChild,
  mintGrants,
  mintParent,
  NOW,
  proofOf,
  stranger,
  weakKey,
} from "./tokens.ts";

const p256 = ecdsaKeyNamed("p256", "issuer");
const p384 = ecdsaKeyNamed("p384", "issuer");
const offCurve = { hex: `p256:04${"11".repeat(64)}`, sign: p256.sign };
const trustedIssuers = [
  issuer.hex,
  p256.hex,
  p384.hex,
  offCurve.hex,
  weakKey.hex,
  mixedOrderKey(true).hex,
];

function constrained(rule, passing, failing) {
  const token = mintGrants(grant([rule]));
  const rows = (code, list) =>
    list.map((args) =>
      row(`${canonical(rule)} on ${JSON.stringify(args)}`, code, token, call(args)),
    );
  return [...rows(PASS, passing), ...rows("out_of_scope", failing)];
}

const under = (key, ...values) => values.map((value) => ({ [key]: value }));
const beside = (base, ...extras) => extras.map((extra) => ({ ...base, ...extra }));

const paths = [
  ...constrained(
    constraint("path_prefix", "/workspace"),
    [
      ...under(
        "path",
        "/workspace",
        "/workspace/",
        "/workspace/a b.txt",
        "/workspace//a",
        "/workspace/./a",
        "/workspace/.git/x",
        "/workspace/100%.csv",
        "/workspace/a..b",
        "/workspace/...a",
        "/workspace/é😀",
        "/workspace/~a",
      ),
      ...beside(
        { path: "/workspace/a" },
        { dest: "/workspace/b" },
        { content: "plain words" },
        { link: "https://example.com/a" },
        { files: { "/workspace/b": "x" } },
        { count: 3 },
      ),
      { FilePath: ["/workspace/a", ["/workspace/b"]] },
      { source: "/workspace/a", destination: "/workspace/b" },
    ],
    [
      ...under(
        "path",
        "",
        "/",
        "/etc/passwd",
        "/workspacex",
        "/Workspace/a",
        "workspace/a",
        "/workspace/..",
        "/workspace/a/../b",
        "//workspace/a",
        "/workspace\\a",
        "/workspace/a\n",
        "/workspace/a\u0085",
        "/workspace/%2E./x",
        "/workspace/..%2fx",
        "/workspace/a%5c..%5cx",
        "file:///workspace/a",
      ),
      ...beside(
        { path: "/workspace/a" },
        { type: "text/plain" },
        { SRC: "x" },
        { source: "web" },
        { deſt: "x" },
        { any: " FILE:x" },
        { any: "fi\tle:x" },
        { any: ".." },
        { any: "~" },
        { "../x": 1 },
        { "./x": 1 },
        { "~root": 1 },
        { "\\x": 1 },
        { cwd: "." },
      ),
      JSON.parse('{"path":"/workspace/a","__proto__":{"path":"/etc"}}'),
      {},
      null,
      { name: "a.txt" },
    ],
  ),
  ...constrained(
    constraint("path_prefix", "."),
    under("path", "a", "./a/b", "", "a/~"),
    under("path", "/a", "../a", "~", "c:a", "a\\b", "%2fetc"),
  ),
  ...constrained(
    constraint("path_prefix", "C:\\work"),
    under("path", "C:\\work\\a", "C:/work/a"),
    under("path", "C:\\work\\...", "D:\\work\\a", ".\\C:\\work\\a", "C:\\work\\..\\a"),
  ),
  ...constrained(
    constraint("path_prefix", "~/docs"),
    under("path", "~/docs/a"),
    under("path", "./~/docs/a", "~/other"),
  ),
  ...constrained(
    constraint("path_prefix", "\\\\server\\share"),
    under("path", "\\\\server\\share\\a"),
    under("path", "\\server\\share\\a"),
  ),
];

const hosts = [
  ...constrained(
    constraint("domain_exact", "api.example.com"),
    [
      ...under(
        "url",
        "https://api.example.com",
        "HTTPS://API.example.com:8443/a%20b#top",
        "https://api.example.com./",
        "https://api.example.com/@me",
        "https://api.example.com/a,b c",
        "https://api.example.com/?next=https://other.test",
        "api.example.com:443",
        "git@api.example.com:team/repo.git",
        "api.example.com: 500 errors, mostly",
      ),
      ...beside(
        { host: "api.example.com" },
        { endpoint: "/v1/items" },
        { code: "// a comment" },
        { accept: "application/json" },
        { to: "bob@api.example.com" },
      ),
    ],
    [
      ...under(
        "url",
        "https://other.test/",
        "https://api.example.com.other.test/",
        "https://me@api.example.com/",
        "https://api.example.com:80x/",
        " https://api.example.com/",
        "https://api.example.com\\.other.test/",
        "https://api.example.com/\n",
        "https://api.example.com/,https://other.test",
        "https://api.example.com/ //other.test",
        "see https://api.example.com/",
        "api.example.com:80,other.test:80",
        "other.test: x@api.example.com",
        "https://.api.example.com/",
        "api.example.com:\\\\other.test",
      ),
      ...beside(
        { host: "api.example.com" },
        { URL: "intranet" },
        { uri: "" },
        { endpoint: "/\\other.test" },
        { endpoint: "/\t/other.test" },
        { any: "\\\\other\\x" },
        { any: " \0ht\ntp:other" },
        { file: "report.txt" },
      ),
      {},
      { url: 5 },
    ],
  ),
  ...constrained(
    constraint("domain_glob", "*.example.com"),
    under("url", "https://a.example.com", "https://a.b.example.com"),
    under("url", "https://example.com", "https://aexample.com"),
  ),
  ...constrained(
    constraint("domain_glob", "API-*.example.com"),
    under("host", "api-eu.example.com", "api-.example.com"),
    under("host", "api-x.y.example.com", "www.example.com"),
  ),
  ...constrained(
    constraint("domain_glob", "*.eu-*.example.com"),
    under("host", "a.b.eu-1.example.com"),
    under("host", "a.eu-1.b.example.com"),
  ),
  ...constrained(
    constraint("domain_glob", "*"),
    under("url", "https://any.test", "http://localhost:3000"),
    under("url", "http://[::1]/"),
  ),
  ...constrained(constraint("domain_glob", "*.com"), [], under("host", "example.com")),
];

const otherRules = [
  ...constrained(
    constraint("max_length", 4),
    [{ a: "éé" }, { a: ["😀"] }, { longer_key: 123456 }],
    [{ a: "ééa" }, { a: { b: ["abcde"] } }, "abcde"],
  ),
  ...constrained(
    constraint("max_args_size", 10),
    [{ a: "é" }, { a: "\n" }, { a: 0.25 }, [[], {}, 1]],
    [{ a: "éa" }, { a: "\0" }, { a: 0.125 }],
  ),
  ...constrained(
    constraint("custom", ["mode", "read"]),
    [{ mode: "read" }, { a: [{ mode: "read" }], mode: "read" }],
    [
      {},
      { Mode: "read" },
      { mode: ["read"] },
      { mode: "read", MODE: "write" },
      { mode: "read", x: { mode: null } },
    ],
  ),
  ...constrained(
    constraint("audience_allowlist", ["alice", "bob"]),
    [
      { to: "alice" },
      { Recipients: [["alice"], "bob"] },
      { channel_id: "bob" },
      ...beside({ to: "alice" }, { cc: null }, { cc: "" }, { bcc: [] }, { cc: ["bob"] }),
    ],
    [
      ...under(
        "to",
        "Alice",
        null,
        [],
        1,
        { name: "alice" },
        ["alice", 1],
        ["alice", "bob", "eve"],
      ),
      ...beside(
        { to: "alice" },
        { CC: "eve" },
        { cc: 1 },
        { channel_id: "x" },
        { x: { channel: "eve" } },
      ),
      { cc: null },
    ],
  ),
  ...constrained(
    constraint("memory_store_allowlist", ["notes"]),
    [
      { store: "notes" },
      { collection_name: "notes" },
      { namespace: "notes", collection_name: null },
    ],
    [{ store: "secrets" }, { store: "notes", collection_name: "secrets" }],
  ),
  ...CLOSED.map(([name, rule, args]) =>
    row(`${name} ${JSON.stringify(args)}`, "out_of_scope", mintGrants(grant([rule])), call(args)),
  ),
  ...OPEN.map(([name, rule, args]) =>
    row(`${name} stays open`, PASS, mintGrants(grant([rule])), call(args)),
  ),
];

export const UNDECIDABLE = [
  constraint("regex_match", "a+"),
  { type: "governed_intent_required" },
  constraint("require_approval_above", { threshold_units: 1 }),
  cumulative(),
  constraint("seller_exact", "shop"),
  constraint("minimum_runtime_assurance", "none"),
  constraint("minimum_autonomy_tier", "direct"),
  constraint("table_allowlist", []),
  constraint("column_denylist", ["ssn"]),
  constraint("max_rows_returned", 2n ** 64n - 1n),
  constraint("operation_class", "read_only"),
  constraint("content_review_tier", "none"),
  constraint("max_transaction_amount_usd", "1.00"),
  constraint("require_dual_approval", false),
  constraint("model_constraint", { allowed_model_ids: [], min_safety_tier: null }),
  constraint("memory_write_deny_patterns", ["x"]),
];

const money = { units: 5, currency: "USD" };
const regex = UNDECIDABLE[0];
const workspace = constraint("path_prefix", "/workspace");
const grants = [
  ...UNDECIDABLE.map((rule) =>
    row(
      rule.type,
      rule.type.includes("cumulative") ? "attenuation_violation" : "constraint_unsupported",
      mintGrants(grant(), grant([rule])),
    ),
  ),
  row("undecidable, not reached", PASS, mintGrants(grant([workspace, regex]), grant())),
  row(
    "undecidable, reached past an added rule",
    "constraint_unsupported",
    mintGrants(grant([workspace, regex]), grant()),
    call({ path: "/workspace/%2e%2e" }),
  ),
  row(
    "undecidable on a spent grant",
    "constraint_unsupported",
    mintGrants(grant([regex], { max_invocations: 0 }), grant()),
  ),
  row(
    "wildcards",
    PASS,
    mintGrants(grant([], { server_id: "*", tool_name: "*" })),
    call({}, { tool_name: "é<b>" }),
  ),
  row("no partial wildcard", "out_of_scope", mintGrants(grant([], { tool_name: "t*" }))),
  row("no invoke", "out_of_scope", mintGrants(grant([], { operations: ["read"] }))),
  row("empty scope", "out_of_scope", mint({ scope: {} })),
  row("spent", "out_of_scope", mintGrants(grant([], { max_invocations: 0 }))),
  row(
    "every limit",
    PASS,
    mintGrants(
      grant([], {
        max_invocations: 1,
        max_cost_per_invocation: money,
        max_total_cost: money,
        dpop_required: true,
      }),
    ),
  ),
];

const good = mint();
const text = canonical(good);
const signedWith = (signer, edit) => {
  const token = mint({}, signer);
  return { ...token, signature: edit(token.signature) };
};
const tokens = [
  row("plain", PASS, good),
  row(
    "pretty, CRLF, byte-order mark",
    PASS,
    `\ufeff${JSON.stringify(good, null, 2).replaceAll("\n", "\r\n")}\r\n`,
  ),
  row("base64url", PASS, Buffer.from(canonical(mint({ id: "é?>>>" }))).toString("base64url")),
  row("upper-case hex with 0x", PASS, {
    ...good,
    issuer: `0x${good.issuer.toUpperCase()}`,
    signature: good.signature.toUpperCase(),
  }),
  row("defaults spelt out", PASS, {
    ...good,
    delegation_chain: [],
    caveats: [],
    scope_attenuations: [],
    attenuation_proof: null,
    algorithm: "ed25519",
  }),
  row("schema left out", PASS, { ...good, schema: undefined }),
  row("signed before there was a schema", PASS, mint({ schema: undefined })),
  row("never expires", PASS, mint({ expires_at: 2n ** 64n - 1n })),
  row(
    "22 KB",
    PASS,
    mintGrants(
      ...Array.from({ length: 400 }, (_, index) => grant([], { tool_name: `t${index || ""}` })),
    ),
  ),
  row("own agent", PASS, good, call({}, { agent_id: agent.hex, request_id: "r" })),
  row("other agent", "subject_mismatch", good, call({}, { agent_id: stranger.hex })),
  row(
    "agent in upper case",
    "subject_mismatch",
    good,
    call({}, { agent_id: agent.hex.toUpperCase() }),
  ),
  row("empty agent", "subject_mismatch", good, call({}, { agent_id: "" })),
  row("untrusted", "untrusted_issuer", mint({}, stranger)),
  row("edited", "invalid_signature", { ...good, id: "other" }),
  row("off by one past 2^53", "invalid_signature", {
    ...mint({ expires_at: 2n ** 53n + 1n }),
    expires_at: 2n ** 53n,
  }),
  row("weak issuer", "invalid_signature", mint({}, weakKey)),
  row("mixed-order issuer, exact signature", PASS, mint({}, mixedOrderKey(true))),
  row(
    "mixed-order issuer, signature off by a small point",
    "invalid_signature",
    mint({}, mixedOrderKey(false)),
  ),
  row("early", "not_yet_valid", mint({ issued_at: NOW + 86_000 })),
  row("late", "expired", mint({ expires_at: NOW - 1 })),
  row("algorithm disagrees", "crypto_floor_rejected", { ...good, algorithm: "p256" }),
  row("other schema", "invalid_token", mint({ schema: "chio.capability.v2" })),
  row("caveat", "invalid_token", mint({ caveats: [{ kind: "bind_session", predicate: "x" }] })),
  row("share without proof", "invalid_token", mint({ budget_share_bps: 1 })),
  ...[p256, p384].flatMap((key) => [
    row(`${key.hex.slice(0, 4)}`, PASS, mint({}, key)),
    row(`${key.hex.slice(0, 4)} edited`, "invalid_signature", { ...mint({}, key), id: "other" }),
    row(
      `${key.hex.slice(0, 4)} with a byte after the DER`,
      "invalid_signature",
      signedWith(key, (signature) => `${signature}00`),
    ),
    row(
      `${key.hex.slice(0, 4)} with a long-form length`,
      "invalid_signature",
      signedWith(key, (signature) => signature.replace(":30", ":3081")),
    ),
    row(
      `${key.hex.slice(0, 4)} with zeros`,
      "invalid_signature",
      signedWith(key, (signature) => `${signature.slice(0, 5)}3006020100020100`),
    ),
    row(
      `${key.hex.slice(0, 4)} empty`,
      "invalid_signature",
      signedWith(key, (signature) => signature.slice(0, 5)),
    ),
  ]),
  row("point off the curve", "invalid_signature", mint({}, offCurve)),
  row(
    "signature of another algorithm",
    "invalid_signature",
    mint({}, { hex: issuer.hex, sign: p256.sign }),
  ),
  ...[
    "",
    "{",
    "[]",
    "null",
    "not a token",
    "a.b.c",
    `${text}x`,
    text.replace("{", '{"id":"x",'),
    text.replace(/"issued_at":\d+/, "$&.0"),
    text.replace('"token"', '"\\ud800"'),
  ].map((bad, index) => row(`malformed ${index}`, "malformed_token", bad)),
  row("unknown field", "malformed_token", { ...good, not_before: 9_999_999_999 }),
  row("unknown grant field", "malformed_token", {
    ...good,
    scope: { grants: [grant([], { maxInvocations: 0 })] },
  }),
  row(
    "later constraint",
    "malformed_token",
    mintGrants(grant([constraint("output_digest_sha256", "x")])),
  ),
  row("too large", "limit_exceeded", mint({ id: "é".repeat(131_072) })),
  row("too many links", "limit_exceeded", mint({ delegation_chain: chainOf(17) })),
  row("tool is not text", "malformed_call", good, call({}, { tool_name: 1 })),
  row("no arguments", "malformed_call", good, { server_id: "s", tool_name: "t" }),
];

const parent = mintParent();
const withParent = (token = parent) => call({}, { parent: token });
const narrowParent = mintParent({ scope: { grants: [delegable([workspace])] } });
const guardedParent = mintParent({ scope: { grants: [grant([regex]), delegable()] } });
const undelegable = mintParent({ scope: { grants: [grant()] } });
const proofless = (fields) =>
  mintChild(parent, { attenuation_proof: undefined, budget_share_bps: undefined, ...fields });
const delegation = [
  row("child with parent", PASS, mintChild(parent), withParent()),
  row(
    "child of a parent that cannot be decided",
    "constraint_unsupported",
    mintChild(guardedParent),
    withParent(guardedParent),
  ),
  row("child without parent", "attenuation_violation", mintChild(parent)),
  row("proofless child with parent", PASS, proofless(), withParent()),
  row("proofless child without parent", "budget_split_rejected", proofless()),
  row(
    "untrusted parent",
    "invalid_parent",
    mintChild(parent),
    withParent(mint({ id: "parent", scope: parent.scope }, stranger)),
  ),
  row(
    "forged parent",
    "invalid_parent",
    mintChild(parent),
    withParent({ ...parent, expires_at: parent.expires_at + 1 }),
  ),
  row("unreadable parent", "invalid_parent", mintChild(parent), withParent("{")),
  row(
    "another token as parent",
    "invalid_parent",
    mintChild(parent),
    withParent(mintParent({ id: "other" })),
  ),
  row(
    "parent of another holder",
    "invalid_parent",
    mintChild(parent),
    withParent(mintParent({ subject: stranger.hex })),
  ),
  row("parent with another scope", "invalid_parent", mintChild(parent), withParent(narrowParent)),
  row(
    "child outlives parent",
    "invalid_parent",
    mintChild(parent, { expires_at: parent.expires_at + 1 }),
    withParent(),
  ),
  row(
    "child predates parent",
    "invalid_parent",
    mintChild(parent, { issued_at: parent.issued_at - 1 }),
    withParent(),
  ),
  row(
    "child wider than parent",
    "invalid_parent",
    proofless({ link: { scope_hash: undefined } }),
    withParent(narrowParent),
  ),
  row("parent cannot delegate", "invalid_parent", mintChild(undelegable), withParent(undelegable)),
  row("parent beside a direct token", "invalid_parent", good, withParent()),
  row(
    "link from the future",
    "attenuation_violation",
    mintChild(parent, { link: { timestamp: NOW + 86_000 } }),
    withParent(),
  ),
  row(
    "step that does not show",
    "attenuation_violation",
    mintChild(parent, {
      link: { attenuations: [{ type: "remove_tool", server_id: "s", tool_name: "t" }] },
    }),
    withParent(),
  ),
  row(
    "chain ends elsewhere",
    "attenuation_violation",
    mint({ delegation_chain: [link(agent, delegate)] }),
  ),
  row(
    "weak delegator",
    "attenuation_violation",
    mint({ delegation_chain: [link(weakKey, agent)] }),
  ),
  row(
    "delegator off the curve",
    "attenuation_violation",
    mint({ delegation_chain: [link({ ...stranger, hex: `02${"00".repeat(31)}` }, agent)] }),
  ),
  row("family budget, not negotiated", "attenuation_violation", aggregateFamily().root),
];

const wholeRoot = mintParent({ id: "whole" });
const twoHops = mint({
  subject: delegate.hex,
  delegation_chain: [
    [agent, stranger],
    [stranger, delegate],
  ].map(([from, to]) => link(from, to, { capability_id: "whole" })),
});
const aggregate = aggregateFamily();
const spending = cumulativeFamily();
const writer = mintGrants(grant([workspace], { tool_name: "*" }));
const file = { path: "/workspace/a", content: "import x from '../y'" };

export const CORPUS = [
  {
    name: "defaults",
    options: { trustedIssuers },
    cases: [...paths, ...hosts, ...otherRules, ...grants, ...tokens, ...delegation],
  },
  { name: "argument rules and holders' chains", options: { trustedIssuers }, cases: RULE_CASES },
  {
    name: "trust roots, budgets and opaque arguments",
    options: {
      trustedIssuers,
      trustRoots: { [issuer.hex]: hashOf(parent.scope) },
      parentBudgets: [
        {
          parent_token_id: "parent",
          parent_share_bps: 10_000,
          admitted_children: [{ child_token_id: "sibling", share_bps: 7500 }],
        },
        { parent_token_id: "whole", parent_share_bps: 10_000 },
      ],
      opaqueArguments: { "s/t": ["content"] },
    },
    cases: [
      row("share fits", PASS, mintChild(parent)),
      row("a sibling's share lasts for one call", PASS, mintChild(parent, { id: "twin" })),
      row(
        "share too large",
        "budget_split_rejected",
        mintChild(parent, { budget_share_bps: 2501 }),
        withParent(),
      ),
      row(
        "configured root wins over the parent",
        "attenuation_violation",
        mintChild(narrowParent, { scope: narrowParent.scope }),
        withParent(narrowParent),
      ),
      row("direct proof", PASS, mint({ attenuation_proof: proofOf(parent.scope, good.scope) })),
      row(
        "sixteen links",
        PASS,
        mint({ delegation_chain: chainOf(16, { capability_id: "whole" }) }),
      ),
      row("two links with their root", PASS, twoHops, call({}, { root: canonical(wholeRoot) })),
      row(
        "an untrusted root beside a good parent",
        "untrusted_issuer",
        mintChild(parent),
        call({}, { parent, root: canonical(mint({}, stranger)) }),
      ),
      row(
        "ECDSA link",
        PASS,
        mint({ delegation_chain: [link(p256, agent, { capability_id: "whole" })] }),
      ),
      row("opaque content", PASS, writer, call(file)),
      row("opaque only for that tool", "out_of_scope", writer, call(file, { tool_name: "u" })),
      row("opaque only at the top", "out_of_scope", writer, call({ nested: file })),
    ],
  },
  {
    name: "negotiated features",
    options: { trustedIssuers, peer: BOTH_FEATURES },
    cases: [
      row("plain", PASS, good),
      row("child with its root", PASS, mintChild(parent), withParent()),
      row("child without its root", "attenuation_violation", proofless()),
      row("aggregate root", "feature_unsupported", aggregate.root),
      row("aggregate child", "feature_unsupported", aggregate.child(), withParent(aggregate.root)),
      row(
        "child that drops the budget",
        "attenuation_violation",
        mintChild(aggregate.root),
        withParent(aggregate.root),
      ),
      row("cumulative root", "feature_unsupported", spending.root),
      row("cumulative child", "feature_unsupported", spending.child(), withParent(spending.root)),
    ],
  },
  {
    name: "post-quantum floor",
    options: { trustedIssuers, cryptoFloor: "pq_required" },
    cases: [row("classical", "crypto_floor_rejected", good)],
  },
  {
    name: "no issuers",
    options: { trustedIssuers: [] },
    cases: [row("plain", "untrusted_issuer", good)],
  },
];
