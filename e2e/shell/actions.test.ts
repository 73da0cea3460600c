// Submitting, keys and tenants, on the shell in workerd.

import { generateKey, issue, verifyReceipt } from "capgate";
import { createShellClient, verifyAudit } from "capgate/shell";
import { expect, test } from "vitest";
import { serveWorkers, shellFrom } from "../../build/workerd.ts";
import { ADMIN_SECRET, outcome, times, tokenOf, tokenWith, useShell } from "../support/shell.ts";
import {
  constraint,
  ecdsaKeyNamed,
  grant,
  hashOf,
  mint,
  NOW,
  stranger,
} from "../support/tokens.ts";

const shell = useShell();
const post = (key, body, headers) =>
  fetch(`${shell.url}/v1/actions`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, ...headers },
    body,
  });
const refusal = (status, code) => ({ status, ...(code && { code }) });

test("an allowed call runs once, and has a receipt and a trace", async () => {
  const { submit, bot, policy, catalog, status } = await shell.tenant();
  const action = await submit("t", { a: 1 }, { actor: "root", request_id: "r" });
  expect(action).toMatchObject({
    status: "executed",
    decision: "allow",
    checks: ["allowlist", "operation_allowlist", "parameter_constraints", "risk"].map((name) => ({
      name,
      passed: true,
    })),
    blocking_reasons: [],
    effective_risk: "low",
    authenticated_principal: "agent:bot",
    policy_hash: hashOf(policy),
    catalog_hash: hashOf(catalog),
    result: { a: 1 },
    receipt: { content_hash: hashOf({ a: 1 }) },
  });
  expect((await verifyReceipt(action.receipt, status.kernel_key)).authorized).toBe(true);
  const { trace, parameters, actor } = await bot.get(action.id);
  expect({ parameters, actor }).toEqual({ parameters: { a: 1 }, actor: "root" });
  expect(trace.map(({ type }) => type)).toEqual(["proposal_received", "verdict", "execution"]);
  expect(action.audit_ref).toBe(trace[1].hash);
  expect(shell.tool.seen).toMatchObject([
    { path: "/t", headers: { "idempotency-key": action.id } },
  ]);
});

test("a request id gives the stored action, even at once or after a revocation", async () => {
  const { submit, admin, capability, addKey } = await shell.tenant();
  const all = await times(20, () => submit("t", { a: 1, b: 2 }, { request_id: "r" }));
  await admin("POST", "revocations", { capability_id: capability.id });
  all.push(await submit("t", { b: 2, a: 1 }, { request_id: "r" }));
  expect(new Set(all.map(({ id, status }) => id + status))).toEqual(
    new Set([`${all[0].id}executed`]),
  );
  expect(shell.tool.seen).toHaveLength(1);

  const other = await addKey({ role: "agent", name: "other", capability: tokenWith() });
  const own = await other.submit({
    actuator: "s",
    operation: "t",
    parameters: {},
    request_id: "r",
  });
  expect(own.id).not.toBe(all[0].id);
  await expect(other.get(all[0].id)).rejects.toMatchObject(refusal(404));
  await expect(other.auditExport(all[0].id)).rejects.toMatchObject(refusal(404));
});

test("the catalog's risk can be raised by a claim, and never lowered", async () => {
  const { submit } = await shell.tenant();
  const held = { status: "pending_approval", review_route: "default" };
  expect(await submit("refund", {}, { risk: "low" })).toMatchObject({
    ...held,
    effective_risk: "high",
  });
  expect(await submit("t", {}, { risk: "critical" })).toMatchObject({
    ...held,
    effective_risk: "critical",
  });
  expect(await submit("t", {}, { risk: "medium" })).toMatchObject({ status: "executed" });
});

const FAILED = "capability verification failed: ";
const SCOPE = "requested tool t on server s is not in capability scope";

