// Follows the manual's pages on Lambda, as far as that goes without an account.

import * as fs from "node:fs";
import { join } from "node:path";
import { withCapability } from "capgate/lambda";
import { expect, test } from "vitest";
import { blocksOf } from "../support/examples.ts";
import { startExtension } from "../support/lambda.ts";
import { GIVEN, runPage } from "../support/manual.ts";
import { shownAs, useGuide } from "./host-guides.ts";

const { blocks, cwd, read, savePrograms, sh, write } = useGuide("protect-a-lambda-function");
const CHIO_TRUSTED_ISSUERS = JSON.stringify([GIVEN.issuerKey]);

const placeIn = (template, key) =>
  join(cwd, template, "..", read(template).match(`${key}: (.*)`)[1]);
const eventFor = (path, token) => ({
  version: "2.0",
  rawPath: "/read",
  rawQueryString: `path=${path}`,
  headers: { "x-chio-capability": token },
  requestContext: { http: { method: "GET" } },
});

test("the Lambda examples run", () => {
  runPage(
    "docs/reference/lambda.md",
    `const [revoked, read, call] = [new Set(), (path) => "read " + path, { server_id: "files", tool_name: "read", arguments: {} }];
    process.env.CHIO_TRUSTED_ISSUERS = issuerKey;`,
    `assert.equal((await handler(${JSON.stringify(eventFor("a", GIVEN.token))}, {})).body, "read a");
    assert.equal(verdict.verdict, "deny", "no extension is running");`,
  );
});

test("the Lambda guide bundles the function that the template names", async () => {
  const [bundle, tryIt, copyTemplate] = blocks("sh");
  savePrograms();
  await sh(bundle);
  expect(await sh(tryIt)).toMatch(shownAs(blocks("text")[0]));

  await sh(copyTemplate);
  expect(fs.existsSync(placeIn("template.yaml", "ContentUri"))).toBe(true);
  expect(placeIn("template.yaml", "CodeUri")).toBe(join(cwd, "function"));
});

test("in a clone, the example is bundled where its template looks for it", async () => {
  const [steps] = blocksOf("examples/README.md", "sh");
  await sh(steps.slice(0, steps.indexOf("sam deploy")));
  const template = "examples/lambda/template.yaml";
  expect(fs.existsSync(placeIn(template, "ContentUri"))).toBe(true);

  write("examples.yaml", blocksOf("examples/README.md", "yaml")[0]);
  const token = await sh(
    "capgate issue --key issuer.pem --subject agent.pub --policy examples.yaml",
  );
  write(
    "invoke-example.mjs",
    `process.env.CHIO_TRUSTED_ISSUERS = '["${read("issuer.pub")}"]';
    const { handler } = await import(${JSON.stringify(join(placeIn(template, "CodeUri"), "app.mjs"))});
    console.log((await handler(${JSON.stringify(eventFor("/workspace/a.txt", token.trim()))}, {})).body);`,
  );
  expect(await sh("node invoke-example.mjs")).toContain("read /workspace/a.txt");
});

test("the direct invocation in the Lambda guide runs", async () => {
  const [event] = blocksOf("docs/reference/lambda.md", "json").map((block) => JSON.parse(block));
  const handler = withCapability(
    { trustedIssuers: [GIVEN.issuerKey], authorize: () => true, log: false },
    (call) => call,
  );
  const call = await handler({ ...event, capability: GIVEN.token }, {});
  expect(call.arguments).toEqual(event.arguments);
});

test("the extension passes the manual's request", async ({ onTestFinished }) => {
  const extension = await startExtension({ CHIO_TRUSTED_ISSUERS });
  onTestFinished(() => extension.stop());
  const [request] = blocksOf("docs/reference/lambda-extension.md", "json");
  const body = request.replace('"<the token>"', GIVEN.token);
  const answer = await fetch(`${extension.url}/v1/evaluate`, { method: "POST", body });
  expect(await answer.json()).toMatchObject({
    decision: "pending_approval",
    authoritative: false,
    receipt_kind: "trace_observation",
    boundary_class: "detect_only",
  });
});
