import { linkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CLI, EVERYTHING, machine } from "./support.ts";

const { at, call, home } = machine(
  EVERYTHING,
  {
    ".claude/settings.json": "{}",
    ".mcp.json": '{ "env": { "API_TOKEN": "$TOKEN" } }',
    ".claude/settings.local.json": '{ "env": { "API_TOKEN": "abc" } }',
    "../dotfiles/claude/notes.md": "",
    "../elsewhere/notes.md": "",
    "kept/review/SKILL.md": "",
  },
  {
    "../home/.claude": "../dotfiles/claude",
    "../other/.claude": "../elsewhere",
    ".claude/skills/review": "../../kept/review",
    soft: ".claude/settings.json",
    dangling: "new/.claude/settings.json",
  },
);
linkSync(at(".claude/settings.json"), at("hard"));
const options = { env: { CLAUDE_CONFIG_DIR: at("config") }, flags: ["--protect", "own.json"] };

describe.concurrent("under a policy that grants everything", () => {
  test.each([
    "policy.yaml",
    "own.json",
    "soft",
    "hard",
    "dangling",
    "new/.CLAUDE/Settings.Later.json",
    "new/.mcp.json",
    "new/.claude/agents/a.md",
    "new/.claude/skills/a/SKILL.md",
    "plugin/hooks/hooks.json",
    ".claude/hooks/check.sh",
    "kept/review/SKILL.md",
    "config/settings.json",
    "config/plugins/a/b.js",
    "../dotfiles/claude/settings.json",
    "../other/.claude/settings.json",
    "../home/.local/state/capgate/hook-counts/counts-9.log",
    "/etc/claude-code/managed-settings.d/a.json",
    CLI,
  ])("%s cannot be written", async (name) => {
    const answer = await call("Write", { file_path: at(name), content: "{}" }, options);
    expect(answer).toMatchObject({
      outcome: "deny",
      reason: expect.stringContaining("no tool may"),
    });
  });

  test.each([
    ["deny", "NotebookEdit", { notebook_path: "policy.yaml", new_source: "" }],
    ["deny", "Bash", { command: "cat a > .claude/settings.json" }],
    ["deny", "Bash", { command: "cd .claude && echo > settings.json" }],
    ["deny", "Bash", { command: "git diff --output policy.yaml" }],
    ["pass", "Bash", { command: "git diff policy.yaml" }],
    ["pass", "Bash", { command: 'rm a && git add . && git commit -m "remove .mcp.json"' }],
    ["pass", "Bash", { command: "cp ../elsewhere/notes.md ." }],
    ["deny", "Bash", { command: "cp x/.mcp.json ." }],
    ["deny", "Bash", { command: "mv x/.claude ." }],
    ["deny", "Bash", { command: "cp -r x/. ." }],
    ["deny", "Bash", { command: "cp x/settings.json .claude" }],
    ["deny", "Bash", { command: "mv x new/.claude" }],
    ["deny", "mcp__fs__write_file", { path: "policy.yaml", content: "" }],
    ["deny", "mcp__fs__move_file", { source: at("a"), destination: at("new/.claude") }],
    ["deny", "Read", { file_path: at(".claude/settings.local.json") }],
    ["deny", "Bash", { command: 'cat .claude/settings.local".json"' }],
    ["deny", "Read", { file_path: at("config/.credentials.json") }],
    ["deny", "Read", { file_path: `${home}/.claude.json` }],
    ["pass", "Read", { file_path: at(".mcp.json") }],
    ["pass", "Read", { file_path: at("policy.yaml") }],
    ["pass", "Write", { file_path: `${home}/.claude/CLAUDE.md`, content: "" }],
    ["pass", "Write", { file_path: at(".vscode/settings.json"), content: "" }],
    ["pass", "Bash", { command: "python3 .claude/skills/review/run.py" }],
  ])("%s: %s %j", async (outcome, tool, input) => {
    const reason = outcome === "deny" ? expect.stringContaining("the policy covers this call") : "";
    expect(await call(tool, input, options)).toMatchObject({ outcome, reason });
  });
});
