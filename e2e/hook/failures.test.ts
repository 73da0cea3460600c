// The host runs the tool unless it is told no, so each of these has to end in a no.

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { CLI, EVERYTHING, machine, STARTER } from "./support.ts";

const { at, event, hook, start, call } = machine(EVERYTHING, { "broken.yaml": "servers: [" });
const good = event("Bash", { command: "ls" });
const blocked = (cause) => ({ status: 2, reason: expect.stringContaining(cause) });
const withFlags = (...flags) => [process.execPath, CLI, "hook", ...flags];

describe.concurrent("a failure blocks", () => {
  test.each([
    [[], "required option '--policy"],
    [["--policy", "policy.yaml", "--observe"], "unknown option"],
    [["--policy", "-"], "takes a file"],
    [["--policy", "none.yaml"], "no such file"],
    [["--policy", "broken.yaml"], "broken.yaml: line 1"],
    [["--policy", "policy.yaml", "--record", "none/calls"], "no such file"],
  ])("with the flags %j", async (flags, cause) => {
    expect(await start(withFlags(...flags), good)).toMatchObject(blocked(cause));
  });

  test.each([
    ["nothing", "", "standard input"],
    ["no object", "[]", "must be an object"],
    ["no text", Buffer.from([0xc3, 0x28]), "not UTF-8"],
    ["another event", event("A", {}, { hook_event_name: "PostToolUse" }), "must be PreToolUse"],
    ["no session", event("A", {}, { session_id: undefined }), "session_id"],
    ["a relative cwd", event("A", {}, { cwd: "." }), "full path"],
    ["no path", event("Write", {}), "file_path must be a string"],
    ["a name twice", good.replace('"command"', '"command":"a","command"'), "duplicate"],
    ["too much", event("A", { content: "a".repeat(9 << 20) }), "longer than"],
  ])("with %s as its input", async (_, input, cause) => {
    expect(await start(hook(), input)).toMatchObject(blocked(cause));
  });

  test("with input that never ends", async () => {
    expect(await start(hook("--timeout", "1s"))).toMatchObject(blocked("no answer within 1 s"));
  });

  test("with a disk that never answers", async () => {
    execFileSync("mkfifo", [at("pipe.yaml")]);
    const answer = await start(withFlags("--policy", "pipe.yaml", "--timeout", "3s"), good);
    expect(answer).toMatchObject({ outcome: "deny", status: null });
    expect(answer.reason).toContain("no answer within 3 s");
  });

  test("on a signal", async () => {
    const running = start(hook());
    // More than a pipe holds, so it is written only once the hook has begun to read.
    running.child.stdin.write(" ".repeat(4 << 20), () => running.child.kill("SIGTERM"));
    expect(await running).toMatchObject(blocked("SIGTERM"));
  });

  test("when part of the installation is missing", async () => {
    for (const name of readdirSync("dist").filter((each) => /^cli.*\.js$/.test(each)))
      cpSync(`dist/${name}`, at(`half/dist/${name}`));
    cpSync("package.json", at("half/package.json"));
    const command = [process.execPath, at("half/dist/cli.js"), "hook", "--policy", "policy.yaml"];
    expect(await start(command, good)).toMatchObject(blocked("core.js"));
  });
});

describe.concurrent("the printed settings", async () => {
  const odd = machine(EVERYTHING, { "it's $HOME/policy.yaml": STARTER });
  const flags = ["--policy", "it's $HOME/policy.yaml", "--print-settings"];
  const [{ hooks }] = JSON.parse((await odd.start(withFlags(...flags), "")).stdout).hooks
    .PreToolUse;
  const [{ command }] = hooks;
  const run = (text, env) => odd.start(["/bin/sh", "-c", text], good, { cwd: "/", env });

  test("work from any folder, with no PATH", async () => {
    expect(hooks).toEqual([{ type: "command", command, timeout: 30, onFailure: "block" }]);
    expect(await run(command, { PATH: "" })).toMatchObject({ status: 0, stdout: "" });
  });

  test("block when Node is gone, or out of memory", async () => {
    expect((await run(command.replace(process.execPath, odd.at("node")))).status).toBe(2);
    const starved = await run(`ulimit -c 0; ${command}`, {
      NODE_OPTIONS: "--max-old-space-size=2",
    });
    expect(starved).toMatchObject({ status: 2, stderr: expect.stringMatching(/memory|OOM/) });
  });
});

test.concurrent("a large file passes, and so does an event with a byte-order mark", async () => {
  const content = "a/b ".repeat(1 << 20);
  expect((await call("Write", { file_path: at("a"), content })).outcome).toBe("pass");
  expect(await start(hook(), `\ufeff${good}\r\n`)).toMatchObject({ status: 0, stdout: "" });
});
