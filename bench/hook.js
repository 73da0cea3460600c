// `capgate hook` from its start to its exit, beside a Node that does nothing.

import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { printTable, round3 } from "./measure.js";

const RUNS = 15;

function entries(count, terms = "") {
  const entry = (_, index) =>
    `    - { tools: T${index}, arguments: { path: { under: /w/${index}, except: .env } }${terms} }\n`;
  return `servers:\n  agent:\n${Array.from({ length: count }, entry).join("")}`;
}

export default function hook() {
  const root = mkdtempSync(join(tmpdir(), "capgate-bench-"));
  const project = join(root, "project");
  for (let folder = 0; folder < 500; folder++) {
    mkdirSync(join(project, `${folder}`), { recursive: true });
    for (let file = 0; file < 100; file++) writeFileSync(join(project, `${folder}/${file}.ts`), "");
  }
  const starter = readFileSync("examples/policies/claude-code.yaml", "utf8");
  const file_path = join(project, "0/0.ts");
  const call = (name, policy, tool_name, tool_input) => {
    writeFileSync(join(root, name), policy);
    const event = { hook_event_name: "PreToolUse", session_id: "a", cwd: project };
    const args = [resolve("dist/cli.js"), "hook", "--policy", join(root, name)];
    return { name, args, input: JSON.stringify({ ...event, tool_name, tool_input }), times: [] };
  };
  const cases = [
    { name: "node -e 0", args: ["-e", "0"], times: [] },
    call("A policy of one entry", entries(1), "T0", { path: "/w/0/a" }),
    call("The same, counted", entries(1, ", max_invocations: 99"), "T0", { path: "/w/0/a" }),
    call("A policy of 1,000 entries", entries(1000), "T0", { path: "/w/0/a" }),
    call("Starter: Read", starter, "Read", { file_path }),
    call("Starter: Bash", starter, "Bash", { command: "git status --short" }),
    call("Starter: Write 4 MB", starter, "Write", { file_path, content: "a b\n".repeat(1e6) }),
    call("Starter: Grep 50,000 files", starter, "Grep", { pattern: "a" }),
  ];

  // In turns, so that a busy moment costs each the same.
  for (let run = 0; run < RUNS; run++)
    for (const { name, args, input, times } of cases) {
      const start = performance.now();
      const { status, stderr } = spawnSync(process.execPath, args, { input, env: { HOME: root } });
      times.push(performance.now() - start);
      if (status !== 0) throw new Error(`${name}: ${stderr}`);
    }
  const medians = cases.map(({ times }) => times.sort((one, other) => one - other)[RUNS >> 1]);
  const rows = cases.map(({ name }, at) => [
    name,
    round3(medians[at]),
    round3(medians[at] / medians[0]),
  ]);
  printTable("The hook, from start to exit", ["Call", "ms", "Times Node's own start"], rows);
  rmSync(root, { recursive: true });
}
