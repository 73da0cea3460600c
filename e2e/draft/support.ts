import { execFile } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createKernel, generateKey, issue } from "capgate";
import { parsePolicy } from "capgate/policy";
import { afterAll } from "vitest";

export const CLI = resolve("dist/cli.js");
export const FILESYSTEM = resolve("node_modules/.bin/mcp-server-filesystem");
export const SCRIPTED = resolve("e2e/draft/scripted-server.js");

/** A folder for one test file, and ways to run the built `capgate` in it. */
export function workplace() {
  const cwd = realpathSync(mkdtempSync(join(tmpdir(), "capgate-")));
  afterAll(() => rmSync(cwd, { recursive: true }));
  const write = (name, text) => writeFileSync(join(cwd, name), text);
  const capgate = (args, { input = "", env = {}, ...options } = {}) =>
    new Promise((done) => {
      const all = { cwd, maxBuffer: 2 ** 26, env: { ...process.env, ...env }, ...options };
      execFile(process.execPath, [CLI, ...args], all, (error, stdout, stderr) =>
        done({ status: error?.code ?? 0, stdout, stderr }),
      ).stdin.end(input);
    });
  /** The arguments that make `init` start a server that follows this script. */
  const scripted = (script, ...args) => {
    write("script.json", typeof script === "string" ? script : JSON.stringify(script));
    return ["--", process.execPath, SCRIPTED, join(cwd, "script.json"), ...args];
  };
  const testPolicy = (text) => capgate(["test", "-"], { input: text });
  return { cwd, write, capgate, scripted, testPolicy };
}

/** Signs a policy's text. `outcome` takes a call to its first server. */
export async function signed(text) {
  const policy = parsePolicy(text);
  const { privateKey: key, publicKey } = await generateKey();
  const token = await issue({ key, subject: publicKey, policy });
  const capability = await createKernel({ trustedIssuers: [publicKey] }).load(token);
  const [server_id] = Object.keys(policy.servers);
  const outcome = (tool_name, args = {}) => {
    const { verdict, unenforced } = capability.check({ server_id, tool_name, arguments: args });
    if (verdict === "deny") return "deny";
    return unenforced.includes("approval") ? "ask" : "pass";
  };
  return { policy, token, outcome };
}
