// The guide and the configurations, from the packed package.

import * as fs from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { linkPackages } from "../support/example-apps.ts";
import { blocksOf } from "../support/examples.ts";
import { freePort } from "../support/lambda.ts";
import { useProject } from "../support/manual.ts";
import { ADMIN_SECRET, setUpTenant } from "../support/shell.ts";
import { background, PATIENT, temporaryTool } from "./support.ts";

const { cwd, env, read, write, sh } = useProject();
const GUIDE = "docs/guides/run-the-shell-on-your-machine.md";
const [install, startShell, serveTool, ...steps] = blocksOf(GUIDE, "sh");

beforeAll(async () => {
  const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync("package.json"));
  const installed = join(cwd, "node_modules/capgate");
  fs.rmSync(installed);
  for (const name of manifest.files.filter((entry) => !entry.startsWith("!")))
    fs.cpSync(name, join(cwd, "source", name), { recursive: true });
  // Without scripts, or npm would build again.
  write("source/package.json", JSON.stringify(manifest));
  await sh(`tar xf $(npm pack --silent ./source) && mv package ${installed}
    ln -sf ../capgate/dist/cli.js node_modules/.bin/capgate
    ln -s ../workerd/bin/workerd node_modules/.bin/workerd
    ln -s ../@modelcontextprotocol/server-filesystem/dist/index.js node_modules/.bin/mcp-server-filesystem`);
  linkPackages(cwd, ...Object.keys(manifest.dependencies), ...install.trim().split(" ").slice(2));
});

const inTerminal = (script, more) =>
  background("sh", ["-ec", script], { cwd, env: { ...env, XDG_STATE_HOME: cwd, ...more } });

test("the guide ends in a write by a stdio server that is held, approved and run", async () => {
  const [shellPort, gatePort] = [await freePort(), await freePort()];
  const onPorts = (text) =>
    text.replace(/8788|8080/g, (port) => (port === "8788" ? shellPort : gatePort));
  const shell = inTerminal(`${startShell.trim()} --port ${shellPort}`);
  await shell.until(/serving.*\n/);
  expect(shell.printed).toBe(onPorts(blocksOf(GUIDE, "text")[0]).replace("…", cwd));
  await inTerminal(onPorts(serveTool)).until(/serving/);

  const printed = await sh(onPorts(steps.join("")));
  expect(printed).toMatch(/\nexit code 3\n.*"status":"executed".*\nhello$/s);
  expect(read("catalog.yaml")).toMatch(
    /read_text_file: { risk: low }\n.*write_file: { risk: high }/s,
  );

  // The agent cannot go round the shell.
  const direct = await fetch(`http://127.0.0.1:${gatePort}/mcp`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${Buffer.from(read(".capgate/token.json")).toString("base64url")}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
    },
    body: '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}',
  });
  expect(await direct.text()).toMatch(/untrusted_issuer|not .*trusted/);
});

test("workerd alone runs the package's configuration", async () => {
  const [script] = blocksOf("docs/reference/shell-serve.md", "sh");
  const address = `127.0.0.1:${await freePort()}`;
  inTerminal(`${script.trim()} --socket-addr http=${address}`, { CAPGATE_ADMIN_KEY: ADMIN_SECRET });
  await expect
    .poll(async () => (await fetch(`http://${address}/healthz`)).status, PATIENT)
    .toBe(200);
  const { submit } = await setUpTenant(`http://${address}`, (await temporaryTool()).url);
  expect((await submit("t", { a: 1 })).result).toEqual({ a: 1 });
});

test("workerd and wrangler are given the same compatibility", () => {
  const [capnp, toml] = ["workerd.capnp", "wrangler.toml"].map((name) =>
    read(`node_modules/capgate/shell/${name}`).match(/(?<=compatibility\w+ = ).*?(?=,?$)/gm),
  );
  expect([capnp.length, capnp]).toEqual([2, toml]);
});

test("shell init writes a project that wrangler takes, and overwrites nothing", async () => {
  await sh("capgate shell init 'my shell'");
  const printed = await sh("cd 'my shell' && wrangler deploy --dry-run");
  expect(printed).toMatch(/Total Upload.*env\.TENANTS \(ShellTenant\)/s);

  for (const name of ["index.js", ".gitignore", "wrangler.jsonc"]) {
    await sh(`mkdir has-${name} && echo mine > has-${name}/${name}`);
    await expect(sh(`capgate shell init has-${name}`)).rejects.toThrow(`${name} exists`);
    expect(await sh(`cd has-${name} && ls -A && cat ${name}`)).toBe(`${name}\nmine\n`);
  }
});
