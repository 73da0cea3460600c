// Follows the manual's guides step by step, as far as that goes without an account.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { promisify } from "node:util";
import { createKernel } from "capgate";
import { readToken, signedTokenText } from "capgate/core";
import { withCapability } from "capgate/lambda";
import { afterAll, beforeAll, expect, test } from "vitest";
import { serveWorkers, shellFrom } from "../build/workerd.ts";
import { blocksOf, WRANGLER_ENV } from "./support/examples.js";
import { freePort } from "./support/lambda.js";
import { agent, issuer } from "./support/tokens.js";

const cwd = fs.mkdtempSync(join(tmpdir(), "capgate-"));
const read = (name) => fs.readFileSync(join(cwd, name), "utf8").trim();
const write = (name, text) => fs.writeFileSync(join(cwd, name), text);
const env = {
  ...WRANGLER_ENV,
  PATH: join(cwd, "node_modules/.bin") + delimiter + process.env.PATH,
};
const run = async (...command) => (await promisify(execFile)(...command, { cwd, env })).stdout;
const sh = (script) => run("sh", ["-ec", script]);
const without = (command, script) => script.replace(new RegExp(`^${command}.*\n`, "m"), "");

const [keysAndToken, writeWorkers, serveLocally, tryIt, deploy] = blocksOf("docs/worker.md", "sh");

// A folder that stands for a clone, and for a project that has installed the package.
beforeAll(async () => {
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
  await sh(without("npm ci", keysAndToken));
  await sh(blocksOf("docs/getting-started.md", "sh").join(""));
});
afterAll(() => fs.rmSync(cwd, { recursive: true }));

test("getting started prints what its comments say", async () => {
  const examples = blocksOf("docs/getting-started.md", "js");
  expect(examples).toHaveLength(2);
  for (const example of examples) {
    write("check.mjs", example);
    const promised = [...example.matchAll(/^console\.log.* \/\/ (.*\n)/gm)].map(([, line]) => line);
    expect(await sh("node check.mjs")).toBe(promised.join(""));
  }
});

test("the gate's guide ends in a gate that serves, and that deploys", async ({
  onTestFinished,
}) => {
  await sh(writeWorkers);
  const [settings] = blocksOf("docs/worker.md", "toml");
  const filledIn = settings.replace("<the public key>", read(".capgate/my-issuer.pub"));
  write(
    "wrangler.toml",
    fs.readFileSync("wrangler.toml", "utf8").replace(/# services.*/s, filledIn),
  );

  const address = `127.0.0.1:${await freePort()}`;
  const flags = `--ip ${address.replace(":", " --port ")} --inspector-port 0`;
  const options = { cwd, env, detached: true, stdio: "ignore" };
  const wrangler = spawn("sh", ["-c", `${serveLocally.trim()} ${flags}`], options);
  // The whole group, or workerd would stay.
  onTestFinished(() => process.kill(-wrangler.pid, "SIGKILL") && once(wrangler, "exit"));
  await expect
    .poll(() => sh(tryIt.replaceAll("localhost:8787", address)), { timeout: 60_000, interval: 500 })
    .toMatch(/^ran .*\/read\?path=%2Fworkspace%2Fa\.txt\n.*"code":"out_of_scope"/);

  const [envelope] = blocksOf("docs/worker.md", "json");
  const body = envelope.replace(/"<the token.*>"/, read(".capgate/token.json"));
  const answer = await fetch(`http://${address}/v1/evaluate`, { method: "POST", body });
  expect((await answer.json()).reason).toContain(
    "read_file on server fs is not in capability scope",
  );

  const dryRun = without("npx wrangler login", deploy).replaceAll("deploy", "deploy --dry-run");
  expect((await sh(dryRun)).match(/Total Upload/g)).toHaveLength(3);
});

test("the Lambda guide bundles the function that the template names", async () => {
  const [steps] = blocksOf("docs/lambda.md", "sh");
  await sh(steps.slice(0, steps.indexOf("sam deploy")));
  const template = read("examples/lambda/template.yaml");
  const placeOf = (key) => join(cwd, "examples/lambda", template.match(`${key}: (.*)`)[1]);
  expect(fs.existsSync(placeOf("ContentUri"))).toBe(true);

  const event = {
    version: "2.0",
    rawPath: "/read",
    rawQueryString: "path=/workspace/a.txt",
    headers: { "x-chio-capability": read(".capgate/token.json") },
    requestContext: { http: { method: "GET" } },
  };
  write(
    "invoke.mjs",
    `process.env.CHIO_TRUSTED_ISSUERS = '["${read(".capgate/my-issuer.pub")}"]';
    const { handler } = await import(${JSON.stringify(join(placeOf("CodeUri"), "app.mjs"))});
    console.log((await handler(${JSON.stringify(event)}, {})).body);`,
  );
  expect(await sh("node invoke.mjs")).toContain("read /workspace/a.txt");
});

test("the direct invocation in the Lambda guide runs", async () => {
  const [event] = blocksOf("docs/lambda.md", "json").map((block) => JSON.parse(block));
  const trustedIssuers = read(".capgate/my-issuer.pub");
  const handler = withCapability(
    { trustedIssuers, authorize: () => true, log: false },
    (call) => call,
  );
  const call = await handler({ ...event, capability: read(".capgate/token.json") }, {});
  expect(call.arguments).toEqual(event.arguments);
});

test("a deployed shell takes the manual's policy, catalog and keys", async ({ onTestFinished }) => {
  const [provision, configure] = blocksOf("docs/shell.md", "console")[0].split("\n\n");
  await sh(provision.match(/^\(umask.*/m)[0]);
  const bindings = {
    CAPGATE_ADMIN_KEY: read(".capgate/admin.key"),
    DEFAULT__FINANCE_HOOK: "https://hooks.example/finance",
    DEFAULT__BILLING_AUTH: "Bearer billing",
  };
  const runtime = await serveWorkers([await shellFrom("dist/shell.js", { bindings })]);
  onTestFinished(() => runtime.dispose());

  const [policy, catalog] = blocksOf("docs/shell-configuration.md", "json");
  write("policy.json", policy.replace(/<the issuer.*>/, read("issuer.pub")));
  write("catalog.json", catalog);
  const printed = await sh(configure.replace("https://…", (await runtime.ready).origin));
  expect(printed).toMatch(/agent:support.*approver:on-call.*kernel_key/s);
});

test("the manual's token gives the manual's finding", async () => {
  const [text] = blocksOf("docs/tokens.md", "json");
  const body = { ...JSON.parse(text), issuer: issuer.hex, subject: agent.hex };
  const signature = issuer.sign(
    signedTokenText(readToken({ ...body, signature: "00".repeat(64) })),
  );
  const kernel = createKernel({ trustedIssuers: [issuer.hex], clock: () => body.issued_at });
  const call = { server_id: "fs", tool_name: "read_file", arguments: { path: "/etc/passwd" } };
  const { grants } = await kernel.explain({ ...body, signature }, call);
  expect(grants).toEqual(blocksOf("docs/explaining.md", "json").map((block) => JSON.parse(block)));
});
