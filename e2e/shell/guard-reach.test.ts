// Which calls the default guards judge, whatever a tool is called, on the shell in workerd.

import { describe, expect, test } from "vitest";
import { tokenWith, useShell } from "../support/shell.ts";

const shell = useShell();
// Put together here, so that no scanner takes this file for a leak.
const AWS_KEY = ["AKIA", "A1".repeat(8)].join("");
const RUNS = "executed";
const ROOTS = { registration: { filesystem_roots: ["/w"] } };

/** A case is a tool, its arguments, the guard that denies it or `RUNS`, and the catalog's kind. */
function table(title, options, cases) {
  const named = cases.map((each) => [JSON.stringify(each).slice(0, 110), ...each]);
  describe(title, () => {
    test.each(named)("%s", async (_, operation, parameters, expected, ...[kind]) => {
      const { actuator = "s" } = options;
      const operations = { [operation]: { risk: "low", kind } };
      const actuators = { [actuator]: { type: "http", url: shell.tool.url, operations } };
      const { bot } = await shell.tenant({ ...options, actuator: {}, actuators });
      const capability = tokenWith([], { server_id: "*" });
      const { status, receipt } = await bot.submit({ actuator, operation, parameters, capability });
      expect(status === "denied" ? receipt.decision.guard : status).toBe(expected);
    });
  });
}

/** Every tool of `@modelcontextprotocol/server-filesystem` that takes a path. */
const filesystemCalls = (path) => [
  ["read_file", { path }],
  ["read_text_file", { path, head: 2 }],
  ["read_media_file", { path }],
  ["read_multiple_files", { paths: ["/w/a", path] }],
  ["write_file", { path, content: "/etc/passwd" }],
  ["edit_file", { path, edits: [{ oldText: "// a", newText: "/srv" }], dryRun: false }],
  ["create_directory", { path }],
  ["list_directory", { path }],
  ["list_directory_with_sizes", { path, sortBy: "size" }],
  ["directory_tree", { path, excludePatterns: [".env", "/dist"] }],
  ["move_file", { source: path, destination: "/w/b" }],
  ["move_file", { source: "/w/b", destination: path }],
  ["search_files", { path, pattern: "~*", excludePatterns: ["**/.env"] }],
  ["get_file_info", { path }],
];
const all = (calls, expected) => calls.map((call) => [...call, expected]);

table("the filesystem server", ROOTS, [
  ...all(filesystemCalls("/w/a.txt"), RUNS),
  ...all(filesystemCalls("/w/.env"), "forbidden-path"),
  ...all(filesystemCalls("/etc"), "path-allowlist"),
  ["list_allowed_directories", {}, RUNS],
  ...["example", "sample", "template"].map((end) => [
    "read_file",
    { path: `/w/.env.${end}` },
    RUNS,
  ]),
  ["read_file", { path: "/w/.env/a\\b/.." }, "forbidden-path"],
  ["read_file", { path: "/w/.env.example.local" }, "forbidden-path"],
  ["edit_file", { path: "/w/a", edits: [{ oldText: "a", newText: AWS_KEY }] }, "secret-leak"],
  ["edit_file", { path: "/w/a", edits: [{ oldText: AWS_KEY, newText: "" }] }, RUNS],
  ["edit", { file_path: "/w/a", old_string: "a", new_string: "b" }, RUNS],
]);

table("paths", ROOTS, [
  ...["/etc", "~/a", "C:\\a", "d:/a", "\\\\host\\a", "file:///etc", "a/../../b"].map((text) => [
    "open",
    { deep: [{ er: text }] },
    "path-allowlist",
  ]),
  ["open", { "/etc/hosts": true }, "path-allowlist"],
  ["open", ["/etc/hosts"], "path-allowlist"],
  ["open", { input_path: "etc" }, "path-allowlist"],
  ["open", { what: "/w/.ssh/config" }, "forbidden-path"],
  ["open", { filePath: ".env" }, "forbidden-path"],
  ["save", { root: "/w", files: { ".env": "A=1" } }, "forbidden-path"],
  ["slack_upload", { file: "/w/.env" }, "forbidden-path"],
  ["bash", { command: "ls", cwd: "/etc" }, "path-allowlist"],
  ["open", { what: "/w/a", note: "a: b, and/or .env" }, RUNS],
  ["git_add", { repo_path: "/w", files: ["a.txt"] }, RUNS],
  ["append", { path: "/w/a", content: "/* a comment */" }, RUNS],
  ["search_files", { query: "budget" }, RUNS],
  ["slack_post", { text: "/remind me" }, RUNS],
  ["stripe_transfer", { source: "tok_1", destination: "acct_1" }, RUNS],
  ["route", { path: "/etc/passwd", command: "rm -rf /" }, RUNS, "other"],
  ["remove", { path: "/w/a" }, RUNS, "write"],
]);

table(
  "the policy's path lists",
  { policy: { guards: { path_allowlist: { write: ["/w/out"] } } } },
  [
    ["read_text_file", { path: "/w/a" }, RUNS],
    ["move_file", { source: "/w/out/a", destination: "/w/a" }, "path-allowlist"],
    ["touch", { path: "/w/a" }, "path-allowlist"],
    ["touch", { path: "/w/out/a" }, RUNS],
    ["peek", { path: "/w/a" }, RUNS, "read"],
  ],
);

