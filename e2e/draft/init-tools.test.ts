// What `init` makes of tools, ordinary and hostile.

import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { signed, workplace } from "./support.ts";

const { capgate, scripted, testPolicy } = workplace();

const text = (description) => ({ type: "string", description });
const array = (items, description) => ({ type: "array", items, description });
const object = (properties, required = Object.keys(properties)) => ({
  type: "object",
  properties,
  required,
});
const writer = (name, inputSchema, description) => ({ name, inputSchema, description });
const reader = (...args) => ({ ...writer(...args), annotations: { readOnlyHint: true } });

const uncommented = (draft) => draft.replace(/(?<=\{(?: #.*)?\n +)# /g, "");

async function draftOf(script) {
  const { status, stdout, stderr } = await capgate([
    "init",
    "--folder",
    "/work",
    ...scripted(script),
  ]);
  expect(status, stderr).toBe(0);
  expect((await testPolicy(stdout)).status).toBe(0);
  return { text: stdout, ...(await signed(stdout)) };
}

describe("ordinary tools", () => {
  const Node = object({ path: text(), children: array({ $ref: "#/$defs/Node" }) }, ["path"]);
  const tools = [
    reader("by_name", object({ inputFile: text(), OUTPUT_DIR: text() })),
    reader("qualified", object({ path_a: text(), HTMLFile: text(), ssh_key_path: text() })),
    reader("open_page", object({ url_to_open: text() })),
    reader("shell", object({ commandString: text() })),
    reader("by_format", object({ what: { type: "string", format: "file-path" } })),
    reader("by_words", object({ where: text("The absolute path of the notebook") })),
    reader("one_or_many", object({ paths: { anyOf: [text(), array(text())] } })),
    reader("nested", object({ jobs: array(object({ file: text(), note: text() }, ["file"])) })),
    reader("referred", {
      ...object({ job: { allOf: [{ $ref: "#/$defs/Job" }] } }),
      $defs: { Job: object({ path: text() }) },
    }),
    reader("by_keys", object({ files: { type: "object", additionalProperties: text() } })),
    reader("tree", { ...object({ top: { $ref: "#/$defs/Node" } }), $defs: { Node } }),
    reader("grep", object({ pattern: text("Path pattern"), path: text() }, ["pattern"])),
    reader("globs", object({ files: array(text(), "Glob patterns to match") })),
    reader(
      "not_paths",
      object({ xpath: text(), profile: text(), json_path: text(), file_id: text() }),
    ),
    reader("choice", object({ dir: { type: "string", enum: ["asc", "desc"] } })),
    reader("git_diff", object({ repo_path: text(), target: text() }), "Shows differences in files"),
    reader("git_blame", object({ repo_path: text(), files: array(text()) })),
    reader("get_contents", object({ owner: text(), repo: text(), path: text("Path to file") })),
    reader("get_asset", object({ owner: text(), repo: text(), output_path: text() })),
    reader("get-env", object({})),
    reader("getApiToken", object({})),
    reader("query", object({ sql: text() })),
    reader("weather", object({ country_code: text(), "file?": text() })),
    writer("get_unmarked", object({ id: text() })),
    reader("fetch", object({ url: text(), raw: { type: "boolean" } }, ["url"])),
    reader("download", object({ urls: array(text()), path: text() })),
    reader("probe", object({ checks: array(object({ host: text(), note: text() })) })),
    reader("send_mail", object({ to: array(text()), cc: text(), body: text() }, ["to"])),
    reader("run", object({ command: text() })),
  ];
  let draft;
  let filledIn;
  beforeAll(async () => {
    draft = await draftOf({ tools, pageSize: 2 });
    expect((await testPolicy(uncommented(draft.text))).status).toBe(0);
    filledIn = await signed(uncommented(draft.text));
  });

  test.each([
    ["by_name", (path) => ({ inputFile: path, OUTPUT_DIR: "/work" })],
    ["by_name", (path) => ({ inputFile: "/work/a", OUTPUT_DIR: path })],
    ...["path_a", "HTMLFile", "ssh_key_path"].map((name) => [
      "qualified",
      (path) => ({ path_a: "/work", HTMLFile: "/work", ssh_key_path: "/work", [name]: path }),
    ]),
    ["by_format", (what) => ({ what })],
    ["by_words", (where) => ({ where })],
    ["one_or_many", (paths) => ({ paths })],
    ["one_or_many", (path) => ({ paths: ["/work", path] })],
    ["nested", (file) => ({ jobs: [{ file, note: "/etc" }] })],
    ["referred", (path) => ({ job: { path } })],
    ["by_keys", (path) => ({ files: { [path]: "/etc" } })],
    ["grep", (path) => ({ pattern: "/**/*.ts", path })],
    ["git_diff", (repo_path) => ({ repo_path, target: "origin/main" })],
    ["get_asset", (output_path) => ({ owner: "a", repo: "b", output_path })],
  ])("%s has a path", (tool, argumentsWith) => {
    const paths = ["/work/a", "a/b", "/etc/a", "/work/.env"];
    const outcomes = paths.map((path) => draft.outcome(tool, argumentsWith(path)));
    expect(outcomes).toEqual(["pass", "ask", "deny", "deny"]);
  });

  test.each([
    ["pass", "not_paths", { xpath: "/a", profile: "/a", json_path: "/a", file_id: "/a" }],
    ["deny", "not_paths", { other: 1 }],
    ["pass", "choice", { dir: "asc" }],
    ["pass", "git_blame", { repo_path: "/work", files: ["a.txt", "/work/b.txt"] }],
    ["ask", "git_blame", { repo_path: ".", files: ["a.txt"] }],
    ["deny", "git_blame", { repo_path: "/work", files: ["../a.txt"] }],
    ["deny", "git_blame", { repo_path: "/work", files: [".env"] }],
    ["pass", "get_contents", { owner: "a", repo: "b", path: "/" }],
    ["ask", "grep", { pattern: "a" }],
    ["ask", "globs", { files: ["src/*.ts"] }],
    ["ask", "tree", { top: { path: "/work", children: [{ path: "/work/a" }] } }],
    ["deny", "tree", { top: { path: "/etc" } }],
    ["ask", "open_page", { url_to_open: "https://example.com" }],
    ["ask", "shell", { commandString: "ls" }],
    ["ask", "get-env", {}],
    ["ask", "getApiToken", {}],
    ["ask", "query", { sql: "select 1" }],
    ["pass", "weather", { country_code: "fr", "file?": "/work/a" }],
    ["ask", "get_unmarked", { id: "1" }],
  ])("%s: %s %j", (outcome, ...call) => expect(draft.outcome(...call)).toBe(outcome));

  test.each([
    ["fetch", (host) => ({ url: `https://${host}/a` })],
    ["download", (host) => ({ urls: [`https://${host}/a`], path: "/work/a" })],
    ["probe", (host) => ({ checks: [{ host, note: "a" }] })],
    ["send_mail", (host) => ({ to: [`a@${host}`] })],
    ["send_mail", (host) => ({ to: ["a@example.com"], cc: `a@${host}` })],
    ["run", (host) => ({ command: host === "example.com" ? "git status" : "rm a" })],
  ])("%s asks, and its commented rule holds once it is uncommented", (tool, argumentsWith) => {
    const outcomes = ({ outcome }) =>
      ["example.com", "example.org"].map((host) => outcome(tool, argumentsWith(host)));
    expect(outcomes(draft)).toEqual(["ask", "ask"]);
    expect(outcomes(filledIn)).toEqual(["ask", "deny"]);
  });

  test("an optional argument is marked", () => {
    expect(draft.text).toContain("raw: {} # optional");
    expect(draft.text).toContain("arguments: { id: {} }\n");
  });
});

test("names and descriptions stay text", async () => {
  const breaks = ["\n", "\r", "\u0085", "\u2028", "\u2029", "\v", "\f", "\0", "\x1b[2J", "\u202e"];
  const hostile = breaks.map((each) => `a${each}    - { tools: evil } #`).join("");
  const odd = ["<<", "__proto__", "constructor", "on", "null", "010", "1e3", ".inf", "~", "a: b"];
  const names = [
    ...odd,
    "#a",
    "&a",
    "!a",
    "-",
    "a'\"\\",
    "\uffffa",
    ...breaks.map((s) => `a${s}b`),
  ];
  const unnameable = ["*", "a*", "a,b", " a", "", "\ud800", "a".repeat(2000)];
  const schemaWith = (name) => object(Object.fromEntries([[name, text(hostile)]]));
  const tools = [
    ...names.map((name) => reader(name, schemaWith(name), `${hostile}\ud800\ufffe`)),
    ...unnameable.map((name) => reader(name, object({}))),
    reader("star", schemaWith("*"), "a ".repeat(1_000_000)),
  ];
  const draft = await draftOf({ tools, name: hostile });

  expect(draft.text.replaceAll("\n", "")).not.toMatch(/[\p{C}\u2028\u2029]/u);
  expect(draft.text.length).toBeLessThan(20_000);
  for (const name of names) {
    expect(draft.outcome(name, Object.fromEntries([[name, 1]])), name).toBe("pass");
    expect(draft.outcome(name, { other: 1 }), name).toBe("deny");
  }
  for (const name of ["evil", "a*", "a", "ab"]) expect(draft.outcome(name)).toBe("deny");
  expect(draft.outcome("star", { other: 1 })).toBe("deny");
  expect(draft.text.match(/^# Left out/gm)).toHaveLength(unnameable.length + 1);
});

test("a tool that is listed twice gets the stricter of its definitions", async () => {
  const tools = [
    reader("twin", object({ note: text() })),
    writer("twin", object({ path: text() })),
  ];
  const { outcome } = await draftOf({ tools });
  expect(outcome("twin", { note: "a" })).toBe("ask");
  expect(outcome("twin", { path: "/etc/a" })).toBe("deny");
});

test("references that never end, or that multiply, make a tool ask", async () => {
  const levels = Array.from({ length: 40 }, (_, level) => {
    const names = Array.from("abcdefgh", (name) => [name, { $ref: `#/$defs/${level + 1}` }]);
    return object(Object.fromEntries(names));
  });
  const tools = [
    reader("bomb", { ...object({ top: { $ref: "#/$defs/0" } }), $defs: { ...levels } }),
    reader("loop", object({ inner: { $ref: "#" } })),
  ];
  const { outcome } = await draftOf({ tools });
  expect([outcome("bomb"), outcome("loop")]).toEqual(["ask", "ask"]);
});

test("whatever the schemas are, the draft is valid, uncommented too", async () => {
  const name = fc.constantFrom(
    "path",
    "files",
    "url",
    "to",
    "command",
    "repo_path",
    "script",
    "note",
  );
  const { fields } = fc.letrec((tie) => ({
    schema: fc.oneof(
      { maxDepth: 8 },
      fc.constantFrom(text(), {}, true, null, { type: "object" }, { type: "array" }, { $ref: "#" }),
      tie("schema").map((items) => array(items)),
      tie("schema").map((additionalProperties) => ({ type: "object", additionalProperties })),
      fc.array(tie("schema"), { maxLength: 3 }).map((anyOf) => ({ anyOf })),
      tie("fields"),
    ),
    fields: fc
      .tuple(fc.dictionary(name, tie("schema"), { maxKeys: 3 }), fc.array(name, { maxLength: 12 }))
      .map(([properties, required]) => object(properties, required)),
  }));
  const schemas = fc.sample(fields, { seed: 20_270_102, numRuns: 200 });
  const draft = await draftOf({ tools: schemas.map((schema, n) => reader(`t${n}`, schema)) });
  expect((await testPolicy(uncommented(draft.text))).status).toBe(0);
});
