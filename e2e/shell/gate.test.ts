// The gate with the shell as its mediator, the official MCP client and server, and the page in Chromium.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { signProof, verifyAudit } from "capgate/shell";
import { createGate } from "capgate/worker";
import { afterAll, beforeAll, expect, test } from "vitest";
import { workerFrom } from "../../build/workerd.ts";
import { launchChromium, openEmptyPage, serveFiles } from "../support/browser.ts";
import { outcome, tokenOf, tokenWith, usd, useShell } from "../support/shell.ts";
import {
  agent,
  canonical,
  constraint,
  delegate,
  grant,
  issuer,
  mint,
  mintChild,
  mintParent,
  stranger,
} from "../support/tokens.ts";
import { variablesFor } from "../support/worker.ts";

const shell = useShell({
  serviceBindings: { LEGACY__TOOLS: "tools", MODERN__TOOLS: "tools" },
  others: () => [
    workerFrom("e2e/support/worker/tools.ts", { name: "tools" }),
    workerFrom("dist/worker.js", {
      name: "gate",
      bindings: variablesFor({
        trustedIssuers: [issuer.hex],
        mcp: { path: "/mcp", server_id: "s" },
      }),
      serviceBindings: { UPSTREAM: "tools", MEDIATOR: "shell" },
      unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
    }),
  ],
});

let browser;
let gateUrl;
beforeAll(async () => {
  browser = await launchChromium();
  gateUrl = await shell.runtime.unsafeGetDirectURL("gate");
});
afterAll(() => browser?.close());

const ran = async () =>
  (await (await shell.runtime.getWorker("tools")).fetch("http://tools/ran")).json();
const headersFor = (token, { key }) => ({
  "x-chio-capability": canonical(token),
  "x-capgate-agent-key": key,
});
const cumulative = constraint("require_cumulative_approval_above", {
  threshold: usd(100),
  approval_budget_id: "b",
  approval_budget_epoch: 1,
});

async function signedIn({ key }, options) {
  const page = await browser.newPage(options);
  await page.goto(shell.url);
  await page.getByLabel("Approver key").fill(key);
  await page.getByRole("button", { name: "Sign in" }).click();
  return page;
}

test.each([
  ["legacy", "legacy"],
  ["modern", { pin: "2026-07-28" }],
])(
  "a %s MCP client's call is held, approved on the page, run once and collected",
  async (name, mode) => {
    const operations = { read: { risk: "low" }, delete: { risk: "high" } };
    const binding = `${name.toUpperCase()}__TOOLS`;
    const { bot, alice } = await shell.tenant({
      name,
      actuator: { type: "mcp", url: "https://tools/mcp", binding, operations },
    });
    const token = tokenOf(
      grant([constraint("regex_match", "^/work")], { tool_name: "read" }),
      grant([constraint("path_prefix", "/work")], { tool_name: "delete" }),
      grant([cumulative], { tool_name: "pay" }),
    );
    const client = new Client(
      { name: "agent", version: "1.0.0" },
      { versionNegotiation: { mode } },
    );
    const requestInit = { headers: headersFor(token, bot) };
    await client.connect(
      new StreamableHTTPClientTransport(new URL("/mcp", gateUrl), { requestInit }),
    );
    const call = (tool, path, _meta) => client.callTool({ name: tool, arguments: { path }, _meta });

    expect((await client.listTools()).tools.map((tool) => tool.name)).toEqual(["read", "delete"]);
    expect((await call("read", "/srv")).content[0].text).toContain("regex_match is not met");
    for (const _ of [1, 2])
      expect((await call("read", "/work", { chioRequestId: "r" })).content[0].text).toBe(
        "read /work",
      );
    const held = await call("delete", "/work/a");
    expect(held).toMatchObject({
      isError: true,
      content: [{ text: "approval_required" }, {}],
      _meta: { chio: { review_route: "default" } },
    });
    expect((await call("delete", "/work/a"))._meta.chio.action_id).toBe(held._meta.chio.action_id);
    expect(await ran()).toEqual(["read /work"]);

    const page = await signedIn(alice);
    await page.getByText('"path": "/work/a"').waitFor();
    await page.getByLabel("Note").fill("it is a scratch file");
    await page.getByRole("button", { name: "Approve" }).click();
    await page.getByText("approved by approver:alice “it is a scratch file”").waitFor();
    await page.locator("#detail").getByText("Executed", { exact: true }).waitFor();
    await page.close();

    const collected = await call("delete", "/work/a");
    expect([collected.isError, collected.content]).toEqual([
      undefined,
      [{ type: "text", text: "delete /work/a" }],
    ]);
    const next = await call("delete", "/work/a");
    expect(next.isError).toBe(true);
    expect(next._meta.chio).toMatchObject({
      error: "already_executed",
      action_id: held._meta.chio.action_id,
    });
    const again = await call("delete", "/work/a", { chioRequestId: "again" });
    expect(again.content[0].text).toBe("approval_required");
    expect(again._meta.chio.action_id).not.toBe(held._meta.chio.action_id);
    expect(await ran()).toEqual(["delete /work/a"]);
    await client.close();
  },
);