test.each([
  [
    "capability",
    { capability: mint({}, stranger) },
    `${FAILED}capability issuer is not a trusted CA`,
  ],
  [
    "capability",
    { capability: { ...mint(), id: "other" } },
    `${FAILED}capability signature is invalid`,
  ],
  ["capability", { capability: mint({ expires_at: NOW - 1 }) }, `${FAILED}capability has expired`],
  ["capability", { capability: "nonsense" }, `${FAILED}invalid capability token`],
  [
    "capability",
    {
      capability: mint({
        aggregate_invocation_budget: { scope: "capability", max_invocations: 1 },
      }),
    },
    "aggregate_invocation_budget",
  ],
  ["subject", { capability: mint({ subject: stranger.hex }) }, "does not match capability subject"],
  ["allowlist", { capability: tokenOf(grant([], { server_id: "other" })) }, SCOPE],
  ["operation_allowlist", { capability: tokenOf(grant([], { tool_name: "other" })) }, SCOPE],
  ["parameter_constraints", { capability: tokenWith([constraint("path_prefix", "/a")]) }, SCOPE],
  ["catalog", { operation: "constructor" }, "tool not registered: s has no operation constructor"],
])("a failed %s check denies, with a receipt (%#)", async (name, more, reason) => {
  const { submit, status } = await shell.tenant();
  const action = await submit("t", { path: "/b" }, more);
  expect(action).toMatchObject({
    status: "denied",
    decision: "deny",
    blocking_reasons: [expect.stringContaining(reason)],
  });
  expect(action.checks.filter(({ passed }) => !passed)).toMatchObject([{ name }]);
  expect(action.checks.at(-1).name).toBe(name);
  expect(await verifyReceipt(action.receipt, status.kernel_key)).toMatchObject({
    ok: true,
    decision: "deny",
  });
  expect(shell.tool.seen).toEqual([]);
});

test("ECDSA and hybrid issuers verify", async () => {
  const [p256, p384] = [ecdsaKeyNamed("p256", "a"), ecdsaKeyNamed("p384", "b")];
  const pq = await import("capgate/pq");
  const hybrid = await pq.generateKey();
  const trustedIssuers = [p256.hex, p384.hex, hybrid.publicKey];
  const { submit } = await shell.tenant({
    policy: { trustedIssuers, cryptoFloor: "allow_hybrid" },
  });
  const { subject, scope } = mint();
  for (const capability of [
    mint({}, p256),
    mint({}, p384),
    await pq.issue({ key: hybrid, subject, scope }),
  ]) {
    expect(await outcome(submit("t", {}, { capability }))).toBe("executed");
  }
  const untrusted = await issue({ key: await generateKey(), subject, scope });
  expect(await outcome(submit("t", {}, { capability: untrusted }))).toContain("not a trusted CA");
});

test("the stop and revocation take effect at once", async () => {
  const { submit, admin, capability } = await shell.tenant();
  await admin("POST", "stop");
  expect(await outcome(submit("t"))).toBe("kernel emergency stop active");
  await admin("POST", "resume");
  expect(await outcome(submit("t"))).toBe("executed");
  await admin("POST", "revocations", { capability_id: capability.id });
  expect(await outcome(submit("t"))).toBe(`capability has been revoked: ${capability.id}`);
});

test("a key has one role and one tenant, is stored hashed, and can be removed", async () => {
  const [one, two] = [await shell.tenant(), await shell.tenant()];
  const { id } = await one.submit("refund");
  const admin = await one.addKey({ role: "admin", name: "ops" });
  for (const attempt of [
    () => one.bot.approve(id),
    () => one.bot.list(),
    () => one.bot.request("POST", "/v1/admin/resume"),
    () => one.alice.request("POST", "/v1/actions", {}),
    () => one.alice.request("GET", "/v1/admin/keys"),
    () => admin.approve(id),
  ]) {
    await expect(attempt()).rejects.toMatchObject(refusal(403, "wrong_role"));
  }
  await expect(two.alice.approve(id)).rejects.toMatchObject(refusal(404));
  for (const connection of [
    { key: admin.key, tenant: two.name },
    { key: admin.key.replace(one.name, two.name) },
    { key: admin.key.replace(one.name, "nobody") },
    { key: `${ADMIN_SECRET}x` },
  ]) {
    const client = createShellClient({ url: shell.url, ...connection });
    await expect(client.request("GET", "/v1/status")).rejects.toMatchObject(refusal(401));
  }
  const tables = await fetch(`${shell.url}/test/nobody`, {
    method: "POST",
    body: JSON.stringify({ sql: "SELECT name FROM sqlite_master WHERE name = 'tenant'" }),
  });
  expect(await tables.json()).toEqual([]);

  const stored = JSON.stringify(await one.inside({ sql: "SELECT * FROM keys" }));
  const listed = JSON.stringify(await admin.request("GET", "/v1/admin/keys"));
  expect(stored + listed).not.toContain(one.bot.key.slice(-64));
  expect(listed).not.toMatch(/seed|signature/);
  await admin.request("DELETE", `/v1/admin/keys/${one.bot.id}`);
  await expect(one.submit("t")).rejects.toMatchObject(refusal(401));
  expect(await outcome(one.alice.get(id))).toBe("the agent's key has been removed");
});

