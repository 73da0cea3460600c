// `init`'s draft, with no option set, in front of the real filesystem server.

import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parsePolicy } from "capgate/policy";
import { afterAll, beforeAll, expect, test } from "vitest";
import { FILESYSTEM, signed, workplace } from "./support.ts";

const { cwd, capgate, testPolicy } = workplace();
// The server is given a link, as macOS's /tmp is, and tells the model the real path.
const [work, link] = [join(cwd, "my wörk"), join(cwd, "link")];
const env = { ...process.env, HOME: cwd };
const client = new Client({ name: "test", version: "1" });
let draft;
let policy;

beforeAll(async () => {
  const files = [
    "README.md",
    "src/a.ts",
    "src/[id].tsx",
    "docs/two words.md",
    "docs/résumé 日本.md",
  ];
  const more = [".gitignore", ".github/ci.yml", ".env.example", ".env", "logo.png", "100%.txt"];
  for (const name of [...files, ...more, "a..b.txt", "@types/x.d.ts"]) {
    mkdirSync(dirname(join(work, name)), { recursive: true });
    writeFileSync(join(work, name), "one\ntwo\n");
  }
  symlinkSync(work, link);
  draft = (await capgate(["init", "--", FILESYSTEM, link], { env })).stdout;
  policy = await signed(draft);
  await client.connect(
    new StdioClientTransport({ command: FILESYSTEM, args: [link], env, stderr: "ignore" }),
  );
});
afterAll(() => client.close());

const at = (name) => `${work}/${name}`;
const edits = [{ oldText: "one", newText: "see ../lib/a.ts and https://example.com/a" }];
const ORDINARY = [
  ["pass", "list_allowed_directories", {}],
  ["pass", "read_file", { path: at("README.md") }],
  ["pass", "read_text_file", { path: at("src/a.ts"), head: 1 }],
  ["pass", "read_text_file", { path: at("src/[id].tsx"), tail: 1 }],
  ["pass", "read_text_file", { path: at("docs/two words.md") }],
  ["pass", "read_text_file", { path: at("docs/résumé 日本.md") }],
  ["pass", "read_text_file", { path: at(".gitignore") }],
  ["pass", "read_text_file", { path: at(".github/ci.yml") }],
  ["pass", "read_text_file", { path: at(".env.example") }],
  ["pass", "read_text_file", { path: at("100%.txt") }],
  ["pass", "read_text_file", { path: at("a..b.txt") }],
  ["pass", "read_text_file", { path: at("@types/x.d.ts") }],
  ["pass", "read_text_file", { path: at("./src//a.ts") }],
  ["pass", "read_text_file", { path: `${link}/README.md` }],
  ["pass", "read_text_file", { path: "~/link/README.md" }],
  ["ask", "read_text_file", { path: "src/a.ts", head: 1 }],
  ["ask", "read_text_file", { path: "./README.md" }],
  ["pass", "read_media_file", { path: at("logo.png") }],
  ["pass", "read_multiple_files", { paths: [at("README.md"), at("docs/two words.md")] }],
  ["ask", "read_multiple_files", { paths: [at("README.md"), "src/a.ts"] }],
  ["pass", "list_directory", { path: work }],
  ["pass", "list_directory", { path: at("src/") }],
  ["ask", "list_directory", { path: "." }],
  ["pass", "list_directory_with_sizes", { path: work, sortBy: "size" }],
  ["pass", "directory_tree", { path: work }],
  ["pass", "directory_tree", { path: work, excludePatterns: ["node_modules/**", ".git"] }],
  ["pass", "directory_tree", { path: work, excludePatterns: [] }],
  ["pass", "search_files", { path: work, pattern: "**/*.ts" }],
  ["pass", "search_files", { path: at("docs"), pattern: "*.md", excludePatterns: ["old/*"] }],
  ["ask", "search_files", { path: ".", pattern: "src/**/*.{ts,tsx}" }],
  ["pass", "get_file_info", { path: at("README.md") }],
  ["ask", "create_directory", { path: at("new/deep folder") }],
  ["ask", "create_directory", { path: "build" }],
  ["ask", "write_file", { path: at("src/b.ts"), content: 'import "../a/b.ts"; // /etc/passwd' }],
  ["ask", "write_file", { path: at("docs/ñandú.md"), content: "" }],
  ["ask", "write_file", { path: "notes.txt", content: "C:\\Users\\me ~/x https://example.com" }],
  ["ask", "edit_file", { path: at("src/a.ts"), edits, dryRun: true }],
  ["ask", "edit_file", { path: "src/a.ts", edits }],
  ["ask", "move_file", { source: at("src/b.ts"), destination: at("new/deep folder/b.ts") }],
  ["ask", "move_file", { source: "notes.txt", destination: at("docs/notes.txt") }],
];

test.each(ORDINARY)("%#: %s, and the server runs it: %s", async (outcome, name, args) => {
  expect(policy.outcome(name, args)).toBe(outcome);
  const { isError, content } = await client.callTool({ name, arguments: args });
  expect(isError, JSON.stringify(content)).toBeFalsy();
  // It reports each of several files by itself.
  expect(JSON.stringify(content)).not.toContain("Error - ");
});

test("those calls cover every tool", async () => {
  const { tools } = await client.listTools();
  expect(new Set(ORDINARY.map(([, name]) => name))).toEqual(new Set(tools.map(({ name }) => name)));
});

test.each([
  ...["/etc/passwd", `${work}-other/a`, at("../a"), "../a", "~/.ssh/id_rsa", "~", "/"],
  ...[at(".env"), at("api/.env.local"), at(".git/config"), at(".ENV"), at("tls/server.key")],
  ...[".env", "./.git/hooks/pre-commit", "~/link/.env"],
])("no tool reaches the path of row %#", (path) => {
  const calls = ORDINARY.flatMap(([, name, args]) =>
    ["path", "paths", "source", "destination"]
      .filter((key) => key in args)
      .map((key) => [name, { ...args, [key]: key === "paths" ? [at("README.md"), path] : path }]),
  );
  expect(new Set(calls.map((call) => policy.outcome(...call)))).toEqual(new Set(["deny"]));
});

test("the draft's own tests hold, and its token fits in a header", async () => {
  expect(await testPolicy(draft)).toMatchObject({ status: 0, stdout: "5 of 5 tests hold\n" });
  expect(Buffer.from(policy.token).toString("base64url").length).toBeLessThan(6144);
});

test.each([
  ["the draft", () => draft],
  ["the example", () => readFileSync("examples/policies/filesystem.yaml", "utf8")],
])("%s lists the server's tools and arguments, and no others", async (_, text) => {
  const { tools } = await client.listTools();
  const entries = Object.values(parsePolicy(text()).servers).flat();
  expect(new Set(entries.flatMap((entry) => entry.tools))).toEqual(
    new Set(tools.map(({ name }) => name)),
  );
  for (const entry of entries) {
    const own = tools.filter(({ name }) => [entry.tools].flat().includes(name));
    expect(new Set(Object.keys(entry.arguments ?? {}))).toEqual(
      new Set(own.flatMap(({ inputSchema }) => Object.keys(inputSchema.properties))),
    );
  }
});
