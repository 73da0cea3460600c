// What is kept of the secrets in a call that never runs, on the shell in workerd.

import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { verifyAudit } from "capgate/shell";
import { afterAll, beforeAll, expect, test } from "vitest";
import { serveWorkers, shellFrom } from "../../build/workerd.ts";
import { ADMIN_SECRET, OPERATIONS, setUpTenant, startTool, tokenWith } from "../support/shell.ts";
import { constraint } from "../support/tokens.ts";
import { BEFORE_QUEUES } from "./earlier-schema.ts";

const folder = mkdtempSync(join(tmpdir(), "capgate-"));
const data = join(folder, "data");
let tool;
let runtime;

beforeAll(async () => {
  tool = await startTool();
  const bindings = { CAPGATE_ADMIN_KEY: ADMIN_SECRET };
  const worker = await shellFrom("e2e/support/shell/worker.ts", { bindings });
  runtime = await serveWorkers([worker], { durableObjectsPersist: data });
});

afterAll(async () => {
  tool?.close();
  await runtime?.dispose();
  rmSync(folder, { recursive: true });
});

async function newTenant(options) {
  tool.reset();
  return setUpTenant((await runtime.ready).origin, tool.url, {
    actuator: {
      operations: { ...OPERATIONS, write_file: { risk: "low" }, read_file: { risk: "low" } },
    },
    route: { timeout_seconds: 60, webhook: { url: `${tool.url}/hook` } },
    ...options,
  });
}

let serial = 0;
/** Each is new, since the tests share a folder. Put together here, so that no scanner objects. */
const unique = (length) => `Z${serial++}`.padEnd(length, "Q");
const awsKey = () => ["AKIA", unique(16)].join("");