test("the agent's token reaches no approver, provider or log", async () => {
  const { submit, alice, capability } = await shell.tenant();
  const { id } = await submit("refund", { secret: "hunter2" }, { capability });
  const said = [await alice.approve(id), await alice.get(id), await alice.list(), shell.tool.seen];
  expect(JSON.stringify(said) + shell.log).not.toContain(capability.signature);
  expect(shell.log).not.toContain("hunter2");
});

test.each([[{}], [{ CAPGATE_ADMIN_KEY: "short" }]])(
  "with the secret %j it serves nothing",
  async (bindings) => {
    const runtime = await serveWorkers([await shellFrom("dist/shell.js", { bindings })]);
    try {
      for (const path of ["/", "/v1/status"]) {
        const headers = { authorization: `Bearer ${bindings.CAPGATE_ADMIN_KEY}` };
        const response = await fetch(new URL(path, await runtime.ready), { headers });
        expect([response.status, (await response.json()).error.code]).toEqual([
          503,
          "not_configured",
        ]);
      }
    } finally {
      await runtime.dispose();
    }
  },
);

test("a malformed request is refused by its cause, and stores nothing", async () => {
  const { bot, alice } = await shell.tenant();
  const body = (parameters, rest = ',"request_id":"r"') =>
    `{"actuator":"s","operation":"t","parameters":${parameters}${rest}}`;
  for (const [text, status, message] of [
    ["{", 400, "request body"],
    [body("{}", ""), 400, "/request_id"],
    [body("{}", ',"request_id":"r","join":true'), 400, "not both"],
    [body("{}", ',"request_id":"r","risk":"none"'), 400, "/risk"],
    [body("{}", ',"request_id":"r","approved":true'), 400, '"approved"'],
    [body('{"amount":1,"amount":2}'), 400, "amount"],
    [body('{"amount":1,"Amount":2}'), 400, "case aside"],
    [body("[".repeat(120) + "]".repeat(120)), 413, "nested"],
    [body(`[${"1e20,".repeat(100_000)}1]`), 413, "larger"],
  ]) {
    const response = await post(bot.key, text);
    expect([response.status, (await response.json()).error.message]).toEqual([
      status,
      expect.stringContaining(message),
    ]);
  }
  expect((await alice.list()).actions).toEqual([]);
  expect((await post(bot.key, `\ufeff${body("{}")}\r\n`)).status).toBe(200);
});

test("parameters reach the tool exactly, up to the limits, and their audit verifies", async () => {
  const { bot, alice, status } = await shell.tenant();
  const exact = '{"z":18446744073709551615,"a":1.0,"__proto__":{"é":"😀"}}';
  const deep = "[".repeat(111) + "]".repeat(111);
  for (const [request_id, parameters] of [exact, deep, `"${"x".repeat(1_048_000)}"`].entries()) {
    const text = `{"actuator":"s","operation":"refund","parameters":${parameters},"request_id":"${request_id}"}`;
    const { id } = await (await post(bot.key, text)).json();
    expect((await alice.approve(id)).status).toBe("executed");
    expect(shell.tool.seen.at(-1).body).toBe(parameters);
    expect(verifyAudit(await bot.auditExport(id), status.kernel_key).verified).toBe(true);
  }
  const tooLarge = bot.submit({ actuator: "s", operation: "t", parameters: "x".repeat(1_500_000) });
  expect(await outcome(tooLarge)).toContain('guard "mcp-tool" denied');
});

