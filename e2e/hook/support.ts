import { spawn } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { afterAll } from "vitest";

export const CLI = resolve("dist/cli.js");
export const STARTER = fs.readFileSync("examples/policies/claude-code.yaml", "utf8");
export const EVERYTHING = `servers:
  agent: [{ tools: "*", arguments: any }]
  fs: [{ tools: "*", arguments: any }]`;

const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "capgate-hook-")));
afterAll(() => fs.rmSync(top, { recursive: true }));

/** What Claude Code makes of a hook that has ended. */
function answerOf(status, stdout, stderr) {
  const said = stdout.startsWith("{") ? JSON.parse(stdout).hookSpecificOutput : undefined;
  const outcome = status === 2 ? "deny" : (said?.permissionDecision ?? "pass");
  const reason = said?.permissionDecisionReason ?? stderr;
  return { outcome, reason, input: said?.updatedInput, status, stdout, stderr };
}

/** A home, and a project with the policy in it. Names are from the project. */
export function machine(policy, files = {}, links = {}) {
  const root = fs.mkdtempSync(join(top, "m-"));
  const [home, project] = [join(root, "home"), join(root, "project")];
  const at = (name) => resolve(project, name);
  const made = (name) => fs.mkdirSync(dirname(at(name)), { recursive: true }) ?? "";
  const write = (name, text) => {
    made(name);
    fs.writeFileSync(at(name), text);
  };
  for (const [name, text] of Object.entries({ "policy.yaml": policy, ...files })) write(name, text);
  for (const [name, target] of Object.entries(links)) {
    made(name);
    fs.symlinkSync(target, at(name));
  }
  const env = { PATH: process.env.PATH, HOME: home, CLAUDE_PROJECT_DIR: project };

  /** With the members that Claude Code 2.1 sends. */
  const event = (tool_name, tool_input, members = {}) =>
    JSON.stringify({
      session_id: "one",
      transcript_path: join(home, ".claude/projects/project/one.jsonl"),
      cwd: project,
      permission_mode: "default",
      effort: { level: "medium" },
      hook_event_name: "PreToolUse",
      tool_name,
      tool_input,
      tool_use_id: "toolu_1",
      ...members,
    });

  /** Without `input`, standard input stays open. */
  function start([program, ...args], input, options = {}) {
    const child = spawn(program, args, {
      cwd: options.cwd ?? project,
      env: { ...env, ...options.env },
    });
    const printed = { stdout: "", stderr: "" };
    for (const name of Object.keys(printed))
      child[name].on("data", (chunk) => (printed[name] += chunk));
    child.stdin.on("error", () => undefined);
    if (input !== undefined) child.stdin.end(input);
    const answer = new Promise((done) =>
      child.on("close", (status) => done(answerOf(status, printed.stdout, printed.stderr))),
    );
    return Object.assign(answer, { child });
  }

  const hook = (...flags) => [process.execPath, CLI, "hook", "--policy", "policy.yaml", ...flags];
  const call = (tool, input, { flags = [], env, ...members } = {}) =>
    start(hook(...flags), event(tool, input, members), { env, cwd: members.cwd });
  return { home, project, at, write, event, start, hook, call };
}
