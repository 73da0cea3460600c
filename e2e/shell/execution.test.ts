// Actuators, retries and the dispatch signature, on the shell in workerd.

import * as lambda from "capgate/lambda";
import { createShellAuthorizer, createShellClient } from "capgate/shell";
import { createGate } from "capgate/worker";
import { expect, test } from "vitest";
import { workerFrom } from "../../build/workerd.ts";
import { outcome, tally, times, tokenWith, usd, useShell } from "../support/shell.ts";
import { constraint } from "../support/tokens.ts";

const shell = useShell({
  bindings: { KEYED__TOKEN: "Bearer provider-secret\n" },
  serviceBindings: { LEGACY__TOOLS: "tools", MODERN__TOOLS: "tools" },
  others: () => [workerFrom("e2e/support/worker/tools.ts", { name: "tools" })],
});

test("a provider's credential comes from a secret, and is shown to nobody", async () => {
  const actuator = { headers: { authorization: { secret: "KEYED__TOKEN" } } };
  const { submit, bot, admin } = await shell.tenant({ name: "keyed", actuator });
  const { id } = await submit("t");
  expect(shell.tool.seen[0].headers.authorization).toBe("Bearer provider-secret");
  expect(JSON.stringify([await bot.get(id), await admin("GET", "catalog")])).not.toContain(
    "provider-secret",
  );
});

test.each([
  [{ body: "plain" }, { status: "executed", result: "plain" }],
  [{ body: '{"a":1,"a":"\\ud83d"}' }, { status: "executed", result: { a: "\ufffd" } }],
  [{ status: 204 }, { status: "executed", result: null }],
  [
    { body: "x".repeat(1_100_000) },
    { status: "executed", result_omitted: expect.stringContaining("larger") },
  ],
  [
    { status: 402, body: '{"why":"funds"}' },
    { blocking_reasons: ["tool server error: HTTP 402"], result: { why: "funds" } },
  ],
  [{ status: 503 }, { blocking_reasons: ["tool server error: HTTP 503"] }],
  [
    { status: 307, headers: { location: "/elsewhere" } },
    { blocking_reasons: ["tool server error: HTTP 307"] },
  ],
  [
    { hangUp: true },
    {
      status: "execution_failed",
      receipt: { decision: { verdict: "incomplete", reason: "outcome unknown" } },
    },
  ],
])(
  "an actuator that is not idempotent is called once, whatever it answers (%#)",
  async (reply, action) => {
    const { submit } = await shell.tenant();
    shell.tool.answer = () => reply;
    expect(await submit("t")).toMatchObject(action);
    expect(shell.tool.seen).toHaveLength(1);
  },
);

test("a timeout is an unknown outcome", async () => {
  const { submit } = await shell.tenant({ actuator: { timeout_seconds: 1 } });
  shell.tool.stall("/t");
  expect(await outcome(submit("t"))).toBe("outcome unknown");
});

test("an idempotent actuator is retried by the alarm, under one key, five times at most", async () => {
  const { submit, inside, alice } = await shell.tenant({ actuator: { idempotent: true } });
  shell.tool.answer = () =>
    [{ hangUp: true }, { status: 503 }, { body: "1" }][shell.tool.seen.length - 1];
  const { id, status } = await submit("t");
  expect(status).toBe("executed");
  expect(shell.tool.seen.map(({ headers }) => headers["idempotency-key"])).toEqual([id, id, id]);

  shell.tool.reset().answer = () => ({ hangUp: true });
  const failing = submit("t");
  await expect
    .poll(
      async () => {
        await inside({ advance: 20 });
        return (await alice.list({ status: "execution_failed" })).actions.length;
      },
      { timeout: 4000 },
    )
    .toBe(1);
  expect([await outcome(failing), shell.tool.seen.length]).toEqual(["outcome unknown", 5]);
  await inside({ advance: Math.round(Date.now() / 1000) - (await inside({})).now });
});

