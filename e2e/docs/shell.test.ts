// Follows the guide to deploying the shell from the installed package, as far as that goes without an
// account. e2e/shell/start.test.ts runs the pages that use the development shell.

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { createShellClient } from "capgate/shell/client";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { serveWorkers, shellFrom, workerFrom } from "../../build/workerd.ts";
import { blocksOf } from "../support/examples.ts";
import { freePort } from "../support/lambda.ts";
import { useProject, without } from "../support/manual.ts";

const { cwd, env, read, write, sh } = useProject();
const [keys, tool, worker, deploy, , configure, addKeys, runCall, serveLocally, localAddress] =
  blocksOf("docs/guides/deploy-the-shell.md", "sh");
const [policy, catalog] = blocksOf("docs/reference/shell-configuration.md", "json");

/** A link to the checkout would hide a file or a dependency that the package lacks. */
async function installPackage() {
  const { scripts: _, ...manifest } = JSON.parse(fs.readFileSync("package.json"));
  for (const name of ["node_modules", "dist"]) fs.rmSync(join(cwd, name), { recursive: true });
  for (const name of manifest.files.filter((entry) => !entry.startsWith("!")))
    fs.cpSync(name, join(cwd, "source", name), { recursive: true });
  // Without scripts, or npm would build again.
  write("source/package.json", JSON.stringify(manifest));
  await sh("npm install --silent --prefer-offline ./$(npm pack --silent ./source)");
  fs.symlinkSync(resolve("node_modules/.bin/wrangler"), join(cwd, "node_modules/.bin/wrangler"));
}

beforeAll(async () => {
  await installPackage();
  await sh(keys + tool + worker);
});

const policyWith = (members) =>
  JSON.stringify({ trustedIssuers: [read(".capgate/my-issuer.pub")], ...members });

/** Serves a shell until the test ends. Gives its URL, and a way to run commands as its admin. */
async function serveShell(entry, options, ...others) {
  const key = read(".capgate/admin.key");
  const bindings = { CAPGATE_ADMIN_KEY: key, ...options.bindings };
  const runtime = await serveWorkers([await shellFrom(entry, { ...options, bindings }), ...others]);
  onTestFinished(() => runtime.dispose());
  const url = (await runtime.ready).origin;
  const asAdmin = (script) =>
    sh(`export CAPGATE_SHELL_URL=${url} CAPGATE_SHELL_KEY=${key}\n${script}`);
  return { url, asAdmin };
}

test("the deploy guide's Workers are ready to upload", async () => {
  // Signing in and setting a secret have no dry run.
  const offline = without("npx wrangler secret", without("npx wrangler login", deploy));
  const printed = await sh(offline.replaceAll("deploy", "deploy --dry-run"));
  expect(printed.match(/Total Upload/g)).toHaveLength(2);
  expect(printed).toMatch(/env\.TENANTS \(ShellTenant\).*env\.DEFAULT__BILLING \(my-billing\)/s);
});

test("the deploy guide ends in a refund that is held, approved and run", async () => {
  const port = await freePort();
  const flags = `--ip 127.0.0.1 --port ${port} --inspector-port 0`;
  const wrangler = spawn("sh", ["-c", `${serveLocally.trim()} ${flags}`], {
    cwd,
    env: { ...env, WRANGLER_REGISTRY_PATH: join(cwd, "registry") },
    detached: true,
    stdio: "ignore",
  });
  // The whole group, or workerd would stay.
  onTestFinished(() => process.kill(-wrangler.pid, "SIGKILL") && once(wrangler, "exit"));
  const statusOfPage = async () => (await fetch(`http://127.0.0.1:${port}`)).status;
  await expect.poll(statusOfPage, { timeout: 60_000, interval: 250 }).toBe(200);

  const address = localAddress.replace("localhost:8787", `127.0.0.1:${port}`);
  const printed = await sh(address + configure + addKeys + runCall);
  expect(printed).toMatch(/kernel_key.*\nexit code 3\n.*"executed".*"result":{"refunded":500}/s);
});

