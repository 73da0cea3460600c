import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ruleTest } from "#core";
import { stepsOf, useProject } from "../support/manual.ts";
import { CLI, machine, STARTER } from "./support.ts";

const PAGE = "docs/guides/protect-a-coding-agent.md";
const text = readFileSync(PAGE, "utf8");
const block = (language, index = 0) =>
  [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "gs"))][index][1];
const project = useProject();

test("the guide's commands print what it shows", async () => {
  Object.assign(project.env, { HOME: project.cwd, XDG_STATE_HOME: "", CLAUDE_PROJECT_DIR: "" });
  const [copy, print, attempt] = stepsOf("protect-a-coding-agent");
  const output = block("json")
    .replace("/usr/local/bin/node", process.execPath)
    .replace("/usr/local/lib/node_modules/capgate/dist/cli.js", CLI)
    .replace("/Users/me", project.cwd);
  await project.follow([copy, { ...print, output }, attempt]);
});

test("its entries for an MCP server fit into the starter", async () => {
  const { call } = machine(STARTER.replace("\nservers:\n", `$&${block("yaml")}`));
  expect((await call("mcp__github__get_issue", { number: 1 })).outcome).toBe("pass");
  expect((await call("mcp__github__create_issue", { title: "A" })).outcome).toBe("ask");
});

test("each command and flag in its table passes the starter's rules", () => {
  const rules = parse(STARTER, { merge: true })
    .servers.agent.filter((entry) => entry.arguments.command)
    .map((entry) => ruleTest(entry.arguments.command));
  const rows = /Commands that pass.*\n.*\n((?:\|.*\n)+)/.exec(text)[1].trim().split("\n");
  const commands = rows.flatMap((row) => {
    const [, starts, flags] = row
      .split("|")
      .map((cell) => cell.split("`").filter((_, at) => at % 2));
    return starts.map((start) => [start, ...flags].join(" "));
  });
  expect(commands).toContain("git show HEAD --stat");
  expect(commands.filter((each) => !rules.some((passes) => passes(each)))).toEqual([]);
});

test("its policy from scratch takes the arguments that Claude Code sends", async () => {
  const { at, call } = machine(block("yaml", 1));
  const answers = await Promise.all([
    call("Write", { file_path: at("a.ts"), content: "a" }),
    call("Read", { file_path: at("a.ts"), limit: 5 }),
    call("Bash", { command: "npm test", description: "Test" }),
    call("Bash", { command: "npm test", dangerouslyDisableSandbox: true }),
    call("Read", { file_path: at(".env") }),
  ]);
  expect(answers.map(({ outcome }) => outcome).join(" ")).toBe("pass pass pass deny deny");
});
