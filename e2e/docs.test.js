// Runs the manual's examples.

import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { expect, test } from "vitest";
import { launchChromium, openEmptyPage, serveFiles } from "./support/browser.js";
import { blocksOf, runExample } from "./support/examples.js";
import { agent, canonical, constraint, grant, issuer, mintGrants } from "./support/tokens.js";

/** What the examples take as given. */
const GIVEN = {
  issuerKey: issuer.hex,
  agentKey: agent.hex,
  token: canonical(
    mintGrants(
      grant([constraint("path_prefix", "/workspace")], { server_id: "fs", tool_name: "read_file" }),
      grant([], { server_id: "files", tool_name: "read" }),
    ),
  ),
};

const PAGES = [
  "README.md",
  ...["kernel", "issuing", "explaining", "receipts", "chio-binding", "core"].map(
    (name) => `docs/${name}.md`,
  ),
];

test.each(PAGES)("the examples in %s run, and give what they say", (page) => {
  const examples = blocksOf(page, "js");
  expect(examples.length).toBeGreaterThan(0);
  for (const example of examples) runExample(example, GIVEN);
});

test("the command line's examples run", ({ onTestFinished }) => {
  const cwd = mkdtempSync(join(tmpdir(), "capgate-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  mkdirSync(join(cwd, "bin"));
  symlinkSync(resolve("dist/cli.js"), join(cwd, "bin/capgate"));
  const env = { PATH: join(cwd, "bin") + delimiter + process.env.PATH };
  const printed = execFileSync("sh", ["-ec", blocksOf("docs/cli.md", "sh").join("")], {
    cwd,
    env,
    encoding: "utf8",
  });
  expect(printed).toMatch(/deny \(out_of_scope\).*pending_approval +1/s);
});

/** A page's examples continue one another. `before` is what they take as given, `after` uses them. */
function runPage(page, before, after, edit = (code) => code) {
  runExample([before, edit(blocksOf(page, "js").join("")), after].join("\n"), GIVEN);
}

test("the gate's examples serve in Node", () => {
  runPage(
    "docs/gate.md",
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
    "docs/mcp.md",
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
    "docs/lambda.md",
    `const [revoked, read, call] = [new Set(), (path) => "read " + path, { server_id: "files", tool_name: "read", arguments: {} }];
    process.env.CHIO_TRUSTED_ISSUERS = issuerKey;`,
    `assert.equal((await handler({ ...${JSON.stringify(event)}, headers: { "x-chio-capability": token } }, {})).body, "read a");
    assert.equal(verdict.verdict, "deny", "no extension is running");`,
  );
});

test("the browser's examples run in Chromium", async ({ onTestFinished }) => {
  const examples = blocksOf("docs/browser.md", "js")
    .join("")
    .replaceAll("capgate/browser", "./browser.js");
  const site = await serveFiles({
    "/examples.js": `const { issuerKey, token } = ${JSON.stringify(GIVEN)};\n${examples}\nexport default [isDisabled, (await history.list()).entries.length];`,
  });
  onTestFinished(site.close);
  const browser = await launchChromium();
  onTestFinished(() => browser.close());
  const page = await openEmptyPage(browser, site.origin);
  const download = page.waitForEvent("download");
  expect(await page.evaluate('import("/examples.js").then((module) => module.default)')).toEqual([
    false,
    1,
  ]);
  expect((await download).suggestedFilename()).toMatch(/^capgate-fs-read_file-capability_only-/);
});