const opaqueArguments = { "s/append": ["content", "source"], "s/read_file": ["path"] };

table("opaque arguments", { ...ROOTS, policy: { opaqueArguments } }, [
  ["append", { path: "/w/a", content: "/srv", source: "web" }, RUNS],
  ["append", { path: "/w/a", content: AWS_KEY }, "secret-leak"],
  ["read_file", { path: "/w/.env" }, "forbidden-path"],
]);

table("commands, writes and patches", {}, [
  ["execute_command", { command: "rm -rf /" }, "shell-command"],
  ["spawn", { steps: [{ cmd: ["cat", ".env"] }] }, "shell-command"],
  ["bash", { command: "rm", args: ["-rf", "/"] }, "shell-command"],
  ["execute_command", { command: "ls -l" }, RUNS],
  ["append_file", { path: "a", text: AWS_KEY }, "secret-leak"],
  ["github_push_files", { files: [{ path: "a", content: AWS_KEY }] }, "secret-leak"],
  ["vault_set", { name: "aws", data: AWS_KEY }, RUNS],
  ["git_apply", { diff: "@@\n+eval(code)" }, "patch-integrity"],
  ["git_apply", { diff: `@@\n+${AWS_KEY}` }, "secret-leak"],
  ["git_apply", { patch: "*** Add File: .env\n+A=1" }, "forbidden-path"],
  ["git_apply", { diff: "@@\n+a" }, RUNS],
]);

const LONG_DIFF = `--- a/x.js\n+++ b/x.js\n@@ -1 +1,1200 @@\n-a\n${"+b\n".repeat(1200)}`;
const COMPLAINT = "I cannot log in with password: 'Summer2026'";

table("arguments that only look like files, commands and patches", {}, [
  ["search_logs", { source: "pass/fail" }, RUNS],
  ["search_logs", { target: "eu.reg" }, RUNS],
  ["search_logs", { source: ".env" }, "forbidden-path"],
  ["search_logs", { source: "/u/pass/bank" }, "forbidden-path"],
  ["copy", { source: "pass/bank", destination: "a" }, "forbidden-path"],
  ["open", { path: "eu.reg", target: "eu.reg" }, "forbidden-path"],
  ["narrate", { script: "Tell the viewer to copy .env and start" }, RUNS],
  ["deploy", { script: "Tell them\ncat .env" }, "shell-command"],
  ["deploy", { script: "Tell them; cat .env" }, "shell-command"],
  ["deploy", { script: "rm", args: ["-rf", "/"] }, "shell-command"],
  ["create_ticket", { source: "web", body: COMPLAINT }, RUNS],
  ["create_ticket", { source: "help.example.com", target: "support", body: COMPLAINT }, RUNS],
  ["upload", { destination: "a.txt", body: COMPLAINT }, "secret-leak"],
  ["review_code", { diff: LONG_DIFF }, RUNS],
  ["review_code", { diff: "@@\n+eval(code)" }, RUNS],
  ["review_code", { diff: LONG_DIFF }, "patch-integrity", "patch"],
  ["git_apply", { diff: LONG_DIFF }, "patch-integrity"],
  ["fix", { path: "a", diff: `@@\n+${AWS_KEY}` }, "secret-leak"],
]);

const egress = (egress_allowlist) => ({ policy: { guards: { egress_allowlist } } });

table("URLs, with no list", {}, [
  ["browser_navigate", { url: "https://a.example" }, "egress-allowlist"],
  ["webFetch", { url: "https://a.example" }, "egress-allowlist"],
  ["bookmark", { url: "https://a.example" }, RUNS],
]);

table("URLs, with an allow list", egress({ allow: ["a.example"] }), [
  ["open_page", { pages: [{ pageUrl: "https://b.example" }] }, "egress-allowlist"],
  ["fetch", { url: "https://a.example", urls: ["https://b.example"] }, "egress-allowlist"],
  ["fetch", { url: "https://a.example", body: { avatar_url: "https://b.example" } }, RUNS],
  ["open_page", { url: "https://a.example", next_url: "/2" }, RUNS],
]);

table("URLs, with a block list", egress({ block: ["b.example"] }), [
  ["open_page", { url: "https://b.example" }, "egress-allowlist"],
  ["open_page", { url: "https://a.example@b.example" }, "egress-allowlist"],
  ["open_page", { url: "https://a.example" }, RUNS],
]);

const REVIEW = { policy: { content_review: {} } };
const PERSONAL = { text: "123-45-6789" };

table("content review", REVIEW, [
  ...["slack-chat", "mcp__slack__chat", "sendEmail"].map((tool) => [
    tool,
    PERSONAL,
    "content-review",
  ]),
  ["github_create_issue", { title: PERSONAL.text }, "content-review"],
  ["notes", PERSONAL, RUNS],
]);

table("content review of a service's actuator", { ...REVIEW, actuator: "stripe" }, [
  ["create_refund", { amount: 5 }, "content-review"],
]);
