// The packed package, installed in a folder outside the checkout, and the examples run against it.

import { execFileSync, spawnSync } from "node:child_process";
import * as fs from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { createShellClient } from "capgate/shell/client";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { serveWorkers, shellFrom } from "../../build/workerd.ts";
import { linkPackages, testExamples, token, variables } from "../support/example-apps.ts";
import { WRANGLER_ENV } from "../support/examples.ts";
import { call, mint } from "../support/tokens.ts";
import { postEvaluate, startWorker } from "../support/worker.ts";
import { testMiddlewareExamples } from "./middleware-examples.ts";

const project = fs.mkdtempSync(join(tmpdir(), "capgate-"));
const inProject = (...names) => join(project, ...names);
const tool = (name) => resolve("node_modules/.bin", name);
const run = (command, args, env) =>
  execFileSync(command, args, {
    cwd: project,
    encoding: "utf8",
    env: { PATH: process.env.PATH, HOME: process.env.HOME, ...env },
  });
const filesIn = (folder) =>
  fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.statSync(join(folder, name)).isFile());

const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync("package.json"));
const entries = Object.keys(manifest.exports).filter((entry) => !entry.endsWith(".json"));

/** What working in a clone leaves behind. */
const LEFT_BEHIND = [
  ".capgate/issuer.pem",
  "shell/.dev.vars",
  "examples/hono/.dev.vars",
  "examples/hono/.wrangler/state.sqlite",
  "examples/vite/dist/index.html",
  "examples/vite/node_modules/a/index.js",
  "examples/lambda/python/__pycache__/app.pyc",
];
const isLeftBehind = (name) => /(?:^|\/)(?:\.|dist\/|node_modules\/|__pycache__\/)/.test(name);

let tarball;
let installed;

beforeAll(() => {
  // From a copy without scripts: some versions of npm would rebuild dist/ under the other tests.
  const filter = (path) => !/^(?:node_modules|\.git|\.capgate|\.wrangler)$/.test(basename(path));
  const source = fs.mkdtempSync(join(tmpdir(), "capgate-"));
  fs.cpSync(".", source, { recursive: true, filter });
  fs.writeFileSync(join(source, "package.json"), JSON.stringify(manifest));
  for (const name of LEFT_BEHIND) {
    fs.mkdirSync(dirname(join(source, name)), { recursive: true });
    fs.writeFileSync(join(source, name), "");
  }
  tarball = inProject(run("npm", ["pack", "--silent", source]).trim());
  fs.rmSync(source, { recursive: true });

  fs.writeFileSync(inProject("package.json"), '{ "type": "module" }');
  execFileSync("npm", ["install", "--silent", "--prefer-offline", tarball], { cwd: project });
  installed = Object.keys(JSON.parse(fs.readFileSync(inProject("package-lock.json"))).packages);
  linkPackages(project, "@types/node");
  // The examples get their own node_modules, so that the types cannot lean on what is in it.
  fs.cpSync(inProject("node_modules/capgate/examples"), inProject("examples"), { recursive: true });
});
afterAll(() => fs.rmSync(project, { recursive: true }));

test("it holds the build, the manual, the examples and the configurations, and nothing else", () => {
  const under = (folder, names) => names.map((name) => `${folder}/${name}`);
  const shipped = filesIn(inProject("node_modules/capgate"));
  expect(shipped.sort()).toEqual(
    [
      ...["CHANGELOG.md", "LICENSE", "README.md", "SECURITY.md", "package.json"],
      ...[
        "wrangler.toml",
        "shell/wrangler.toml",
        "shell/workerd.capnp",
        "shell/workerd-serve.capnp",
      ],
      ...under("dist", filesIn("dist")),
      ...under("docs", filesIn("docs")),
      ...under(
        "examples",
        filesIn("examples").filter((name) => !isLeftBehind(name)),
      ),
    ].sort(),
  );
  expect(shipped.filter((name) => /\.test\.|(?<!\.d)\.ts$|\.map$/.test(name))).toEqual([]);
});

function deployed(configuration, script) {
  const flags = ["--dry-run", "-c", `node_modules/capgate/${configuration}`];
  const outdir = inProject("deployed", script);
  const printed = run(tool("wrangler"), ["deploy", ...flags, "--outdir", outdir], WRANGLER_ENV);
  return { printed, file: join(outdir, script) };
}

test("its wrangler.toml deploys a gate that runs", async () => {
  const { printed, file } = deployed("wrangler.toml", "worker.js");
  expect(printed).toContain("env.CHIO_TRUSTED_ISSUERS");
  const worker = await startWorker(variables, file);
  onTestFinished(worker.stop);
  const response = await postEvaluate(worker.url, { request: call(), capability: mint() });
  expect((await response.json()).code).toBe("capability_only");
});