function databaseBytes() {
  return readdirSync(data, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("");
}

/** Gives the action as an approver reads it. */
async function expectGone({ alice, status }, action, secrets) {
  const get = (path) => alice.request("GET", `/v1/actions${path}`);
  const [detail, audit] = [await get(`/${action.id}`), await get(`/${action.id}/audit-export`)];
  const shown = JSON.stringify([action, detail, audit, await get(""), tool.seen]);
  const stored = databaseBytes();
  expect(stored.includes(action.id)).toBe(true);
  expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
  expect(secrets.filter((secret) => stored.includes(secret))).toEqual([]);
  expect(verifyAudit(audit, [status.kernel_key])).toMatchObject({ verified: true });
  expect(detail.receipt.redaction_mode).toBe("redacted");
  return detail;
}

test("a denied write keeps all but its key, verifies, and is denied again", async () => {
  const tenant = await newTenant();
  const key = awsKey();
  const write = (secret) =>
    tenant.submit(
      "write_file",
      { path: "a", content: `id = ${secret} # ours` },
      { request_id: "r" },
    );
  const action = await write(key);
  expect(action.receipt.decision.guard).toBe("secret-leak");
  const { parameters } = await expectGone(tenant, action, [key]);
  expect(parameters).toEqual({ path: "a", content: "id = [redacted] # ours" });
  expect(await write(key)).toEqual(action);
  await expect(write(awsKey())).rejects.toMatchObject({ code: "request_id_conflict" });

  const file = join(folder, "audit.json");
  const audit = await tenant.bot.request("GET", `/v1/actions/${action.id}/audit-export`);
  writeFileSync(file, JSON.stringify(audit));
  const command = ["dist/cli.js", "verify-audit", file, "--trust", tenant.status.kernel_key];
  expect(spawnSync(process.execPath, command).status).toBe(0);
});

test.each([
  ["capability", () => ({ capability: "junk" })],
  ["capability", (key) => ({ capability: { ...tokenWith(), id: key } })],
  ["capability", (key) => ({ capability: { ...tokenWith(), [key]: 1 } })],
  ["allowlist", (key) => ({ actuator: key })],
  ["catalog", (key) => ({ operation: key })],
  ["parameter_constraints", () => ({ capability: tokenWith([constraint("max_length", 1)]) })],
  [
    "dpop",
    (key) => ({ capability: tokenWith([], { dpop_required: true }), dpop_proof: { [key]: 1 } }),
  ],
  ["emergency_stop", async (_, { admin }) => void (await admin("POST", "stop"))],
])("a denial by %s leaves no secret, wherever it stood (%#)", async (check, change) => {
  const tenant = await newTenant();
  const keys = Array.from({ length: 8 }, awsKey);
  const action = await tenant.bot.submit({
    actuator: "s",
    operation: "t",
    parameters: { a: [{ b: keys[0] }], [keys[1]]: 1, [keys[2]]: 2 },
    actor: keys[3],
    gate: { reason: keys[4] },
    governed_intent: {
      id: "i",
      server_id: "s",
      tool_name: "t",
      purpose: keys[5],
      context: [keys[6]],
    },
    ...(await change(keys[7], tenant)),
  });
  expect(action.checks.at(-1)).toMatchObject({ name: check, passed: false });
  const { parameters } = await expectGone(tenant, action, keys);
  expect(Object.keys(parameters)).toHaveLength(3);
});

const pem = (edge) => [`-----${edge} RSA`, "PRIVATE KEY-----"].join(" ");

test.each([
  (secret) => `${pem("BEGIN")}\n${secret}\n${pem("END")}`,
  (secret) => `${pem("BEGIN")}\nAAAA\n${secret}`,
  (secret) => [secret, awsKey()],
  (secret) => `sk-ant-${"a".repeat(40)}${secret}`,
  (secret) => `password = "two words ${secret}"`,
  (secret) => JSON.stringify(JSON.stringify({ api_key: secret })),
  (secret) => `postgres://app:${secret}@db/x`,
  (secret) => `curl -H 'Authorization: Basic ${secret}'`,
  (secret) => ({ headers: { Authorization: secret } }),
  (secret) => ({ db_password: secret }),
  (secret) => `postgres://app:pa/ss${secret}@db/x`,
  (secret) => `postgres://app:p@ss${secret}@db/x`,
  (secret) => ({ env: { GITHUB_TOKEN: secret } }),
  (secret) => `export VAULT_TOKEN=${secret}`,
  (secret) => `DB_PASS=${secret}`,
  (secret) => `{"token":"${secret}"}`,
  (secret) => [{ name: "X-Api-Key", value: secret }],
  (secret) => ({ args: ["--password", secret] }),
  (secret) => `mysql --password ${secret} -h db`,
  (secret) => `password: correct horse's ${secret}`,
  (secret) => [pem("BEGIN"), "AAAA", secret, pem("END")],
  (secret) => ({ path: "/w/.env", content: `A=${secret}` }),
  (secret) => ({ path: "/w/.env", edits: [{ oldText: secret, newText: `${secret}2` }] }),
  (secret) => ({ files: { ".env": `A=${secret}` } }),
  (secret) => ({ diff: `--- a/.env\n+++ b/.env\n@@ -2 +2 @@ B=${secret}\n-A=1\n+A=${secret}` }),
  (secret) => `first line\ncorp_${secret}`,
])("the whole of a secret goes, in each form (%#)", async (written) => {
  const tenant = await newTenant({ policy: { guards: { secret_leak: { patterns: ["corp_"] } } } });
  const secret = unique(40);
  await expectGone(tenant, await tenant.submit("unlisted", { a: written(secret) }), [secret]);
});

test("a guard's evidence does not bring a secret back", async () => {
  const tenant = await newTenant();
  const password = unique(12);
  const evidence = [{ guard_name: "first", verdict: false, details: `weak ${password}` }];
  tool.answer = () => ({ body: JSON.stringify({ verdict: "deny", evidence }) });
  const action = await tenant.submit("t", { password, first: { ask: `${tool.url}/ask` } });
  await expectGone(tenant, action, [password]);
  expect(action.receipt.evidence.at(-1).details).toBe("weak [redacted]");
});

test.each([
  ["rejected", ({ alice }, id, key) => alice.reject(id, { note: `it has ${key}` })],
  ["rejected", ({ inside }) => inside({ advance: 61 })],
  [
    "denied",
    async ({ admin, alice, policy }, id) => {
      await admin("PUT", "policy", { ...policy, guards: {} });
      await alice.approve(id).catch(({ status }) => expect(status).toBe(409));
    },
  ],
  ["execution_failed", ({ alice }, id) => alice.approve(id)],
])("a held call that ends %s loses its secrets (%#)", async (status, end) => {
  const tenant = await newTenant({ policy: { guards: { secret_leak: { patterns: ["corp_"] } } } });
  tool.answer = () => ({ body: "false" });
  const secrets = [awsKey(), `corp_${unique(8)}`];
  const parameters = { a: secrets, second: { askAgain: `${tool.url}/again` } };
  const submit = () => tenant.submit("refund", parameters, { request_id: "r" });
  const held = await submit();
  expect((await tenant.alice.request("GET", `/v1/actions/${held.id}`)).parameters.a).toEqual(
    secrets,
  );
  await end(tenant, held.id, secrets[0]);
  expect(await expectGone(tenant, held, secrets)).toMatchObject({ status });
  expect(await submit()).toMatchObject({ id: held.id, status });
  expect(await tenant.inside({ sql: "SELECT action_id FROM sealed_calls" })).toEqual([]);
});

test("a call that runs reaches its tool whole, after a restart too, and its receipt says so", async () => {
  const { submit, alice, inside } = await newTenant({ route: {} });
  const parameters = { password: "é".repeat(400_000), key: awsKey() };
  const held = await submit("refund", parameters);
  await inside({ restart: true });
  for (const { receipt } of [await alice.approve(held.id), await submit("t", parameters)]) {
    expect(receipt).toMatchObject({ redaction_mode: "none", decision: { verdict: "allow" } });
    expect(receipt.action.parameters).toEqual(parameters);
  }
  expect(tool.seen.map(({ body }) => JSON.parse(body))).toEqual([parameters, parameters]);
});

test("a denied call without secrets is kept as it is", async () => {
  const { submit } = await newTenant();
  const parameters = {
    text: "the password is wrong",
    max_tokens: 5,
    page_token: "abc",
    urls: ["http://localhost:3000/@sam", "https://a.example/?to=a@b.example"],
    file: { path: "/w/a", content: "A=1" },
    headers: [{ name: "Accept", value: "text/plain" }],
  };
  const { receipt } = await submit("unlisted", parameters);
  expect(receipt).toMatchObject({ redaction_mode: "none", action: { parameters } });
});

test("a request id that holds a key is refused, and not stored", async () => {
  const { submit } = await newTenant();
  const request_id = awsKey();
  await expect(submit("t", {}, { request_id })).rejects.toMatchObject({ status: 400 });
  expect(databaseBytes().includes(request_id)).toBe(false);
});

test("a database of the first schema gains the table, and what it holds stays approvable", async () => {
  const { submit, alice, inside } = await newTenant({ route: {} });
  const held = await submit("refund", { a: 1 });
  await inside({
    sql: `${BEFORE_QUEUES} DROP TABLE sealed_calls; DROP TABLE family_tokens; UPDATE tenant SET schema_version = 1`,
  });
  await inside({ restart: true });
  expect((await alice.approve(held.id)).status).toBe("executed");
  expect((await submit("t", { key: awsKey() })).status).toBe("executed");
});

test("a caller cannot choose what its record leaves out", async () => {
  const guards = { secret_leak: { patterns: ["^read_", "forbidden", "^token-"] } };
  const { submit, alice, capability } = await newTenant({ policy: { guards } });
  const path = "/etc/shadow";
  const secret = [path, "read_file", capability.id, "forbidden", "denied"];
  const { id } = await submit("read_file", { path, secret, note: `password=${path}` });
  const { receipt, trace } = await alice.get(id);
  const parameters = { path, secret: "[redacted]", note: "password=[redacted]" };
  expect(trace[0].data).toMatchObject({ operation: "read_file", parameters });
  expect(receipt).toMatchObject({
    tool_name: "read_file",
    capability_id: capability.id,
    action: { parameters },
    decision: { reason: expect.stringContaining('guard "forbidden-path" denied the request') },
    evidence: [{ details: "the read touches a forbidden path" }],
  });

  const held = await submit("refund", { user: "refund", password: "refund" });
  expect(held.receipt).toMatchObject({
    tool_name: "refund",
    action: { parameters: { user: "refund", password: "******" } },
  });
});

test("what stands beside a secret is kept", async () => {
  const { submit } = await newTenant();
  const { receipt } = await submit("unlisted", {
    command: "curl -H 'X-Api-Key: abc' https://a.example",
    json: '{"token":"abc","to":"mallory"}',
    args: ["--password", "abc", "--host", "db"],
    diff: "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+A=1",
  });
  expect(receipt.action.parameters).toEqual({
    command: "curl -H 'X-Api-Key: ***' https://a.example",
    json: '{"token":*****,"to":"mallory"}',
    args: ["--password", "***", "--host", "db"],
    diff: "--- a/.env\n+++ b/.env\n@@ -1 +1 @@\n+***",
  });
});

test("the error of a user's guard loses the secret that it quotes, and the shell's words stay", async () => {
  const { submit } = await newTenant();
  const action = await submit("t", { secret: ["out of order", "denied"], first: "throw" });
  expect(action.blocking_reasons).toEqual([
    'guard denied the request: guard "first" error (fail-closed): [redacted]',
  ]);
});

test("a secret list is one mark, however long, and the denial is recorded", async () => {
  const { submit } = await newTenant();
  const capability = { ...tokenWith(), id: "a".repeat(250_000) };
  for (const password of [
    Array(600_000).fill(1),
    Array.from({ length: 90_000 }, (_, index) => `aaaaa${index}`),
  ]) {
    const { status, receipt } = await submit("t", { password }, { capability });
    expect([status, receipt.action.parameters]).toEqual(["denied", { password: "[redacted]" }]);
  }
});

test("keys that hold secrets do not outgrow the row", async () => {
  const policy = { guards: { mcp_tool: { max_args_bytes: 2_000_000 } } };
  const { submit } = await newTenant({ route: {}, policy });
  const keys = Array.from({ length: 110_000 }, (_, index) => [`pass=${index.toString(36)}`, 1]);
  const { receipt } = await submit("refund", Object.fromEntries(keys));
  expect(Object.keys(receipt.action.parameters)).toHaveLength(keys.length);
});

test("a held call's secrets are shown only to its agent and its route's approvers", async () => {
  const { submit, bot, alice, addKey } = await newTenant({ route: {} });
  const dave = await addKey({ role: "approver", name: "dave" });
  const parameters = { password: unique(12) };
  const { id } = await submit("refund", parameters);
  for (const party of [bot, alice]) expect((await party.get(id)).parameters).toEqual(parameters);
  expect((await alice.list()).actions).toMatchObject([{ parameters }]);
  const shown = [await dave.get(id), await dave.list(), await dave.auditExport(id)];
  expect(shown[0].parameters).toEqual({ password: "[redacted]" });
  expect(JSON.stringify(shown)).not.toContain(parameters.password);
});

test.each(["DELETE FROM sealed_calls", "UPDATE sealed_calls SET bytes = zeroblob(64)"])(
  "a call is not sent once its sealed copy is lost: %s",
  async (sql) => {
    const { submit, alice, inside } = await newTenant({
      route: {},
      actuator: { idempotent: true },
    });
    const parameters = { password: unique(12) };
    const reason = expect.stringContaining("not the one that was admitted");
    const { id } = await submit("refund", parameters);
    await inside({ sql });
    expect(await alice.approve(id)).toMatchObject({ status: "denied", blocking_reasons: [reason] });
    expect(tool.seen).toEqual([]);

    tool.answer = () => inside({ sql }).then(() => ({ status: 503 }));
    const { status, blocking_reasons } = await submit("t", parameters);
    expect([status, blocking_reasons.at(-1)]).toEqual(["execution_failed", reason]);
    expect(tool.seen.map(({ body }) => JSON.parse(body))).toEqual([parameters]);
  },
);

test("a call that never ran is shown redacted, though an earlier release recorded it whole", async () => {
  const { submit, bot, alice, inside } = await newTenant({ route: {} });
  const denied = await submit("unlisted", { plain: "hunter2hunter2" });
  const held = await submit("refund", { plain: "hunter2hunter2" });
  await inside({
    sql: `UPDATE events SET parameters = replace(parameters, '"plain"', '"password"')`,
  });
  await alice.reject(held.id);
  const shown = [
    await bot.get(denied.id),
    await alice.get(held.id),
    ...(await alice.list()).actions,
  ];
  expect(shown.map(({ parameters }) => parameters)).toEqual(
    Array(4).fill({ password: "[redacted]" }),
  );
});