test("a slow execution is 202, and a call without an id then joins it", async () => {
  const { alice, bot } = await shell.tenant();
  const finish = shell.tool.stall("/t");
  const call = { actuator: "s", operation: "t", parameters: {}, join: true };
  const headers = { authorization: `Bearer ${bot.key}` };
  const response = await fetch(`${shell.url}/v1/actions`, {
    method: "POST",
    headers,
    body: JSON.stringify(call),
  });
  const { id, status, polling_url } = await response.json();
  expect([response.status, status]).toEqual([202, "execution_pending"]);
  finish({ body: "7" });
  expect((await alice.wait(id)).result).toBe(7);
  expect(await bot.request("POST", "/v1/actions", call)).toMatchObject({ id, result: 7 });
  expect((await (await fetch(shell.url + polling_url, { headers })).json()).status).toBe(
    "executed",
  );
  expect(shell.tool.seen).toHaveLength(1);

  expect((await bot.request("POST", "/v1/actions", call)).id).not.toBe(id);
});

test("a retry without an id joins the running action, and the last to join has the outcome", async () => {
  const { bot } = await shell.tenant();
  const finish = shell.tool.stall("/t");
  const call = { actuator: "s", operation: "t", parameters: {}, join: true };
  const send = () => bot.request("POST", "/v1/actions", call).catch((error) => error);
  const first = send();
  await expect.poll(() => shell.tool.seen.length).toBe(1);
  const retries = times(2, send);
  await new Promise((resolve) => setTimeout(resolve, 700));
  finish({ body: "7" });
  expect((await first).code).toBe("outcome_collected");
  expect(tally((await retries).map(({ code, result }) => code ?? result))).toEqual({
    7: 1,
    outcome_collected: 1,
  });
  expect(shell.tool.seen).toHaveLength(1);
});

test("a fresh token does not join what a revoked one left held", async () => {
  const { bot, admin } = await shell.tenant();
  const call = { actuator: "s", operation: "refund", parameters: {}, join: true };
  const send = (capability) => bot.request("POST", "/v1/actions", { ...call, capability });
  const old = tokenWith();
  const { id } = await send(old);
  expect((await send(tokenWith())).id).toBe(id);
  await admin("POST", "revocations", { capability_id: old.id });
  const next = await send(tokenWith());
  expect([next.status, next.id === id]).toEqual(["pending_approval", false]);
});

test("more calls than may run at once all run", async () => {
  const { bot } = await shell.tenant();
  const finish = shell.tool.stall("/t");
  const all = times(100, () => bot.run({ actuator: "s", operation: "t", parameters: {} }));
  await expect.poll(() => shell.tool.seen.length, { timeout: 20_000 }).toBe(32);
  finish();
  expect(tally((await all).map(({ status }) => status))).toEqual({ executed: 100 });
  expect(shell.tool.seen).toHaveLength(100);
});

test("the client's retry after a lost answer runs nothing again", async () => {
  const { bot } = await shell.tenant();
  let losses = 2;
  const url = {
    async fetch(request) {
      const { method, headers } = request;
      const response = await fetch(`${shell.url}/v1/actions`, {
        method,
        headers,
        body: await request.text(),
      });
      if (losses-- > 0) throw new TypeError("connection reset");
      return response;
    },
  };
  const client = createShellClient({ url, key: bot.key });
  expect(await outcome(client.run({ actuator: "s", operation: "t", parameters: {} }))).toBe(
    "executed",
  );
  expect([losses, shell.tool.seen.length]).toEqual([-1, 1]);
});

test.each([
  ["legacy", undefined],
  ["modern", "2026-07-28"],
])("an MCP actuator calls the official server: %s", async (name, protocol_version) => {
  const operations = { read: { risk: "low" }, absent: { risk: "low" } };
  const binding = `${name.toUpperCase()}__TOOLS`;
  const actuator = { type: "mcp", url: "https://tools/mcp", binding, protocol_version, operations };
  const { submit } = await shell.tenant({ name, actuator });
  expect(await submit("read", { path: "/a" })).toMatchObject({
    status: "executed",
    result: { content: [{ text: "read /a" }] },
  });
  expect(await outcome(submit("absent"))).toContain("tool server error");
  const tools = await shell.runtime.getWorker("tools");
  expect(await (await tools.fetch("http://tools/ran")).json()).toEqual(["read /a"]);
});