test("a parent's token gets an MCP handshake only with its own subject's agent key", async () => {
  const { bot, addKey } = await shell.tenant();
  const helper = await addKey({ role: "agent", name: "helper", subject: delegate.hex });
  const clientInfo = { name: "agent", version: "1.0.0" };
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo };
  const statusWith = async (holder) => {
    const response = await fetch(new URL("/mcp", gateUrl), {
      method: "POST",
      headers: {
        ...headersFor(mintParent(), holder),
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params }),
    });
    await response.body.cancel();
    return response.status;
  };
  const holders = [bot, helper, { key: "wrong" }, { key: "" }];
  expect(await Promise.all(holders.map(statusWith))).toEqual([200, 403, 403, 409]);
});

test("over HTTP the gate denies what it can, and the shell decides the rest", async () => {
  const { bot, alice, addKey } = await shell.tenant();
  const post = async (tool, token, body, headers) => {
    const response = await fetch(new URL(`/chio/tools/s/${tool}`, gateUrl), {
      method: "POST",
      headers: { "content-type": "application/json", ...headersFor(token, bot), ...headers },
      body: JSON.stringify(body),
    });
    return { code: response.status, ...(await response.json()) };
  };
  const forged = { ...tokenWith([cumulative]), id: "other" };
  expect(await post("t", mint({}, stranger), {})).toMatchObject({ code: "untrusted_issuer" });
  expect(await post("pay", mint(), {})).toMatchObject({ code: "out_of_scope" });
  expect(await post("pay", forged, {})).toMatchObject({ code: "invalid_signature" });
  expect(
    await post("pay", tokenWith([cumulative]), {}, { "x-chio-agent": stranger.hex }),
  ).toMatchObject({ verdict: "deny" });
  expect(await post("t", mint(), {}, { "x-capgate-agent-key": "" })).toMatchObject({
    error: "chio_approval_required",
  });
  expect(await post("t", mint(), {}, { "x-capgate-agent-key": "wrong" })).toMatchObject({
    code: 401,
  });
  expect((await alice.list()).actions).toEqual([]);

  const once = tokenWith([], { max_invocations: 1 });
  for (const _ of [1, 2])
    expect(await post("t", once, { a: 1 }, { "idempotency-key": "k" })).toEqual({
      code: 200,
      a: 1,
    });
  expect(await post("t", once, { a: 2 }, { "idempotency-key": "k" })).toMatchObject({
    code: 409,
    error: "request_id_conflict",
  });
  expect(await post("t", once, {})).toMatchObject({
    code: 403,
    message: expect.stringContaining("exhausted"),
  });

  const spender = tokenWith([cumulative]);
  const held = await post("pay", spender, { amount: 100 });
  expect(held).toMatchObject({
    code: 409,
    error: "chio_approval_required",
    review_route: "default",
  });
  await alice.reject(held.action_id);
  expect(await post("pay", spender, { amount: 100 })).toMatchObject({
    code: 403,
    status: "rejected",
  });

  const bound = tokenWith([constraint("governed_intent_required")], { dpop_required: true });
  const key = agent.privateKey.export({ format: "pem", type: "pkcs8" });
  const proof = await signProof({
    key,
    capability: bound,
    call: { server_id: "s", tool_name: "t", arguments: {} },
  });
  const intent = { id: "i", server_id: "s", tool_name: "t", purpose: "p" };
  expect(
    await post(
      "t",
      bound,
      {},
      { "x-capgate-proof": canonical(proof), "x-capgate-intent": canonical(intent) },
    ),
  ).toEqual({ code: 200 });

  const parent = mintParent();
  const child = await addKey({ role: "agent", name: "child", subject: delegate.hex });
  const headers = {
    "x-capgate-agent-key": child.key,
    "x-chio-parent-capability": canonical(parent),
  };
  expect(await post("t", mintChild(parent), {}, headers)).toEqual({ code: 200 });
  expect(shell.tool.seen).toHaveLength(3);
  expect(shell.log).toContain('"outcome":"mediated"');
  expect(shell.log).not.toContain(bot.key);
});

