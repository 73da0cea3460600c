// The corpus's cases for our own schema. Many rest on what engines do differently: normalizing,
// Unicode's properties and case, and the writing of numbers.

import { PASS, row } from "./corpus-row.ts";
import {
  agent,
  call,
  constraint,
  delegable,
  delegate,
  ecdsaKeyNamed,
  grant,
  mintChild,
  mintHeld,
  mintOwn,
  mintParent,
  NOW,
  stranger,
} from "./tokens.ts";

const DENY = "out_of_scope";
const taking = (rules, fields) => grant([], { arguments: rules, ...fields });

function ruled(rule, passing, failing) {
  const token = mintOwn([taking({ x: rule })]);
  const rows = (code, values) =>
    values.map((x) => row(JSON.stringify([rule, x]), code, token, call({ x })));
  return [...rows(PASS, passing), ...rows(DENY, failing)];
}

const keywords = [
  ...ruled([5, "a", true], [5, "a", true], ["5", "A", "true", null, [5]]),
  ...ruled({ is: null }, [null], ["", 0]),
  ...ruled({ max: 10 }, [0, 10, "10", "9.99"], [-1, 10.5, "10.000000000000000001", "010", "1e0"]),
  ...ruled({ min: 1e-7, max: 1e21 }, ["0.0000001", 1e21], ["0.00000009999999999999999999", 2e21]),
  ...ruled({ max_length: 4 }, ["éé", "😀"], ["ééa", 1]),
  ...ruled({ like: "fix/*" }, ["fix/a", "fix/é"], ["fix/a/b", "fix/..", "fix/．．", "fix/a\u2028"]),
  ...ruled(
    { not_like: ["main", "strasse", "οδοσ"] },
    ["mains"],
    ["ＭＡＩＮ", "ma\u200din", "ma\u00adin", "\u3000main", "STRAẞE", "ΟΔΟΣ"],
  ),
  ...ruled(
    { under: "/résumé", except: [".env", "*.key", "!public.key"] },
    ["/résumé/a", "/re\u0301sume\u0301/a", "/résumé/public.key", "/résumé/..data"],
    [
      ...["/resume/a", "/résumé/‥/a", "/résumé/%252e%252e/a", "/résumé/a\u0085", "/résumé/.ENV. "],
      ...["/résumé/．env", "/résumé/.e\u200bnv", "/résumé/a.\u212aey", "/résumé/PUBLIC.key"],
    ],
  ),
  ...ruled({ under: "." }, ["a", "日本/a", "٣.txt"], ["～/a", "-rf", "/a", "😀", "c：a"]),
  ...ruled(
    { under: "C:\\work" },
    ["c:/WORK/a"],
    ["C:\\work\\nul", "C:\\work\\COM¹", "C:\\wor\u212a"],
  ),
  ...ruled(
    { url: "https://*.example.com/v1" },
    ["HTTPS://a.Example.com.:443/v1/b?c#d"],
    ["https://example.com/v1", "https://a.example.com/v10", "https://a.example.com/v1/\u00a0"],
  ),
  ...ruled(
    { host: ["192.0.2.0/24", "2001:db8::/32"] },
    ["192.0.2.7", "2001:DB8:0::1"],
    ["192.0.2.07", "::ffff:192.0.2.7", "2001:db9::"],
  ),
  ...ruled(
    { email: "*@example.com" },
    ['"Zoë, B" <zoe@EXAMPLE.com>; b@example.com', ["a@example.com"]],
    ["a@example.com, b@other.test", "a@exampl\u212a.com", ""],
  ),
  ...ruled(
    { command: "git log ...", flags: "--oneline" },
    ["git log --oneline café", ["git", "log", "a b"]],
    ["git log; id", "git log -p", "git log ../a", "git log\u00a0a"],
  ),
  ...ruled({ each: { max: 2 }, max_items: 2 }, [[1, "2"]], [[], [1, 3], [1, 1, 1], 1]),
  ...ruled(
    { members: { repo_path: "a", "*": {} }, keys: { max_length: 12 } },
    [{ repo_path: "a", b: null }],
    [{}, { repo_path: "a", repoPath: "b" }, { repo_path: "a", a_very_long_name: 1 }],
  ),
  ...ruled({ any_of: [1, { like: "a*" }], optional: true }, [1, "ab", null], [2, "b"]),
  ...[{ unknown: 1 }, { except: "a" }, { under: "/a/.." }, { url: "example.com" }, null].map((x) =>
    row(`no rule: ${JSON.stringify(x)}`, "malformed_token", mintOwn([taking({ x })])),
  ),
];

