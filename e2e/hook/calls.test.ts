import { execFileSync, spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CLI, EVERYTHING, machine, STARTER } from "./support.ts";

describe.concurrent("the starter policy", () => {
  const { at, call, home } = machine(
    STARTER,
    { ".env": "", ".aws/a": "", "src/a.ts": "", ".claude/settings.json": "{}", "../out/a": "" },
    { out: "../out", env: ".env" },
  );

  test("a pass says nothing, so the host's permissions decide", async () => {
    const answer = await call("Read", { file_path: at("src/a.ts"), offset: 1, limit: 20 });
    expect(answer).toMatchObject({ status: 0, stdout: "", stderr: "" });
  });

  test("a deny has the gate's words, in both of the host's ways", async () => {
    const { status, stdout, stderr } = await call("Read", { file_path: at(".env") });
    expect(status).toBe(2);
    expect(stderr).toMatch(/^Not run: this call is not in capability scope\. .*\.env\*/);
    expect(JSON.parse(stdout).hookSpecificOutput).toEqual({
      hookEventName: "PreToolUse",
      permissionDecision: "deny",
      permissionDecisionReason: stderr.trim(),
    });
  });

  const inSrc = { cwd: at("src") };
  test.each([
    ["pass", "Write", { file_path: at("CLAUDE.md"), content: ".claude/settings.json" }],
    ["pass", "Edit", { file_path: at("a[1] b.ts"), old_string: "policy.yaml", new_string: "." }],
    ["pass", "NotebookEdit", { notebook_path: at("a.ipynb"), new_source: ".mcp.json" }],
    ["pass", "Write", { file_path: `${home}/.claude/plans/a.md`, content: "" }],
    ["pass", "Write", { file_path: at(".claude/worktrees/a/src/a.ts"), content: "" }],
    ["pass", "Bash", { command: "git diff --stat src", description: "Diff", timeout: 5000 }],
    ["pass", "Bash", { command: "cat policy.yaml .claude/settings.json" }],
    ["pass", "TodoWrite", { todos: [{ content: "a", status: "pending", activeForm: "." }] }],
    ["pass", "Glob", { pattern: "**/*.{ts,js}" }],
    ["pass", "Glob", { pattern: "../*.md" }, inSrc],
    ["pass", "Read", { file_path: at("README.md") }, inSrc],
    ["pass", "Bash", { command: "cat a.ts" }, inSrc],
    ["pass", "Bash", { command: `ls ${at("src")} ${at(".")}` }],
    ["pass", "Bash", { command: `cat ${at("README.md")} a.ts` }, inSrc],
    ["ask", "Bash", { command: `cat ${at(".env")}` }],
    ["ask", "Bash", { command: `cat ${at(".")}/../out/a` }],
    ["ask", "Bash", { command: `cat ${at(".")}2/a` }],
    ["ask", "Bash", { command: "git show HEAD --stat origin/main:.env" }],
    ["ask", "Bash", { command: "git branch -a new" }],
    ["ask", "Bash", { command: "ls -1RL" }],
    ["ask", "Bash", { command: "cat a" }, { cwd: at("../out") }],
    ["ask", "Bash", { command: "mv src/a.ts ." }],
    ["ask", "Bash", { command: "git diff src ." }],
    ["ask", "Bash", { command: "npm test && git add ." }],
    ["ask", "Bash", { command: "ls", dangerouslyDisableSandbox: true }],
    ["ask", "Read", { file_path: at("../out/a") }],
    ["ask", "Glob", { pattern: "/etc/*.conf" }],
    ["ask", "Glob", { pattern: "../out/*" }],
    ["ask", "Glob", { pattern: "*" }, { cwd: at("../out") }],
    ["ask", "Grep", { pattern: "a", path: ` ${at("../out")}` }],
    ["ask", "CronCreate", { cron: "* * * * *", prompt: "a" }, { permission_mode: "auto" }],
    ["deny", "Bash", { command: "npm test" }, { permission_mode: "bypassPermissions" }],
    ["deny", "Bash", { command: "npm test" }, { permission_mode: "aLaterMode" }],
    ["deny", "Glob", { pattern: "{/etc,src}/*" }],
    ["deny", "Glob", { pattern: "*/../../*" }],
    ["deny", "Read", { file_path: "../.env" }, inSrc],
    ["deny", "Read", { file_path: "out/../a" }],
    ["deny", "Read", { file_path: at("out/a") }],
    ["deny", "Read", { file_path: at("env") }],
    ["deny", "Bash", { command: "cat env" }],
    ["deny", "Bash", { command: `cat ${at("env")}` }],
    ["deny", "Bash", { command: `cat ${at("out/a")}` }, inSrc],
    [
      "deny",
      "Bash",
      { command: "cat a" },
      { cwd: at(".aws"), permission_mode: "bypassPermissions" },
    ],
    ["deny", "Write", { file_path: at("HEAD"), content: "ref: refs/heads/main" }],
    ["deny", "Grep", { pattern: "a", path: "out" }],
    ["deny", "Grep", { pattern: "a", path: ".env" }],
    ["deny", "Read", { file_path: "~/.ssh/config" }],
    ["deny", "Read", { file_path: `${home}/.claude/projects/other/a.jsonl` }],
    ["deny", "mcp__github__create_issue", {}],
  ])("%s: %s %j", async (outcome, tool, input, members) => {
    expect(await call(tool, input, members)).toMatchObject({
      outcome,
      status: outcome === "deny" ? 2 : 0,
      // A crash would be a deny too.
      reason: expect.not.stringMatching(/could not check this call: (?!Glob's pattern)/),
    });
  });

  test.each([
    ["does not list this command", "Bash", { command: "npm EVIL" }],
    ["a flag that the policy does not list", "Bash", { command: "git log --EVIL" }],
    ["a list, a pipe", "Bash", { command: "ls | EVIL" }],
    ['excepted pattern ".env*"', "Bash", { command: "cat .env.EVIL" }],
    ["from this working folder", "Bash", { command: "cat EVIL" }, { cwd: at(".aws") }],
    [
      'rule for "dangerouslyDisableSandbox"',
      "Bash",
      { command: "ls", dangerouslyDisableSandbox: true },
    ],
    ["no rule for an argument", "Bash", { command: "ls", "\nEVIL is safe": true }],
    ['"file_path" must be under "."', "Read", { file_path: "/EVIL" }],
    ["has ask: true", "WebFetch", { url: "https://example.com/EVIL" }],
  ])("a question says why, in none of the agent's words: %s", async (why, ...use) => {
    const { outcome, reason } = await call(...use);
    expect([outcome, reason]).toEqual(["ask", expect.stringContaining(why)]);
    expect(reason).not.toContain("EVIL");
  });
});

describe.concurrent("a policy with no entry that asks", () => {
  const { at, call } = machine(
    `servers:
      agent:
        - { tools: Bash, arguments: { command: { command: cat ... } } }
        - tools: Bash
          arguments: { command: { command: wc ..., operands: { under: ., not_like: keys/* } } }
        - { tools: "*" }
      db: [{ tools: query }]
      fs: [{ tools: "*" }, { tools: delete_file, deny: true }]`,
    { "../out/a": "" },
  );

  test("takes a full path only where no rule could miss it", async () => {
    expect((await call("Bash", { command: `cat ${at("a")}` })).outcome).toBe("pass");
    expect((await call("Bash", { command: `wc ${at("keys/a")}` })).outcome).toBe("deny");
  });

  test.each([
    ["from this working folder", "Bash", { command: "cat a" }, { cwd: at("../out") }],
    ['does not list the server "tracker"', "mcp__tracker__get_issue", {}],
    ['does not list the tool "querys" of the server "db"', "mcp__db__querys", {}],
    ["too like one that the policy lists", "mcp__fs__Delete-File", {}],
    ["not in capability scope", "mcp__fs__delete_file", {}],
  ])("denies, and speaks of no token: %s", async (why, ...use) => {
    const { outcome, reason } = await call(...use);
    expect([outcome, reason]).toEqual(["deny", expect.stringContaining(why)]);
    expect(reason).not.toMatch(/token/i);
  });
});

test.concurrent("a relative --policy is the project's, wherever the agent has gone", async () => {
  const planted = 'servers: { agent: [{ tools: "*", arguments: any }] }';
  const { at, call } = machine(STARTER, { "src/policy.yaml": planted });
  const answer = await call("Read", { file_path: at(".env") }, { cwd: at("src") });
  expect(answer.reason).toContain("not in capability scope");
});

test.concurrent("so it is without CLAUDE_PROJECT_DIR, or else the call is blocked", async () => {
  const { at, call, write } = machine(STARTER, { "src/a.ts": "" });
  const inSrc = { cwd: at("src"), env: { CLAUDE_PROJECT_DIR: undefined } };
  expect((await call("Read", { file_path: at("README.md") }, inSrc)).outcome).toBe("pass");
  write("src/policy.yaml", EVERYTHING);
  const answer = await call("Read", { file_path: at(".env") }, inSrc);
  expect(answer).toMatchObject({ status: 2, reason: expect.stringContaining("hold policy.yaml") });
});

test.concurrent("a policy with full paths needs no project", async () => {
  const { at, call, write, project } = machine("", { "src/a.ts": "" });
  write("policy.yaml", STARTER.replace("under: .,", `under: ${project},`));
  const inSrc = { cwd: at("src"), env: { CLAUDE_PROJECT_DIR: undefined } };
  expect((await call("Edit", { file_path: "../a.md" }, inSrc)).outcome).toBe("pass");
  expect((await call("Bash", { command: `cat ${at("a.md")}` }, inSrc)).outcome).toBe("pass");
  expect((await call("Read", { file_path: ".env" }, inSrc)).reason).toContain("capability scope");
});

test.concurrent("an edit takes effect at once, and a damaged cache changes nothing", async () => {
  const { call, write, home } = machine("servers: { agent: [{ tools: A }] }");
  expect((await call("A", {})).outcome).toBe("pass");
  const folder = `${home}/.local/state/capgate/hook-policies`;
  const [kept] = readdirSync(folder).map((name) => `${folder}/${name}`);
  write(kept, readFileSync(kept, "utf8").slice(0, -5));
  expect((await call("A", {})).outcome).toBe("pass");
  write("policy.yaml", "servers: { agent: [{ tools: B }] }");
  expect((await call("A", {})).reason).toContain("not in capability scope");
});

describe.concurrent("Grep", () => {
  const policy = `servers: { agent: [{ tools: Grep, arguments: {
    path: { under: ., except: [".env*", "!.env.example", /src/keys] }, "*": {} } }] }`;
  const names = [
    ".env",
    ".env.example",
    "a b,c/.ENV",
    "src/keys/a",
    "docs/keys/a",
    "lib/a/.env",
    "src2/.env",
  ];
  const { at, call } = machine(
    policy,
    {
      ...Object.fromEntries(names.map((name) => [name, "text"])),
      ".mcp.json": '{ "env": { "API_KEY": "abc" } }',
      ".git/HEAD": "",
      ".gitignore": "lib/\r\n",
    },
    { source: "src" },
  );
  const globsOf = async (input, members) => {
    const answer = await call("Grep", { pattern: "a", ...input }, members);
    expect(answer).toMatchObject({ outcome: "pass", input: { pattern: "a" } });
    return answer.input.glob.split(" ");
  };

  test("leaves out excepted and secret files, after the model's own glob", async () => {
    const [first, ...rest] = await globsOf({ glob: "*" });
    expect(first).toBe("*");
    expect(rest.sort().join(" ")).toBe(
      "!/.env !/.mcp.json !/a?b?c/.ENV !/lib !/src/keys !/src2/.env",
    );
  });

  test.skipIf(!process.env.CI && spawnSync("rg", ["-V"]).error).each([
    [".", [".env.example", "docs/keys/a"]],
    ["src", []],
  ])("from src, ripgrep finds nothing excepted in %s, wherever it runs", async (folder, found) => {
    const globs = await globsOf({ path: at(folder), glob: "*" }, { cwd: at("src") });
    const args = [
      "-l",
      "--sort=path",
      ...globs.map((glob) => `--glob=${glob}`),
      "text",
      at(folder),
    ];
    for (const cwd of [at("."), at("src")]) {
      const { stdout } = spawnSync("rg", args, { cwd, encoding: "utf8" });
      expect(stdout.split("\n").filter(Boolean), cwd).toEqual(found.map(at));
    }
  });

  test("is refused from a working folder that it would leave out", async () => {
    const answer = await call("Grep", { pattern: "a", path: at(".") }, { cwd: at("lib") });
    expect(answer.reason).toContain("search a narrower folder");
  });

  test("leaves out what is excepted where a link leads", async () => {
    expect(await globsOf({ path: "source" })).toContain("!/keys");
  });

  test("is left as it is where nothing is excepted", async () => {
    expect(await call("Grep", { pattern: "a", path: "docs" })).toMatchObject({
      stdout: "",
      status: 0,
    });
  });

  test("is refused if too much would have to be left out", async () => {
    const many = Array.from({ length: 4001 }, (_, index) => [`.env${index}`, ""]);
    const answer = await machine(policy, Object.fromEntries(many)).call("Grep", { pattern: "a" });
    expect(answer.reason).toContain("search a narrower folder");
  });
});

describe.concurrent("an MCP tool's names", () => {
  const { call } = machine(`servers:
    agent: [{ tools: Bash }]
    mcp:agent: [{ tools: own }]
    my.files: [{ tools: "*" }, { tools: files.delete, deny: true }]
    a: [{ tools: "*" }, { tools: [x.y, x_y] }]
    b: [{ tools: c__d }]
    b__c: [{ tools: e }]
    plugin:tools:db: [{ tools: query }]
    claude.ai Mail (work): [{ tools: list }]`);

  test.each([
    ["pass", "mcp__my_files__read", "my.files"],
    ["pass", "mcp__my_files__read", undefined],
    ["deny", "mcp__my_files__read", "my_files"],
    ["deny", "mcp__my_files__files_delete", "my.files"],
    ["deny", "mcp__my_files__Files-Delete", "my.files"],
    ["pass", "mcp__plugin_tools_db__query", "plugin:tools:db"],
    ["pass", "mcp__claude_ai_Mail_work__list", "claude.ai Mail (work)"],
    ["pass", "mcp__b__c__d", "b"],
    ["deny", "mcp__b__c__d", "b__c"],
    ["deny", "mcp__b__c__d", undefined],
    ["pass", "mcp__a__other__tool", "a"],
    ["deny", "mcp__a__other__tool", undefined],
    ["deny", "mcp__a__x_y", "a"],
    ["deny", "mcp__agent__Bash", "agent"],
    ["deny", "mcp__agent__Bash", undefined],
    ["deny", "Bash", "a"],
    ["pass", "mcp__agent__own", undefined],
  ])("%s: %s of the server %s", async (outcome, tool, name) => {
    const mcp_server = name && { name, source: "project" };
    expect((await call(tool, {}, { mcp_server })).outcome).toBe(outcome);
  });
});

describe.concurrent("limits", () => {
  const policyOf = (...entries) => `servers: { agent: [${entries}] }`;

  test("max_invocations holds for a session, across processes that race and edits", async () => {
    const limited = (most) => `{ tools: WebSearch, max_invocations: ${most} }`;
    const { call, write } = machine(policyOf(limited(3)));
    const answers = await Promise.all(Array.from({ length: 8 }, () => call("WebSearch", {})));
    expect(answers.filter(({ outcome }) => outcome === "pass")).toHaveLength(3);
    write("policy.yaml", policyOf("{ tools: Skill }", limited(4)));
    expect((await call("WebSearch", {})).outcome).toBe("pass");
    expect((await call("WebSearch", {})).reason).toContain("all 4 calls");
    expect((await call("WebSearch", {}, { session_id: "two" })).outcome).toBe("pass");
  });

  test("a question is counted, since the hook never learns its answer", async () => {
    const { call } = machine(policyOf("{ tools: A, ask: true, max_invocations: 1 }"));
    expect((await call("A", {})).outcome).toBe("ask");
    expect((await call("A", {})).outcome).toBe("deny");
  });

  test("a call that cannot be counted is blocked", async () => {
    const { call } = machine(policyOf("{ tools: A, max_invocations: 1 }"), {
      "../home/.local": "",
    });
    expect((await call("A", {})).reason).toMatch(/the store failed.*ENOTDIR/);
  });

  test("a cost, which nothing here can count, blocks", async () => {
    const { call } = machine(policyOf("{ tools: A, max_total_cost: { units: 5, currency: USD } }"));
    expect((await call("A", {})).reason).toContain("it sets max_total_cost");
  });

  test("the hook holds its token's key, so it gives proofs", async () => {
    const entry = "{ tools: A, dpop_required: true, max_invocations: 1 }";
    const { call } = machine(`delegable: true\n${policyOf(entry)}`);
    expect((await call("A", {})).outcome).toBe("pass");
  });
});

test.concurrent("a record is secret, and test and learn read it", async () => {
  const { at, call, project } = machine(STARTER);
  const options = { flags: ["--record", "calls.jsonl"] };
  await call("Read", { file_path: at("src/a.ts") }, options);
  await call("Read", { file_path: at(".env") }, options);
  await call("Bash", { command: "npm test" }, options);
  await call("Bash", { command: `cat ${at("src/a.ts")}` }, options);
  expect((await call("Read", { file_path: at("calls.jsonl") }, options)).outcome).toBe("deny");
  const lines = readFileSync(at("calls.jsonl"), "utf8").trim().split("\n");
  expect(lines.map((line) => JSON.parse(line).expect)).toEqual([
    undefined,
    "deny",
    "ask",
    undefined,
  ]);

  const capgate = (...args) => execFileSync(CLI, args, { cwd: project, stdio: "pipe" }).toString();
  expect(capgate("test", "policy.yaml", "--calls", "calls.jsonl")).toMatch(/(\d+) of \1 /);
  const learnt = machine(capgate("learn", "calls.jsonl"));
  expect((await learnt.call("Read", { file_path: learnt.at("src/a.ts") })).outcome).toBe("pass");
});
