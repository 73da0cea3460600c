import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { stepsOf, useProject } from "../support/manual.ts";
import { CLI, machine, STARTER } from "./support.ts";

const PAGE = "docs/guides/protect-a-coding-agent.md";
const block = (language) =>
  new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, "s").exec(readFileSync(PAGE, "utf8"))[1];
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
