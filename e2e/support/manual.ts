// For running the manual's examples as they are written.

import { execFile } from "node:child_process";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll } from "vitest";
import { blocksOf, runExample, WRANGLER_ENV } from "./examples.ts";
import { agent, canonical, constraint, grant, issuer, mintGrants } from "./tokens.ts";

/** What the examples take as given. */
export const GIVEN = {
  issuerKey: issuer.hex,
  agentKey: agent.hex,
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
  return { cwd, env, read, write, sh };
}