test("a tool behind a gate runs what the shell sent, once, and nothing else", async () => {
  const actuator = { url: `${shell.tool.url}/chio/tools/s/{operation}` };
  const [{ submit, status }, other] = [
    await shell.tenant({ actuator }),
    await shell.tenant({ actuator }),
  ];
  const ran = [];
  const gateWith = (options) => {
    const gate = createGate({
      trustedIssuers: [status.kernel_key, other.status.kernel_key],
      authorize: createShellAuthorizer({ shellKey: status.kernel_key, ...options }),
      upstream: async (request) => Response.json(ran.push(await request.text())),
      log: false,
    });
    return async ({ path, headers: { "content-length": _, ...headers }, body }) => {
      const response = await gate.fetch(
        new Request(`http://gate${path}`, { method: "POST", headers, body }),
      );
      return { status: response.status, body: await response.text() };
    };
  };
  shell.tool.answer = gateWith();
  // A gate alone could pass neither this constraint nor this limit.
  const capability = tokenWith([constraint("regex_match", "a")], { max_invocations: 1 });
  expect(await outcome(submit("t", { a: "a" }, { capability }))).toBe("executed");
  expect(await outcome(other.submit("t"))).toBe("tool server error: HTTP 403");

  const [sent] = shell.tool.seen;
  const signed = sent.headers["x-capgate-dispatch"];
  const withSignature = (value) => ({
    ...sent,
    headers: { ...sent.headers, "x-capgate-dispatch": value },
  });
  for (const [gate, request] of [
    [shell.tool.answer, sent],
    [gateWith(), { ...sent, body: '{"a":"b"}' }],
    [gateWith(), withSignature("")],
    [gateWith(), withSignature(signed.replace(".1.", ".2."))],
    [gateWith({ clock: () => Date.now() / 1000 + 63 }), sent],
    [gateWith({ claim: () => false }), sent],
  ]) {
    expect((await gate(request)).status).toBe(403);
  }
  expect(ran).toEqual(['{"a":"a"}']);
  expect((await gateWith({ claim: ({ nonce }) => signed.startsWith(nonce) })(sent)).status).toBe(
    200,
  );
});

test.each(["2025-11-25", "2026-07-28"])(
  "so does an MCP server behind a gate, on revision %s",
  async (protocol_version) => {
    const operations = { read: { risk: "low" } };
    const actuator = { type: "mcp", url: `${shell.tool.url}/mcp`, protocol_version, operations };
    const { submit, status } = await shell.tenant({ actuator });
    const tools = await shell.runtime.getWorker("tools");
    const gate = createGate({
      trustedIssuers: [status.kernel_key],
      mcp: { path: "/mcp", server_id: "s" },
      authorize: createShellAuthorizer({ shellKey: status.kernel_key }),
      async upstream(request) {
        const { url, method, headers } = request;
        const response = await tools.fetch(url, {
          method,
          headers: [...headers],
          body: (await request.text()) || undefined,
        });
        return new Response((await response.text()) || null, {
          status: response.status,
          headers: [...response.headers],
        });
      },
      log: false,
    });
    shell.tool.answer = async ({ path, method, headers, body }) => {
      const response = await gate.fetch(
        new Request(`http://gate${path}`, { method, headers, body: body || undefined }),
      );
      return {
        status: response.status,
        headers: Object.fromEntries(response.headers),
        body: await response.text(),
      };
    };
    expect((await submit("read", { path: "/a" })).result.content[0].text).toBe("read /a");
    const sent = shell.tool.seen.find(({ body }) => body.includes("tools/call"));
    await shell.tool.answer({ ...sent, body: sent.body.replace('"/a"', '"/b"') });
    expect(await (await tools.fetch("http://tools/ran")).json()).toEqual(["read /a"]);
  },
);