const asking = (name, ...rest) => ({ ...row(name, PASS, ...rest), asks: true });
const tiers = mintOwn([taking({ n: { max: 5000 } }, { ask: true }), taking({ n: { max: 100 } })]);
const allBut = mintOwn([
  grant([], { tool_name: "*" }),
  grant([], { tool_name: ["delete_all", "kill"], operations: [] }),
]);
const tool = (tool_name) => call({}, { tool_name });
const grants = [
  row("the grant without ask is the best", PASS, tiers, call({ n: 100 })),
  asking("only the grant with ask holds", tiers, call({ n: 101 })),
  row("neither holds", DENY, tiers, call({ n: 5001 })),
  row("an argument that is not listed", DENY, tiers, call({ n: 1, "<é>": 1 })),
  row("a listed argument that is missing", DENY, tiers),
  row("a tool that falls to the star", PASS, allBut),
  ...["kill", "Delete-All", "\u212aill"].map((name) =>
    row(`denied ${name}`, DENY, allBut, tool(name)),
  ),
  row("ask: false", "malformed_token", mintOwn([grant([], { ask: false })])),
  row("rules in Chio's schema", "malformed_token", mintParent({ scope: { grants: [taking({})] } })),
  row("rules taken out", "invalid_signature", { ...tiers, scope: { grants: [grant()] } }),
];

const within = (under) => ({ arguments: { path: { under } } });
const root = mintOwn([grant([], { tool_name: "kept" }), delegable([], within("/w"))]);
const child = mintHeld(root, [grant([], within("/w/docs"))]);
const held = (fields, holder) => mintHeld(root, undefined, fields, holder);
const reading = (path, fields) => call({ path }, fields);
const inside = reading("/w/docs/a");
const ofLength = (length) =>
  length === 1 ? root : mintHeld(ofLength(length - 1), [delegable()], { subject: agent.hex });
const p256 = ecdsaKeyNamed("p256", "holder");
const undecidable = mintOwn([delegable([constraint("regex_match", "a")])]);
const chains = [
  row("a child", PASS, child, inside),
  row("outside the child", DENY, child, reading("/w/a")),
  row("a wider child, outside its parent", DENY, held(), reading("/etc/a")),
  row(
    "a grant that may not be delegated",
    DENY,
    mintHeld(root, [root.scope.grants[0]]),
    tool("kept"),
  ),
  row("a parent cut out of its child", PASS, child.parent, inside),
  asking("the parent asks", mintHeld(mintOwn([delegable([], { ask: true, max_invocations: 2 })]))),
  asking("the child asks", mintHeld(root, [grant([], { ask: true })]), inside),
  row("the parent's constraint", "constraint_unsupported", mintHeld(undecidable)),
  row("the leaf's agent", PASS, child, { ...inside, agent_id: delegate.hex }),
  row("the root's agent", "subject_mismatch", child, { ...inside, agent_id: agent.hex }),
  row(
    "an ECDSA holder",
    PASS,
    mintHeld(mintOwn([delegable()], { subject: p256.hex }), undefined, {}, p256),
  ),
  row("eight tokens", PASS, ofLength(8), inside),
  row("nine tokens", "limit_exceeded", ofLength(9), inside),
  row("signed by another", "attenuation_violation", held({}, stranger), inside),
  row("an id of another family", "attenuation_violation", held({ id: "other/child" }), inside),
  row("it outlives its parent", "attenuation_violation", held({ expires_at: root.expires_at + 1 })),
  row("a parent without delegate", "attenuation_violation", mintHeld(mintOwn())),
  row("a parent of Chio's", "attenuation_violation", mintHeld(mintParent())),
  row(
    "our parent of Chio's child",
    "invalid_parent",
    mintChild(mintParent({ id: root.id })),
    call({}, { parent: root }),
  ),
  row(
    "a parent that was widened",
    "invalid_signature",
    mintHeld({ ...root, scope: mintParent().scope }),
  ),
  row("a root of the holder's own", "untrusted_issuer", mintHeld({ ...root, issuer: agent.hex })),
  row("an expired child", "expired", held({ expires_at: NOW - 1 }), inside),
  row(
    "an early parent",
    "not_yet_valid",
    mintHeld(mintOwn([delegable()], { issued_at: NOW + 86_000 })),
  ),
];

export const RULE_CASES = [...keywords, ...grants, ...chains];
