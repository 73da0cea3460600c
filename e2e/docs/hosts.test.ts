// Follows the manual's pages on the gate and Lambda, as far as that goes without an account.

import { spawn } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { withCapability } from "capgate/lambda";
import { beforeAll, expect, test } from "vitest";
import { blocksOf } from "../support/examples.ts";
import { freePort } from "../support/lambda.ts";
import { runPage, useProject, without } from "../support/manual.ts";

const { cwd, env, read, write, sh } = useProject();
const [keysAndToken, writeWorkers, serveLocally, tryIt, deploy] = blocksOf(
  "docs/reference/worker.md",
  "sh",
);
beforeAll(() => sh(without("npm ci", keysAndToken)));

test("the gate's examples serve in Node", () => {
  runPage(
    "docs/reference/gate.md",
    `const revoked = new Set(["token"]); import { once } from "node:events";`,
    `await once(server, "listening");
    const response = await fetch("http://127.0.0.1:" + server.address().port + "/files/a", { headers: { "x-chio-capability": token } });
    assert.match((await response.json()).message, /the authority did not approve it/);
    process.exit();`,
    (code) => code.replace(/^serve\(/m, "const server = serve(").replace("8787", "0"),
  );
});

test("the MCP client's example reaches the server's", () => {
  runPage(
    "docs/reference/mcp.md",
    `import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
    const [client, url] = [new Client({ name: "test", version: "1.0.0" }), new URL("http://gate.test/mcp")];
    globalThis.fetch = (...request) => gate.fetch(new Request(...request));`,
    `assert.equal((await client.callTool({ name: "read", arguments: { path: "a" } })).content[0].text, "the text of a");
    await client.close();`,
  );
});

test("the Lambda examples run", () => {
  const event = {
    version: "2.0",
    rawPath: "/read",
    rawQueryString: "path=a",
    requestContext: { http: { method: "GET" } },
  };
  runPage(
    "docs/reference/lambda.md",
    `const [revoked, read, call] = [new Set(), (path) => "read " + path, { server_id: "files", tool_name: "read", arguments: {} }];
    process.env.CHIO_TRUSTED_ISSUERS = issuerKey;`,
    `assert.equal((await handler({ ...${JSON.stringify(event)}, headers: { "x-chio-capability": token } }, {})).body, "read a");
    assert.equal(verdict.verdict, "deny", "no extension is running");`,
  );
});

test("the gate's guide ends in a gate that serves, and that deploys", async ({
  onTestFinished,
}) => {
  await sh(writeWorkers);
  const [settings] = blocksOf("docs/reference/worker.md", "toml");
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

  const [envelope] = blocksOf("docs/reference/worker.md", "json");
  const body = envelope.replace(/"<the token.*>"/, read(".capgate/token.json"));
  const answer = await fetch(`http://${address}/v1/evaluate`, { method: "POST", body });
  expect((await answer.json()).reason).toContain(
    "read_file on server fs is not in capability scope",
  );

  const dryRun = without("npx wrangler login", deploy).replaceAll("deploy", "deploy --dry-run");
  expect((await sh(dryRun)).match(/Total Upload/g)).toHaveLength(3);
});

test("the Lambda guide bundles the function that the template names", async () => {
  const [steps] = blocksOf("docs/reference/lambda.md", "sh");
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
  const [event] = blocksOf("docs/reference/lambda.md", "json").map((block) => JSON.parse(block));
  const trustedIssuers = read(".capgate/my-issuer.pub");
  const handler = withCapability(
    { trustedIssuers, authorize: () => true, log: false },
    (call) => call,
  );
  const call = await handler({ ...event, capability: read(".capgate/token.json") }, {});
  expect(call.arguments).toEqual(event.arguments);
});
