import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { afterAll } from "vitest";

/** A folder for one test file, with a shell in it that finds the built `capgate`. */
export function commandLine() {
  const cwd = mkdtempSync(join(tmpdir(), "capgate-"));
  afterAll(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "bin"));
  symlinkSync(resolve("dist/cli.js"), join(cwd, "bin/capgate"));
  const env = { PATH: join(cwd, "bin") + delimiter + process.env.PATH };
  return {
    cwd,
    write: (name, content) => writeFileSync(join(cwd, name), content),
    read: (name) => readFileSync(join(cwd, name), "utf8"),
    sh(command, input) {
      const options = { cwd, env, input, encoding: "utf8" };
      const { status, stdout, stderr } = spawnSync("sh", ["-c", command], options);
      return { status, stdout, stderr };
    },
  };
}