test("its shell/wrangler.toml deploys a shell that runs", async () => {
  const { printed, file } = deployed("shell/wrangler.toml", "shell.js");
  expect(printed).toContain("env.TENANTS (ShellTenant)");
  const key = "an-admin-secret-of-at-least-32-characters";
  const runtime = await serveWorkers([
    await shellFrom(file, { bindings: { CAPGATE_ADMIN_KEY: key } }),
  ]);
  onTestFinished(() => runtime.dispose());
  const admin = createShellClient({ url: (await runtime.ready).origin, key });
  expect((await admin.request("GET", "/v1/status")).tenant).toBe("default");
});

test("it brings only noble and idb with it", () => {
  expect(installed).toEqual([
    "",
    ...["@noble/ed25519", "@noble/hashes", "capgate", "idb"].map((name) => `node_modules/${name}`),
  ]);
});

test("publint and are-the-types-wrong find nothing", () => {
  expect(run(tool("publint"), ["run", tarball, "--strict"])).toContain("All good");
  // Through a pipe, attw exits before it has written all of a long report.
  run("sh", [
    "-c",
    '"$0" "$1" --profile esm-only --format json > attw.json',
    tool("attw"),
    tarball,
  ]);
  const { analysis } = JSON.parse(fs.readFileSync(inProject("attw.json")));
  expect(Object.keys(analysis.entrypoints)).toEqual(Object.keys(manifest.exports));
  expect(
    analysis.problems.filter(({ resolutionKind }) => !/node10|cjs/.test(resolutionKind)),
  ).toEqual([]);
});

test("no optional peer can be found there, so the next tests import and compile without them", () => {
  const { resolve: find } = createRequire(inProject("package.json"));
  for (const name of Object.keys(manifest.peerDependencies))
    expect(() => find(name), name).toThrow(/Cannot find module/);
});

test("without workerd, shell serve says what to install, and makes no folder", () => {
  const args = ["shell", "serve", "--data", "data", "--port", "0"];
  expect(() => run("node_modules/.bin/capgate", args)).toThrow(
    /needs workerd.*npm install workerd/,
  );
  expect(fs.existsSync(inProject("data"))).toBe(false);
});

const FRAMEWORKS = ["./express", "./fastify", "./hono"];

function expectToCompile(folder, some) {
  const lines = some.map(
    (entry, index) => `export * as entry${index} from "capgate${entry.slice(1)}";`,
  );
  fs.writeFileSync(join(folder, "entries.ts"), lines.join("\n"));
  const flags = ["--strict", "--noEmit", "--module", "nodenext", "--types", "node"];
  const compiled = spawnSync(tool("tsc"), [...flags, "entries.ts"], {
    cwd: folder,
    encoding: "utf8",
  });
  expect([compiled.stdout, compiled.status]).toEqual(["", 0]);
}

test("the types of every entry but the middleware compile in a strict project", () => {
  expectToCompile(
    project,
    entries.filter((entry) => !FRAMEWORKS.includes(entry)),
  );
});

test("those of the middleware compile beside their frameworks", () => {
  const folder = inProject("with-frameworks");
  fs.cpSync(inProject("node_modules/capgate"), join(folder, "node_modules/capgate"), {
    recursive: true,
  });
  linkPackages(folder, "@types/express", "fastify", "hono");
  expectToCompile(folder, FRAMEWORKS);
});

test.each(["node", "browser", "workerd"])(
  "under the condition %s, a class is the same in every entry",
  (condition) => {
    fs.cpSync("e2e/package/identities.js", inProject("identities.js"));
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
  fs.writeFileSync(inProject("token.json"), token);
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

test.each([
  ["ai-sdk.js", "ai"],
  ["openai-agents.js", "@openai/agents"],
  ["langchain.js", "langchain @langchain/core"],
  ["mcp-server.js", "@modelcontextprotocol/server @modelcontextprotocol/client"],
])("the example agents/%s runs with only %s installed", (name, packages) => {
  const folder = inProject("agents", name);
  fs.cpSync(inProject("node_modules/capgate/examples/agents"), folder, { recursive: true });
  linkPackages(folder, "zod", ...packages.split(" "));
  const lines = run(process.execPath, [join(folder, name)])
    .trim()
    .split("\n");
  expect(lines.filter((line) => !line.includes("capgate.decision"))).toEqual([
    "The text of /workspace/notes.txt",
    expect.stringMatching(/^Not run: .* must be under \/workspace/),
  ]);
});

testExamples(inProject("examples"));
testMiddlewareExamples(inProject("examples"));
