// Calls that Chio lets through though a user would call them outside the grant. Each row is
// [name, constraint, arguments]. Docs: "Differences from Chio".

import { constraint } from "./tokens.ts";

const api = constraint("domain_exact", "api.example.com");
const workspace = constraint("path_prefix", "/workspace");
const here = constraint("path_prefix", ".");
const alice = constraint("audience_allowlist", ["alice"]);

const UNREADABLE_HOSTS = [
  "http://[::1]/",
  "http://2130706433/",
  "http://intranet/",
  "https://évil.test/",
  "https://evil。test/",
  "https://evil%2Etest/",
  "https://a_b.evil.test/",
  "https://ev\til.test/",
  "https:///evil.test/",
  "https:evil.test",
  "//evil.test/",
  "file:///etc/passwd",
];

export const CLOSED = [
  ["D1", api, { url: "https://evil.test\\@api.example.com/" }],
  ["D2", api, { url: "https:evil.test/?x=://api.example.com" }],
  ...UNREADABLE_HOSTS.map((url) => ["D3", api, { url, note: "api.example.com" }]),
  ...UNREADABLE_HOSTS.map((link) => ["D3", api, { link, note: "api.example.com" }]),
  ["D4", api, { urls: "https://api.example.com/ https://evil.test/" }],
  ["D4", api, { urls: "a@evil.test,b@api.example.com" }],
  ["D6", constraint("domain_glob", "10.0.*"), { url: "http://10.0.evil.test/" }],
  ["D6", constraint("domain_glob", "*example.com"), { url: "https://evilexample.com/" }],
  ...[
    { path: "// @evil.test/x" },
    { path: "\\/ a:b@intranet" },
    { next: "\u00a0http://intranet/" },
    { next: "\ufeff//intranet/" },
    { next: "\u3000\u0085\0http://[::1]/" },
    { next: "\ufeffevil.test" },
    { next: "jdbc:mysql://intranet/db" },
    { urls: "/a http://intranet/" },
    { next: "https://api.example.com/ // @intranet" },
    { hooks: { "https://evil.test/": true } },
    { hooks: { "http://intranet/": true } },
  ].map((other) => ["D3", api, { url: "https://api.example.com/", ...other }]),
  ...[
    { target: "x://../../../etc/passwd" },
    { filename: "../../etc/x://../passwd" },
    { target: ".\t./.\t./etc/passwd?x://" },
    { filename: "..%2f..%2fetc%2fpasswd" },
    { filename: "%2e%2e" },
    { filename: "\u2025\uff0fetc" },
    { filename: ".. " },
    { filename: "%2fetc%2fpasswd" },
    { target: "~/.ssh/x://" },
    { target: "C://Windows/win.ini" },
    { target: "\\\\evil\\share\\x://" },
    { target: " /etc/x://" },
  ].map((other) => ["P1", workspace, { path: "/workspace/a", ...other }]),
  ...["..?x", "..#x", "..;/x", ".. ", " ../x", ".../x", "\u2025/x", "%252e%252e/x"].map((rest) => [
    "P2",
    workspace,
    { path: `/workspace/${rest}` },
  ]),
  ...["a/../../../etc/passwd", "..", "C:\\Windows\\x", "file:///etc/passwd"].map((key) => [
    "P7",
    workspace,
    { path: "/workspace/a", files: { [key]: "x" } },
  ]),
  ...[" /etc/passwd", "\u00a0~/x", "%7e/x", "%252fetc", "\uff0fetc"].map((path) => [
    "P10",
    here,
    { path },
  ]),
  ...[{ x: { mode: "read" } }, [{ mode: "read" }]].map((args) => [
    "M1",
    constraint("custom", ["mode", "read"]),
    args,
  ]),
  ["P1", workspace, { path: "/workspace/a", src: "file:///etc/passwd" }],
  ["P1", workspace, { path: "/workspace/a", other: "/x://../etc/passwd" }],
  ["P2", workspace, { path: "/workspace/%2e%2e/etc/passwd" }],
  ["P3", workspace, { path: "/workspace/a\\b/../../etc/passwd" }],
  ["P4", workspace, { path: "/etc/passwd\0/../../workspace/a" }],
  ["P5", workspace, { path: "\\\\workspace\\share\\a" }],
  ...["..", "secrets.env", "~"].map((dest) => ["P6", workspace, { path: "/workspace/a", dest }]),
  ["P7", workspace, { path: "/workspace/a", files: { "/etc/passwd": "x" } }],
  ["P9", workspace, { path: "/srv/link/../../workspace/a" }],
  ...["~/.ssh/id_rsa", "~/x", "C:\\x", "C:/x", "file:///x"].map((path) => ["P10", here, { path }]),
  ["M1", constraint("custom", ["mode", "read"]), { mode: "write", x: { mode: "read" } }],
  ["M2", alice, { to: "alice", bcc: "eve" }],
  ["M2", alice, { email: "eve" }],
  ["M2", constraint("memory_store_allowlist", ["notes"]), { index: "x" }],
];

/** No lexical check can close these. */
export const OPEN = [
  ["D5", api, { url: "gopher://api.example.com:6379/" }],
  ["P8", workspace, { cmd: "/workspace/run; cat /etc/passwd" }],
  ["P9", workspace, { path: "/workspace/link-to-etc/passwd" }],
];