test("a shell that does not answer is no yes, and a mediator goes with no other authority", async () => {
  const options = { trustedIssuers: [issuer.hex], log: false, mediator: shell.tool.url };
  shell.tool.answer = () => ({ hangUp: true });
  const request = new Request("http://gate/chio/tools/s/t", {
    method: "POST",
    headers: headersFor(mint(), { key: "k" }),
  });
  expect((await createGate(options).fetch(request)).status).toBe(502);
  expect(shell.tool.seen).toHaveLength(1);
  expect(() => createGate({ ...options, authorize: () => true })).toThrow("not both");
  expect(() => createGate({ ...options, mcp: { path: "/mcp", server_id: "s" } })).toThrow(
    "upstream",
  );
});

test("the page shows what an agent wrote as text, rejects, and downloads the export", async () => {
  const { bot, alice, submit, status } = await shell.tenant();
  const markup = '<img src=x onerror="document.title=1">';
  const { id } = await submit(
    "refund",
    { [markup]: "a\u202eb\u200bc", amount: 2n ** 63n },
    { actor: markup },
  );
  const page = await signedIn(bot);
  await page.getByText("This is not an approver's key.").waitFor();
  await page.getByLabel("Approver key").fill(alice.key);
  await page.keyboard.press("Enter");
  await page.getByText(`to act as ${markup}`).waitFor();
  expect(await page.locator("pre").innerText()).toMatch(/a\\u202eb\\u200bc.*9223372036854775808/s);
  expect(await page.locator("img").count()).toBe(0);

  await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core"), "utf8"));
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    expect(
      (await page.evaluate("axe.run({ preload: false })")).violations.map((each) => each.id),
    ).toEqual([]);
  }

  await page.getByLabel("Note").fill("not ours");
  await submit("refund");
  await page.locator("#list a").nth(1).waitFor();
  await page.getByRole("button", { name: "Reject" }).click();
  await page.getByText("rejected by approver:alice “not ours”").waitFor();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download" }).click(),
  ]);
  expect(verifyAudit(readFileSync(await download.path(), "utf8"), status.kernel_key)).toMatchObject(
    { verified: true, action_id: id },
  );
  expect(shell.tool.seen).toEqual([]);
  await page.close();
});

test("a page keeps one key that cannot be read, and signs proofs with it", async ({
  onTestFinished,
}) => {
  const files = await serveFiles();
  onTestFinished(files.close);
  const page = await openEmptyPage(browser, files.origin);
  const run = (body) =>
    page.evaluate(
      `import("/shell-client.js").then(async ({ openAgentKey, signProof }) => ${body})`,
    );
  const keys = await run(
    "(await Promise.all([openAgentKey(), openAgentKey()])).map((key) => [key.publicKey, key.privateKey.extractable])",
  );
  const [[subject]] = keys;
  expect(keys).toEqual([
    [subject, false],
    [subject, false],
  ]);

  await page.reload();
  const capability = mint({ subject, scope: { grants: [grant([], { dpop_required: true })] } });
  const call = { actuator: "s", operation: "t", parameters: {} };
  const dpop_proof = await run(
    `signProof({ key: await openAgentKey(), ...${JSON.stringify({ capability, call })} })`,
  );
  const { bot } = await shell.tenant({ registration: { subject, capability } });
  expect(await outcome(bot.submit({ ...call, dpop_proof }))).toBe("executed");
});

test("an HTTP tool's result is data to an MCP client, whatever it looks like", async () => {
  const { bot } = await shell.tenant();
  const invoices = { content: [{ type: "invoice", id: 3 }] };
  const client = new Client({ name: "agent", version: "1.0.0" });
  const requestInit = { headers: headersFor(tokenWith(), bot) };
  await client.connect(
    new StreamableHTTPClientTransport(new URL("/mcp", gateUrl), { requestInit }),
  );
  expect(await client.callTool({ name: "t", arguments: invoices })).toMatchObject({
    content: [{ type: "text", text: JSON.stringify(invoices) }],
    structuredContent: invoices,
  });
  await client.close();
});
