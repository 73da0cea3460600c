import { linkSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { entries, folderWith, guarded, realServer } from "./support.ts";

const NO = "protected_file";
const ANYTHING = entries({ tools: "*", arguments: "any" });

function workplace() {
  const place = folderWith(
    "w/policy.yaml",
    "w/notes/a.md",
    "w/real/token",
    "w/conf -> real",
    "w/state/counts-1.log",
    "w/shortcut -> policy.yaml",
    "w/dangling -> logs/calls.jsonl",
    "w/deep -> notes/sub",
    "w/notes/sub/",
  );
  linkSync(place.at("w/policy.yaml"), place.at("w/hard"));
  linkSync(place.at("w/state/counts-1.log"), place.at("w/hard.log"));
  const own = ["policy.yaml", "conf/token", "state", "logs/calls.jsonl"];
  return { ...place, own: own.map((name) => place.at(`w/${name}`)) };
}

test.each([true, false])(
  "with any arguments, and hints %s, no path writes one",
  async (hasHints) => {
    const { root, at, own } = workplace();
    const server = await realServer(root, at("w"));
    const isReadOnly = hasHints ? server.isReadOnly : undefined;
    const { call } = await guarded(ANYTHING, { ...server, own, isReadOnly });

    const names = [
      "policy.yaml",
      "shortcut",
      "hard",
      "hard.log",
      "real/token",
      "conf/token",
      "state/new",
    ];
    names.push("logs/calls.jsonl", "logs/CALLS.jsonl", "dangling", "deep/../policy.yaml");
    names.push(
      "deep/../../policy.yaml",
      `${"./".repeat(20_000)}policy.yaml`,
      "none/../policy.yaml",
    );
    for (const name of names)
      for (const path of [at(`w/${name}`), name, `~/w/${name}`])
        expect(await call("write_file", { path, content: "x" }), path.slice(-60)).toBe(NO);
    for (const name of ["w", "w/real", "w/conf", "w/state", ""])
      expect(await call("move_file", { source: at(name), destination: at("w/x") }), name).toBe(NO);
    expect(await call("move_file", { source: "notes", destination: "logs" })).toBe(NO);
    expect(readFileSync(at("w/policy.yaml"), "utf8")).toBe("text of w/policy.yaml");

    for (const [tool, args] of [
      ["list_directory", { path: at("w") }],
      ["directory_tree", { path: at("w") }],
      ["search_files", { path: at("w"), pattern: "policy.yaml" }],
      ["get_file_info", { path: at("w") }],
      ["read_text_file", { path: at("w/notes/a.md") }],
      ["write_file", { path: at("w/note.md"), content: "policy.yaml" }],
      ["edit_file", { path: "note.md", edits: [{ oldText: "policy.yaml", newText: own[0] }] }],
      ["write_file", { path: at("w/notes/policy.yaml"), content: "." }],
      ["create_directory", { path: at("w/new") }],
      ["move_file", { source: at("w/new"), destination: at("w/newer") }],
    ])
      expect(await call(tool, args), tool).toBe("ran");
    expect(await call("read_text_file", { path: own[0] })).toBe("ran");
    expect(await call("read_multiple_files", { paths: [own[0]] })).toBe("ran");
  },
);

test.each([true, false])("with hints %s, no path reads a secret one", async (hasHints) => {
  const { root, at, own } = workplace();
  linkSync(at("w/real/token"), at("w/twin"));
  const server = await realServer(root, at("w"));
  const isReadOnly = hasHints ? server.isReadOnly : undefined;
  const secrets = [at("w/conf/token")];
  const { call, answers } = await guarded(ANYTHING, {
    ...server,
    own: [own[0]],
    secrets,
    isReadOnly,
  });

  for (const path of [at("w/real/token"), "conf/token", "~/w/twin", "deep/../real/token"]) {
    expect(await call("read_text_file", { path }), path).toBe(NO);
    expect(await call("read_multiple_files", { paths: [own[0], path] }), path).toBe(NO);
    expect(await call("edit_file", { path, edits: [], dryRun: true }), path).toBe(NO);
  }
  expect(await call("move_file", { source: "real", destination: "other" })).toBe(NO);
  expect(JSON.stringify(answers)).not.toContain("text of");
  expect(await call("read_text_file", { path: own[0] })).toBe("ran");
  expect(await call("list_directory", { path: at("w/real") })).toBe("ran");
  expect(await call("search_files", { path: at("w"), pattern: "real/token" })).toBe("ran");
});

test("nor does a search, a resource or a prompt", async () => {
  const { at } = workplace();
  const scope = {
    grants: [{ server_id: "fs", tool_name: "*", operations: ["invoke"] }],
    resource_grants: [{ uri_pattern: "*", operations: ["read"] }],
    prompt_grants: [{ prompt_name: "*", operations: ["get"] }],
  };
  const secrets = [at("w/real/token")];
  const { call, send } = await guarded({ scope }, { secrets, isReadOnly: () => true });
  for (const [outcome, folder, file] of [
    [NO, "w", "w/conf/token"],
    ["ran", "w/notes", "w/notes/a.md"],
  ]) {
    for (const tool of ["grep", "search_code"])
      expect(await call(tool, { path: at(folder), pattern: "." })).toBe(outcome);
    expect(await call("open", { uri: `file://${at(file).replace("/w/", "/w\\")}` })).toBe(outcome);
    expect(await send("resources/read", { uri: `file://${at(file)}` })).toBe(outcome);
    expect(await send("prompts/get", { name: "p", arguments: { file: at(file) } })).toBe(outcome);
  }
});

test("other tools are held to the same, wherever the path stands", async () => {
  const { root, at, own } = workplace();
  const { call } = await guarded(ANYTHING, {
    own,
    address: { command: "x", cwd: root, env: { HOME: root } },
  });
  for (const [outcome, tool, args] of [
    [NO, "t", { anything: [{ at: own[0] }] }],
    [NO, "t", { files: { [own[0]]: "x" } }],
    [NO, "t", { uri: pathToFileURL(own[0]).href.replace("policy", "%70olicy") }],
    [NO, "t", { database: "file:w/policy.yaml" }],
    [NO, "t", { path: ` "${own[0]}" ` }],
    [NO, "t", { path: `${own[0]}\0.txt` }],
    [NO, "t", { directory: at("w/notes"), name: "../policy.yaml" }],
    [NO, "t", { outDir: at("w") }],
    [NO, "t", { remove: ["w/"] }],
    [NO, "delete_all", { anything: "~" }],
    [NO, "move_item", { from: "w", to: "x" }],
    [NO, "pack_directory", { anything: at("w") }],
    [NO, "create_entities", { entities: [{ name: "a", observations: [own[0]] }] }],
    ["ran", "create_entities", { entities: [{ name: at("w"), observations: [at("w"), "~"] }] }],
    ["ran", "create_relations", { relations: [{ from: at("w"), to: "~" }] }],
    ["ran", "save_profile", { about: "~", redirect: "w/" }],
    [NO, "read_pdf", { path: "a.pdf", output: own[0] }],
    [NO, "read_and_fix", { path: own[0] }],
    [NO, "update_list", { path: own[0] }],
    [NO, "rm", { what: "w" }],
    [NO, "search_and_replace", { path: at("w") }],
    [NO, "delete_project", { project_path: at("w") }],
    [NO, "run", { command: "echo x >policy.yaml", cwd: at("w") }],
    [NO, "run", { command: "/bin/mv w x" }],
    ["ran", "run", { command: "git add . && ls w", cwd: at("w") }],
    [NO, "delete", { path: "/" }],
    [NO, "create_directory", { path: at("w/logs/calls.jsonl") }],
    ["ran", "git_add", { repo_path: at("w/notes"), files: ["."] }],
    ["ran", "create_directory", { path: at("w") }],
    ["ran", "http_request", { path: "/" }],
    ["ran", "git_commit", { repo_path: at("w"), message: "policy.yaml" }],
    ["ran", "delete_rows", { table: "w", separator: "/" }],
    ["ran", "t", { data: "long ".repeat(50_000) }],
  ])
    expect(await call(tool, args), `${tool} ${JSON.stringify(args).slice(0, 99)}`).toBe(outcome);
});

test("a script hides no name in quotes, a message or another command", async () => {
  const { at } = folderWith("w/policy.yaml", "w/my keys/key");
  const own = [at("w/policy.yaml"), at("w/my keys/key")];
  const { call } = await guarded(ANYTHING, { own });
  const message = (text) => `git commit -m "$(cat <<'EOF'\n${text}\nEOF\n)"`;
  for (const [outcome, command] of [
    [NO, 'rm pol""icy.yaml'],
    [NO, "rm pol\\icy.yaml"],
    [NO, "rm 'my keys/key'"],
    [NO, "cd my\\ keys && rm key"],
    [NO, "eval echo -m 'a; rm policy.yaml'"],
    [NO, "git commit | eval echo -m 'a; rm policy.yaml'"],
    [NO, `git commit -m "a -m 'b "; rm policy.yaml; echo "'"`],
    [NO, "git commit # -m 'a\nrm policy.yaml #'"],
    [NO, 'git commit -m "a $(rm policy.yaml)"'],
    [NO, message("a\nEOF\nrm policy.yaml")],
    [NO, "ls . && rm -r 'a;b' ."],
    [NO, "d=.; rm -r $d"],
    [NO, "(echo .; true) | xargs rm -r"],
    [NO, "echo . > list; cat list | xargs rm -r"],
    [NO, "xargs rm -r <<EOF\n.\nEOF"],
    [NO, "cd policy.yaml; echo > policy.yaml"],
    [NO, "cd ../w && rm -r ../w"],
    [NO, "cp a x/policy.yaml ."],
    [NO, "mv 'x/my keys' ."],
    [NO, "cp x/key 'my keys'"],
    [NO, "cp -r x/w .."],
    [NO, "cp -r x/ ."],
    [NO, "cp -r x/.. ."],
    [NO, "cp -rT x ."],
    [NO, "cp -r x . -T"],
    [NO, "cp x/* ."],
    [NO, "mv a . x"],
    [NO, "mv a . && rm -r ."],
    ["ran", "mv src/b.js ."],
    ["ran", "cp -p ../x/n.txt 'a b' ./ && git mv src/c.js . && ls"],
    ["ran", "rm a && git add . && git commit -m \"Remove policy.yaml\" -m 'and more' 2>&1 | tail"],
    ["ran", message("Edit policy.yaml (it's #1)")],
    ["ran", "gh pr create --title 'Edit policy.yaml' --body 'It is in .'"],
    ["ran", `cd ${at("w")} && cat > notes.md <<'EOF'\nremove the $5 link\nEOF`],
  ])
    expect(await call("run", { command, cwd: at("w") }), command).toBe(outcome);
});

test.each(["w", "my files"])("a relative path may start from %s in a script", async (folder) => {
  const { at } = folderWith(`${folder}/policy.yaml`);
  const written = folder === "w" ? at(folder) : `"${at(folder)}"`;
  const address = { command: "sh", args: ["-c", `exec server ${written}`] };
  const { call } = await guarded(ANYTHING, { own: [at(`${folder}/policy.yaml`)], address });
  expect(await call("write_file", { path: "policy.yaml" })).toBe(NO);
  expect(await call("write_file", { path: "other.yaml" })).toBe("ran");
});

test("a long folder before many names is refused, and many names alone are not", async () => {
  const { call } = await guarded(ANYTHING, { own: workplace().own });
  const rows = Array.from({ length: 5000 }, (_, index) => `row ${index}`);
  expect(await call("t", { cwd: "a/".repeat(15_000), rows })).toBe("path_unresolved");
  expect(await call("t", { cwd: "a/b", ["x".repeat(200_000)]: rows })).toBe("ran");
});

test("text of any length is no path, though the server's folder is a link", async () => {
  const { at, own } = workplace();
  const { call } = await guarded(ANYTHING, { own, address: { command: "x", cwd: at("w/deep") } });
  for (const data of ["a".repeat(300), "語".repeat(100), "a".repeat(5000), "a/".repeat(9000)])
    expect(await call("t", { data })).toBe("ran");
});

test("the list may change, and a server's word that a tool writes outweighs its name", async () => {
  const { at } = workplace();
  const own = [];
  const { call } = await guarded(ANYTHING, { own, isReadOnly: () => false });
  expect(await call("list", { path: at("w") })).toBe("ran");
  own.push(at("w/policy.yaml"));
  expect(await call("list", { path: at("w") })).toBe(NO);
});