test("a deployed shell takes the manual's policy, catalog and keys", async () => {
  const bindings = {
    DEFAULT__FINANCE_HOOK: "https://hooks.example/finance",
    DEFAULT__BILLING_AUTH: "Bearer billing",
  };
  const { asAdmin } = await serveShell("dist/shell.js", { bindings });
  write("policy.json", policy.replace(/<the issuer.*>/, read(".capgate/my-issuer.pub")));
  write("catalog.json", catalog);
  write("token.json", read(".capgate/token.json"));
  const printed = await asAdmin(`capgate shell policy --set policy.json
    capgate shell catalog --set catalog.json
    ${blocksOf("docs/reference/shell-configuration.md", "sh").join("")}
    capgate shell status`);
  expect(printed).toMatch(/agent:support.*approver:on-call.*kernel_key/s);
});

test("the manual's guards and actuator work in a deployed shell", async () => {
  const [ownGuard] = blocksOf("docs/reference/shell-guards.md", "js");
  write("own-shell.js", ownGuard);
  write("actuator.js", blocksOf("docs/reference/shell-execution.md", "js")[0]);
  const { url, asAdmin } = await serveShell(
    join(cwd, "own-shell.js"),
    { serviceBindings: { DEFAULT__TOOLS: "tools" } },
    await workerFrom(join(cwd, "actuator.js"), { name: "tools" }),
  );

  const settings = blocksOf("docs/reference/shell-guards.md", "json").map((text) =>
    JSON.parse(text),
  );
  write("policy.json", policyWith(Object.assign({}, ...settings)));
  const low = { risk: "low" };
  const operations = { pay: low, read_file: low, fetch: low, slack_post: low };
  const tools = { type: "http", url: "https://tools/", binding: "DEFAULT__TOOLS", operations };
  write("catalog.json", JSON.stringify({ actuators: { tools } }));
  await asAdmin(`capgate shell policy --set policy.json
    capgate shell catalog --set catalog.json
    capgate issue --key .capgate/my-issuer.pem --subject .capgate/support.pub --grant 'tools/*' > all.json
    capgate shell add-key bot --role agent --capability all.json > bot.json`);
  const client = createShellClient({ url, key: JSON.parse(read("bot.json")).key });
  const submit = (operation, parameters) =>
    client.submit({ actuator: "tools", operation, parameters });

  const paid = await submit("pay", { amount: 1200 });
  expect(paid.result).toEqual({ paid: 1200, reference: paid.id });
  expect(paid.receipt.evidence).toContainEqual({ guard_name: "office-hours", verdict: true });
  for (const [operation, parameters, guard] of [
    ["read_file", { path: "/workspace/a.pem" }, "forbidden-path"],
    ["read_file", { path: "/home/a.txt" }, "path-allowlist"],
    ["fetch", { url: "https://admin.example.com/" }, "egress-allowlist"],
    ["slack_post", { text: "This is confidential" }, "content-review"],
  ]) {
    const { blocking_reasons } = await submit(operation, parameters);
    expect(blocking_reasons).toEqual([expect.stringContaining(`"${guard}" denied`)]);
  }
});

test("the gate's binding in the guide names the deployed shell", async () => {
  const [services] = blocksOf("docs/guides/put-the-shell-behind-a-gate.md", "toml");
  const shipped = read("node_modules/capgate/wrangler.toml");
  write(
    "gate.toml",
    shipped.replace('"dist/', '"node_modules/capgate/dist/').replace("[vars]", `${services}$&`),
  );
  const [, name] = read("shell/wrangler.toml").match(/^name = "(.*)"/m);
  expect(await sh("wrangler deploy --dry-run -c gate.toml")).toContain(`env.MEDIATOR (${name})`);
});