test("a bad policy or catalog is refused by its cause, and changes nothing", async () => {
  const { admin, policy, catalog, bot, status } = await shell.tenant();
  const actuator = (more) => ({ actuators: { s: { ...catalog.actuators.s, ...more } } });
  for (const [name, document, message] of [
    ["policy", {}, "trustedIssuers"],
    ["policy", { ...policy, aproval_required_at: "low" }, "aproval_required_at"],
    ["policy", { ...policy, review_routes: { a: { approvers: ["x"], quorum: 2 } } }, "quorum"],
    ["policy", { ...policy, guards: { forbidden_path: { patterns: ["(a"] } } }, "/patterns/0"],
    [
      "policy",
      { ...policy, guards: { egress_allowlist: { block: ["https://a.com"] } } },
      "/block/0",
    ],
    ["catalog", undefined, "/actuators"],
    ["catalog", actuator({ url: "http://example.com/" }), "https"],
    ["catalog", actuator({ headers: { a: { secret: "CAPGATE_ADMIN_KEY" } } }), "starts with T"],
    ["catalog", actuator({ binding: "OTHER__TOOLS" }), "starts with T"],
    ["catalog", actuator({ operations: { t: { risk: "low", review_route: "x" } } }), "route x"],
  ]) {
    await expect(admin("PUT", name, document)).rejects.toMatchObject({
      status: 400,
      message: expect.stringContaining(message),
    });
  }
  expect(await bot.request("GET", "/v1/status")).toEqual(status);
});

test("the database is migrated on opening, and a later release's is left alone", async () => {
  const { inside, bot, name, status } = await shell.tenant();
  expect(status.schema_version).toBe(5);
  await inside({ sql: "UPDATE tenant SET schema_version = 99" });
  await inside({ restart: true });
  await expect(bot.request("GET", "/v1/status")).rejects.toMatchObject({
    status: 503,
    message: expect.stringContaining("version 99"),
  });

  const tables = await inside({
    sql: "SELECT name FROM sqlite_master WHERE type = 'table' AND name <> 'tenant' AND name NOT GLOB '_*'",
  });
  await inside({
    sql: `${tables.map((table) => `DROP TABLE ${table.name};`).join("")} UPDATE tenant SET schema_version = 0`,
  });
  const operator = createShellClient({ url: shell.url, key: ADMIN_SECRET, tenant: name });
  expect(await operator.request("GET", "/v1/status")).toMatchObject({
    schema_version: 5,
    kernel_key: status.kernel_key,
  });
});

test("an export is exact about 500 and 500.0, and about a null prev_hash", async () => {
  const { bot, status } = await shell.tenant();
  const headers = { authorization: `Bearer ${bot.key}` };
  const body = '{"actuator":"s","operation":"t","parameters":{"a":500,"b":7.0},"request_id":"r"}';
  const { id } = await (
    await fetch(`${shell.url}/v1/actions`, { method: "POST", headers, body })
  ).json();
  const audit = await (
    await fetch(`${shell.url}/v1/actions/${id}/audit-export`, { headers })
  ).text();
  const verify = async (given) => (await verifyAudit(given, status.kernel_key)).fault;
  expect([await verify(audit), await verify(await bot.auditExport(id))]).toEqual([null, null]);
  expect(await verify(audit.replace('"a":500', '"a":500.0'))).toBe("event 0 was edited");
  expect(await verify(audit.replace('"b":7.0', '"b":7'))).toBe("event 0 was edited");
  await expect(verify(audit.replace('"prev_hash":null,', ""))).rejects.toThrow("prev_hash");
});

test("a weak Ed25519 key is not registered", async () => {
  const { addKey } = await shell.tenant();
  const weak = `01${"00".repeat(31)}`;
  for (const key of [
    { role: "approver", public_key: weak },
    { role: "agent", subject: weak },
  ])
    await expect(addKey({ name: "weak", ...key })).rejects.toThrow("this is a weak key");
});

test("keys that differ only in case are refused, except inside an opaque argument", async () => {
  const { submit } = await shell.tenant({ policy: { opaqueArguments: { "s/t": ["env"] } } });
  const twins = { http_proxy: "a", HTTP_PROXY: "a" };
  expect(await outcome(submit("t", { env: twins }))).toBe("executed");
  await expect(submit("t", { other: twins })).rejects.toMatchObject(refusal(400, "duplicate_name"));
});
