// The packed package, installed in a folder outside the checkout, and the examples run against it.

import { execFileSync } from "node:child_process";
import {
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { afterAll, beforeAll, expect, test } from "vitest";
import { serveWorkers, workerFrom } from "../../build/workerd.ts";
import { launchChromium, serveFiles } from "../support/browser.ts";
import { canonical, constraint, grant, issuer, mintGrants } from "../support/tokens.ts";

const project = mkdtempSync(join(tmpdir(), "capgate-"));
const inProject = (...names) => join(project, ...names);
const tool = (name) => resolve("node_modules/.bin", name);
const run = (command, args, env) =>
  execFileSync(command, args, {
    cwd: project,
    encoding: "utf8",
    env: { PATH: process.env.PATH, HOME: process.env.HOME, ...env },
  });

const token = canonical(
  mintGrants(
    grant([constraint("path_prefix", "/workspace")], { server_id: "files", tool_name: "read" }),
  ),
);
const variables = { CHIO_TRUSTED_ISSUERS: JSON.stringify([issuer.hex]) };
const entries = Object.keys(JSON.parse(readFileSync("package.json")).exports).filter(
  (entry) => !entry.endsWith(".json"),
);
let tarball;
let installed;

beforeAll(() => {
  // From a copy without scripts: some versions of npm would rebuild dist/ under the other tests.
  const { scripts: _, ...manifest } = JSON.parse(readFileSync("package.json"));
  cpSync("dist", inProject("source/dist"), { recursive: true });
  writeFileSync(inProject("source/package.json"), JSON.stringify(manifest));
  tarball = inProject(run("npm", ["pack", "--silent", "./source"]).trim());
  writeFileSync(inProject("package.json"), '{ "type": "module" }');
  execFileSync("npm", ["install", "--silent", "--prefer-offline", tarball], { cwd: project });
  installed = Object.keys(JSON.parse(readFileSync(inProject("package-lock.json"))).packages);

  cpSync("examples", project, { recursive: true });
  for (const name of ["hono", "@modelcontextprotocol/server", "@types/node"]) {
    mkdirSync(dirname(inProject("node_modules", name)), { recursive: true });
    symlinkSync(resolve("node_modules", name), inProject("node_modules", name));
  }
});
afterAll(() => rmSync(project, { recursive: true }));

test("it brings only noble and idb with it", () => {
  expect(installed).toEqual([
    "",
    ...["@noble/ed25519", "@noble/hashes", "capgate", "idb"].map((name) => `node_modules/${name}`),
  ]);
});

test("publint and are-the-types-wrong find nothing", () => {
  expect(run(tool("publint"), ["run", tarball, "--strict"])).toContain("All good");
  const { analysis } = JSON.parse(
    run(tool("attw"), [tarball, "--profile", "esm-only", "--format", "json", "--entrypoints", "."]),
  );
  expect(
    analysis.problems.filter(({ resolutionKind }) => !/node10|cjs/.test(resolutionKind)),
  ).toEqual([]);
});

test("the types of every entry compile in a strict project", () => {
  writeFileSync(
    inProject("entries.ts"),
    entries
      .map((entry, index) => `export * as entry${index} from "capgate${entry.slice(1)}";`)
      .join("\n"),
  );
  expect(
    run(tool("tsc"), [
      "--strict",
      "--noEmit",
      "--module",
      "nodenext",
      "--types",
      "node",
      "entries.ts",
    ]),
  ).toBe("");
});

test.each(["node", "browser", "workerd"])(
  "under the condition %s, a class is the same in every entry",
  (condition) => {
    cpSync("e2e/support/shell/identities.js", inProject("identities.js"));
    const names = entries.map((entry) => `capgate${entry.slice(1)}`);
    const printed = run(process.execPath, [`--conditions=${condition}`, "identities.js", ...names]);
    expect(JSON.parse(printed)).toEqual({
      shared: expect.arrayContaining(["InputError", "ShellError"]),
      differing: [],
      strangers: [],
    });
  },
);

test("its command checks a token", () => {
  writeFileSync(inProject("token.json"), token);
  const flags = [
    "--server",
    "files",
    "--tool",
    "read",
    "--args",
    '{"path":"/workspace/a"}',
    "--expect",
    "pending_approval",
  ];
  expect(run("node_modules/.bin/capgate", ["check", "token.json", ...flags], variables)).toContain(
    "covers the call",
  );
});

test("the Vite page greys out what is not covered", async ({ onTestFinished }) => {
  run(tool("vite"), ["build", "vite"]);
  const names = readdirSync(inProject("vite/dist"), { recursive: true }).filter((name) =>
    name.includes("."),
  );
  const site = await serveFiles(
    Object.fromEntries(
      names.map((name) => [`/${name}`, readFileSync(inProject("vite/dist", name))]),
    ),
  );
  onTestFinished(site.close);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(site.origin);
  await page.getByText("Read the notes").click();
  expect(await page.getByText("Read the passwords").isDisabled()).toBe(true);
});

async function serveExample(name, onTestFinished) {
  const worker = await workerFrom(inProject(name, "worker.js"), { bindings: variables });
  const runtime = await serveWorkers([worker], {
    handleRuntimeStdio: (...streams) => streams.map((stream) => stream.resume()),
  });
  onTestFinished(() => runtime.dispose());
  return (await runtime.ready).origin;
}

const headers = { "x-chio-capability": token };

test("the Hono Worker runs only what is covered", async ({ onTestFinished }) => {
  const origin = await serveExample("hono", onTestFinished);
  expect(await (await fetch(`${origin}/read?path=/workspace/a`, { headers })).text()).toBe(
    "read /workspace/a\n",
  );
  expect((await fetch(`${origin}/read?path=/etc/passwd`, { headers })).status).toBe(403);
  expect((await fetch(`${origin}/health`)).status).toBe(200);
});

test("the MCP server lists and runs only what is covered", async ({ onTestFinished }) => {
  const url = new URL("/mcp", await serveExample("mcp", onTestFinished));
  const client = new Client({ name: "test", version: "1.0.0" });
  await client.connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }));
  onTestFinished(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(["read"]);
  const calling = (name) => client.callTool({ name, arguments: { path: "/workspace/a" } });
  expect((await calling("read")).content[0].text).toBe("read /workspace/a");
  expect((await calling("delete")).isError).toBe(true);
});

test("the Lambda handler runs only what is covered", () => {
  const statusFor = (path) => {
    const event = {
      version: "2.0",
      rawPath: "/read",
      rawQueryString: `path=${path}`,
      headers,
      requestContext: { http: { method: "GET" } },
    };
    const script = `const { handler } = await import("./lambda/node/app.js"); console.log((await handler(${JSON.stringify(event)}, {})).statusCode);`;
    return run(process.execPath, ["--input-type=module", "-e", script], variables)
      .trim()
      .split("\n")
      .at(-1);
  };
  expect([statusFor("/workspace/a"), statusFor("/etc/passwd")]).toEqual(["200", "403"]);
});