test("so does a Lambda function behind the wrapper", async () => {
  const actuator = { url: `${shell.tool.url}/chio/tools/s/{operation}` };
  const { submit, status } = await shell.tenant({ actuator });
  const ran = [];
  const handler = lambda.withCapability(
    {
      trustedIssuers: [status.kernel_key],
      authorize: lambda.createShellAuthorizer({ shellKey: status.kernel_key }),
      log: false,
    },
    ({ body }) => ({ statusCode: 200, body: `${ran.push(body)}` }),
  );
  shell.tool.answer = async ({ path, method, headers, body }) => {
    const event = {
      version: "2.0",
      rawPath: path,
      rawQueryString: "",
      requestContext: { http: { method, path } },
      headers,
      body,
    };
    const result = await handler(event, {});
    return { status: result.statusCode, body: result.body };
  };
  expect(await submit("t", { a: 2n ** 63n })).toMatchObject({ status: "executed", result: 1 });
  const [sent] = shell.tool.seen;
  for (const body of [sent.body, '{"a":1}'])
    expect((await shell.tool.answer({ ...sent, body })).status).toBe(403);
  expect(ran).toEqual(['{"a":9223372036854775808}']);
});

test.each([
  [{ hangUp: true }, ["outcome unknown", "tool server error: HTTP 409"], 100],
  [{ status: 504 }, ["outcome unknown", "tool server error: HTTP 409"], 100],
  [{ status: 429 }, ["tool server error: HTTP 409"], 0],
])("after %j, a retry's free failure gives %j and costs %i", async (first, reasons, cost) => {
  const { submit, admin } = await shell.tenant({ actuator: { idempotent: true } });
  const conflict = { status: 409, headers: { "x-capgate-cost": "0 USD" } };
  shell.tool.answer = () => (shell.tool.seen.length === 1 ? first : conflict);
  const capability = tokenWith([], { max_total_cost: usd(100) });
  expect((await submit("pay", { amount: 100 }, { capability })).blocking_reasons).toEqual(reasons);
  const { budgets } = await admin("GET", `budgets?capability_id=${capability.id}`);
  expect(budgets).toMatchObject([{ cost }]);
});

const event = (message) => `data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\n\n`;
const chatter = event({ method: "notifications/message", params: { data: "x".repeat(1000) } });

test.each([
  ["tool server error: the tool reported an error", 1100, { isError: true, content: [] }],
  ["executed", 1100, { content: [] }],
  ["outcome unknown", 0, { content: ["x".repeat(3_000_000)], isError: true }],
])("a long MCP stream is judged by its answer: %s", async (expected, notices, result) => {
  const actuator = { type: "mcp", url: shell.tool.url, protocol_version: "2026-07-28" };
  const { submit } = await shell.tenant({ actuator });
  shell.tool.answer = () => ({
    headers: { "content-type": "text/event-stream" },
    body: chatter.repeat(notices) + event({ id: 1, result }),
  });
  expect(await outcome(submit("t"))).toBe(expected);
});

test("a failed MCP handshake spends nothing", async () => {
  const { submit } = await shell.tenant({ actuator: { type: "mcp", url: shell.tool.url } });
  shell.tool.answer = () => ({ status: 503 });
  const capability = tokenWith([], { max_invocations: 1, max_total_cost: usd(100) });
  for (const _ of [1, 2])
    expect(await submit("pay", { amount: 100 }, { capability })).toMatchObject({
      status: "execution_failed",
      blocking_reasons: ["tool server error: the MCP handshake failed"],
    });
});

test.each([
  [{ filesystem_roots: [] }, 1],
  [{ model: { model_id: "other" } }, 1],
  [{ capability: tokenWith() }, 2],
])("a key that changes between attempts is checked again (%#)", async (changes, attempts) => {
  const { submit, admin, bot } = await shell.tenant({ actuator: { idempotent: true } });
  shell.tool.answer = async () => {
    await admin("PATCH", `keys/${bot.id}`, changes);
    return { status: shell.tool.seen.length === 1 ? 503 : 200 };
  };
  const { blocking_reasons } = await submit("t");
  expect(shell.tool.seen).toHaveLength(attempts);
  expect(blocking_reasons.join().includes("key has changed")).toBe(attempts === 1);
});
