// For running the manual's examples as they are written.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect } from "vitest";
import { blocksOf, runExample, WRANGLER_ENV } from "./examples.ts";
import { agent, canonical, constraint, grant, issuer, mintGrants, mintOwn } from "./tokens.ts";

/** What the examples take as given. */
export const GIVEN = {
  issuerKey: issuer.hex,
  agentKey: agent.hex,
  token: canonical(
    mintOwn([
      grant([], {
        server_id: "fs",
        tool_name: "read_file",
        arguments: { path: { under: "/workspace", except: ".env" } },
      }),
      grant([], { server_id: "files", tool_name: "read" }),
    ]),
  ),
};

/** The same for the released manual, whose token is Chio's. */
export const GIVEN_AT_RELEASE = {
  ...GIVEN,
  token: canonical(
    mintGrants(
      grant([constraint("path_prefix", "/workspace")], { server_id: "fs", tool_name: "read_file" }),
      grant([], { server_id: "files", tool_name: "read" }),
    ),
  ),
};

/** A page's examples continue one another. `before` is what they take as given, `after` uses them. */
export function runPage(page, before, after, edit = (code) => code) {
  runExample([before, edit(blocksOf(page, "js").join("")), after].join("\n"), GIVEN);
}

const FILE = /Save this as\s`(?<name>\S+)`:\n\n```\w+\n(?<text>.*?)^```/;
const COMMANDS = /^```sh\n(?<commands>.*?)^```\n(?:[^`#]*```text\n(?<output>.*?)^```)?/;
const STEP = new RegExp(`${FILE.source}|${COMMANDS.source}`, "gms");

/** The files that a guide has its reader save and the commands that it has them run, in order. */
export const stepsOf = (guide) =>
  [...fs.readFileSync(`docs/guides/${guide}.md`, "utf8").matchAll(STEP)].map(
    ({ groups }) => groups,
  );

export const without = (command, script) => script.replace(new RegExp(`^${command}.*\n`, "m"), "");

/** A folder that stands for a clone, and for a project that has installed the package. */
export function useProject() {
  const cwd = fs.mkdtempSync(join(tmpdir(), "capgate-"));
  const env = {
    ...WRANGLER_ENV,
    PATH: join(cwd, "node_modules/.bin") + delimiter + process.env.PATH,
  };
  const read = (name) => fs.readFileSync(join(cwd, name), "utf8").trim();
  const write = (name, text) => fs.writeFileSync(join(cwd, name), text);
  const sh = async (script) =>
    (await promisify(execFile)("sh", ["-ec", script], { cwd, env })).stdout;

  /** Commands must print what the guide shows after them, and nothing else. A last `…` is the rest. */
  async function follow(steps) {
    for (const { name, text, commands, output = "" } of steps) {
      if (name) {
        write(name, text);
        continue;
      }
      // `capgate check` exits with 1 or 3, so a failure is known by what it prints.
      const printed = await sh(`exec 2>&1; set +e\n${commands}exit 0`);
      const shown = output.replace(/…\n$/, "");
      expect(shown === output ? printed : printed.slice(0, shown.length), commands).toBe(shown);
    }
  }

  beforeAll(() => {
    fs.mkdirSync(join(cwd, "node_modules/.bin"), { recursive: true });
    fs.mkdirSync(join(cwd, "dist"));
    const links = [
      [".", "node_modules/capgate"],
      ["dist/cli.js", "node_modules/.bin/capgate"],
      ...["wrangler", "esbuild"].map((name) => [`node_modules/.bin/${name}`]),
      ...fs.readdirSync("dist").map((name) => [`dist/${name}`]),
    ];
    for (const [target, name = target] of links) fs.symlinkSync(resolve(target), join(cwd, name));
    fs.cpSync("examples", join(cwd, "examples"), { recursive: true });
    write("package.json", "{}");
  });
  afterAll(() => fs.rmSync(cwd, { recursive: true }));
  return { cwd, env, read, write, sh, follow };
}

/** A project with the policy, the keys and the token of getting-started.md. */
export function useStartedProject() {
  const project = useProject();
  beforeAll(() => project.follow(stepsOf("getting-started")));
  return project;
}
