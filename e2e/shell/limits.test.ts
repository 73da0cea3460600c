// The limits as clients meet them, and what is kept of a call.

import { request } from "node:http";
import { setTimeout } from "node:timers/promises";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { createShellClient, signProof, verifyAudit } from "capgate/shell";
import { createGate } from "capgate/worker";
import { describe, expect, test } from "vitest";
import { OPERATIONS, outcome, tally, times, tokenWith, useShell } from "../support/shell.ts";
import { agent, canonical, constraint, issuer, sha256 } from "../support/tokens.ts";
import { serve } from "./limited-shell.ts";

const shell = useShell();
const withLimits = (limits, more) => shell.tenant({ policy: { limits }, ...more });
const refund = { actuator: "s", operation: "refund", parameters: {} };

async function storedText({ inside }) {
  return JSON.stringify([
    await inside({ sql: "SELECT * FROM actions" }),
    await inside({ sql: "SELECT * FROM events" }),
  ]);
}

describe("past a limit", () => {
  test("a call gets 429, and can be made again with its request id, proof and budget", async () => {
    const { bot, alice, submit, inside } = await withLimits({ held_per_agent: 1 });
    const first = await submit("refund");
    await inside({ restart: true });
    const capability = tokenWith([], { dpop_required: true, max_invocations: 1 });
    const key = agent.privateKey.export({ format: "pem", type: "pkcs8" });
    const dpop_proof = await signProof({ key, capability, call: refund });
    const again = (request_id) => bot.submit({ ...refund, capability, dpop_proof, request_id });
    await expect(again("second")).rejects.toMatchObject({
      status: 429,
      code: "too_many_held",
      retry_after: 30,
    });
    await alice.reject(first.id);
    expect(await outcome(again("second"))).toBe("pending_approval");
    expect(await outcome(again("third"))).toContain("nonce replayed");
  });

  test("retries, polls, approvers and admins are still served, after a restart too", async () => {
    const { bot, alice, admin, submit, inside } = await withLimits({ bytes_per_day: 20_000 });
    const joined = await bot.submit({ ...refund, join: true });
    const call = ["refund", { text: "x ".repeat(10_000) }, { request_id: "r" }];
    const held = await submit(...call);
    await inside({ restart: true });
    await expect(submit("t")).rejects.toMatchObject({ status: 429, code: "storage_limited" });
    expect((await submit(...call)).id).toBe(held.id);
    expect((await bot.submit({ ...refund, join: true })).id).toBe(joined.id);
    expect((await alice.list()).actions).toHaveLength(2);
    expect(await outcome(alice.approve(held.id))).toBe("executed");
    expect((await bot.get(held.id)).status).toBe("executed");
    expect((await admin("GET", "keys")).keys).toHaveLength(4);
  });

  test("a gate passes the 429 and its wait on, over HTTP and MCP", async () => {
    const { bot, submit, capability } = await withLimits({ held_per_agent: 1 });
    await submit("refund");
    const gate = createGate({
      trustedIssuers: [issuer.hex],
      routes: [{ method: "POST", path: "/refund", server_id: "s", tool_name: "refund" }],
      mcp: { path: "/mcp", server_id: "s" },
      upstream: shell.tool.url,
      mediator: shell.url,
      log: () => {},
    });
    const url = await serve((each) => gate.fetch(each));
    const headers = { "x-chio-capability": canonical(capability), "x-capgate-agent-key": bot.key };
    const answers = [];
    const noting = async (...given) => {
      const response = await fetch(...given);
      if (!response.ok && response.status !== 405) answers.push(response.clone());
      return response;
    };
    await noting(`${url}/refund`, {
      method: "POST",
      headers: { ...headers, "content-type": "application/json" },
      body: "{}",
    });
    shell.tool.answer = ({ method, body }) => {
      const { id, params } = JSON.parse(body || "{}");
      if (id === undefined) return { status: method === "POST" ? 202 : 405 };
      const serverInfo = { name: "s", version: "1" };
      const result = { ...params, capabilities: { tools: {} }, serverInfo };
      const answer = JSON.stringify({ jsonrpc: "2.0", id, result });
      return { headers: { "content-type": "application/json" }, body: answer };
    };
    const client = new Client({ name: "agent", version: "1.0.0" });
    const options = { requestInit: { headers }, fetch: noting };
    await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", url), options));
    await expect(client.callTool({ name: "refund", arguments: {} })).rejects.toThrow(
      "try again in 30 s",
    );
    await client.close();
    expect(answers.map((each) => [each.status, each.headers.get("retry-after")])).toEqual(
      Array(2).fill([429, "30"]),
    );
    expect(await Promise.all(answers.map((each) => each.json()))).toMatchObject([
      { error: "too_many_held" },
      { error: { data: { error: "too_many_held", retry_after: 30 } } },
    ]);
  });
});

test("a silent tool has half of the slots and a bounded queue, and another tool goes on", async () => {
  const other = { type: "http", url: `${shell.tool.url}/other`, operations: OPERATIONS };
  const registration = { capability: tokenWith([], { server_id: "*" }) };
  const { bot } = await withLimits(
    { queued_per_actuator: 70 },
    { actuators: { other }, registration },
  );
  const speak = shell.tool.stall("/t");
  const call = { actuator: "s", operation: "t", parameters: {} };
  let refused = 0;
  const all = times(80, () => outcome(bot.run(call)).catch(({ code }) => ++refused && code));
  await expect.poll(() => [refused, shell.tool.seen.length], { timeout: 10_000 }).toEqual([10, 32]);
  expect(await outcome(bot.submit({ ...call, actuator: "other" }))).toBe("executed");
  expect(shell.tool.seen).toHaveLength(33);
  speak();
  expect(tally(await all)).toEqual({ executed: 70, queue_full: 10 });
});

test("a call that waits out a rest is sent once, with nothing else to wake the shell", async () => {
  const { submit, bot } = await shell.tenant();
  shell.tool.answer = () => ({ status: shell.tool.seen.length > 10 ? 200 : 503 });
  await times(10, () => submit("t"));
  const { id } = await bot.run({ actuator: "s", operation: "t", parameters: {} });
  expect((await bot.get(id)).trace.at(-1).data).toMatchObject({ status: "executed", attempts: 1 });
});

describe("a denied call", () => {
  const deny = async (tenant, parameters, more) => {
    const { id } = await tenant.submit("t", parameters, { capability: "junk", ...more });
    const audit = await tenant.bot.auditExport(id);
    expect(verifyAudit(audit, tenant.status.kernel_key).fault).toBeNull();
    return await tenant.alice.get(id);
  };
  const bytesOf = (value) => Buffer.byteLength(JSON.stringify(value));

  test("is kept whole up to 16 KiB", async () => {
    const parameters = { text: "x ".repeat(8000) };
    const action = await deny(await shell.tenant(), parameters);
    expect([action.parameters, action.truncated]).toEqual([parameters, undefined]);
  });

  test.each(["x ", '"', "€", "😀", "\0"])("of %j keeps its start, size and hash", async (unit) => {
    const tenant = await shell.tenant();
    const text = unit.repeat(50_000);
    const governed_intent = { id: "i", server_id: "s", tool_name: "t", purpose: text };
    const claims = { governed_intent, gate: [text], actor: "\x01".repeat(256) };
    const action = await deny(tenant, { text }, claims);
    const summary = (value) => ({ bytes: bytesOf(value), sha256: sha256(canonical(value)) });
    const truncated = {
      parameters: summary({ text }),
      governed_intent: summary(governed_intent),
      gate: summary([text]),
    };
    const receipt = { redaction_mode: "summary", metadata: { truncated } };
    expect(action).toMatchObject({ truncated, receipt });
    expect(JSON.stringify({ text }).slice(0, 3000)).toBe(action.parameters.slice(0, 3000));
    expect(bytesOf(action.trace[0])).toBeLessThan(16_384);
    expect((await storedText(tenant)).length).toBeLessThan(24_000);
  });

  test("shows no secret in its start, and is found again by its request id", async () => {
    const tenant = await shell.tenant();
    const parameters = { password: "hunter2hunter2", text: "x ".repeat(50_000) };
    const { id } = await deny(tenant, parameters, { request_id: "r" });
    expect(await storedText(tenant)).not.toContain("hunter2");
    expect((await deny(tenant, parameters, { request_id: "r" })).id).toBe(id);
  });

  test("cannot be made large by its reason or its token's id", async () => {
    const tenant = await shell.tenant();
    const long = "x ".repeat(25_000);
    await deny(tenant, {}, { capability: { ...tenant.capability, id: long } });
    const first = { verdict: "deny", reason: long, details: long };
    await deny(tenant, { first }, { capability: tenant.capability });
    await deny(
      tenant,
      { path: long },
      { capability: tokenWith([constraint("path_prefix", "/a")]) },
    );
    expect((await storedText(tenant)).length).toBeLessThan(48_000);
  });
});

test("parameters are stored once, and are in every receipt as they were sent", async () => {
  const tenant = await shell.tenant();
  shell.tool.answer = () => ({ body: "{}" });
  const parameters = '{"z":"needle","a":500.0,"n":18446744073709551615}';
  const ask = async (path, body) => {
    const headers = { authorization: `Bearer ${tenant.bot.key}` };
    const method = body ? "POST" : "GET";
    return (await fetch(`${shell.url}/v1/actions${path}`, { method, headers, body })).text();
  };
  const call = `{"actuator":"s","operation":"refund","request_id":"r","parameters":${parameters}}`;
  const { id } = JSON.parse(await ask("", call));
  await tenant.alice.approve(id);
  expect((await storedText(tenant)).match(/needle/g)).toHaveLength(1);
  const audit = await ask(`/${id}/audit-export`);
  expect(audit.split(parameters)).toHaveLength(4);
  expect(verifyAudit(audit, tenant.status.kernel_key).fault).toBeNull();
});

test.each([
  "null",
  '""',
  "500.0",
  "18446744073709551615",
  '{"2":1.0,"1":"\\u0000","__proto__":{},"receipt":{"action":{"parameters":0}},"parameters":null}',
])("the parameters %s run and verify", async (parameters) => {
  const { bot, alice, status, inside } = await shell.tenant();
  shell.tool.answer = () => ({ body: "{}" });
  const headers = { authorization: `Bearer ${bot.key}` };
  const body = `{"actuator":"s","operation":"refund","request_id":"r","parameters":${parameters}}`;
  const url = `${shell.url}/v1/actions`;
  const { id } = await (await fetch(url, { method: "POST", headers, body })).json();
  await inside({ restart: true });
  expect(await outcome(alice.approve(id))).toBe("executed");
  const audit = await (await fetch(`${url}/${id}/audit-export`, { headers })).text();
  expect(verifyAudit(audit, status.kernel_key).fault).toBeNull();
});

describe("a large body", () => {
  const text = "x ".repeat(400_000);

  /** Sends all but the end, with no declared length. The function sends that, and gives the status. */
  function begin(key, padding = text) {
    const headers = { authorization: `Bearer ${key}` };
    const sending = request(`${shell.url}/v1/actions`, { method: "POST", headers, agent: false });
    const status = new Promise((resolve, reject) => {
      sending.on("response", (response) => resolve(response.resume().statusCode));
      sending.on("error", reject);
    });
    sending.write(`{"actuator":"s","operation":"t","join":true,"parameters":"${padding}`);
    return () => sending.end('"}') && status;
  }

  test("gets its 401, whether the key names a tenant or not", async () => {
    const { name } = await shell.tenant();
    for (const key of ["junk", `cg_${name}_${"0".repeat(64)}`]) {
      const client = createShellClient({ url: shell.url, key });
      const sent = client.request("POST", "/v1/actions", { text });
      await expect(sent).rejects.toMatchObject({ status: 401 });
    }
  });

  test.each([{}, { "content-length": 1_000_000 }])(
    "gives its room back when its client hangs up, with the headers %j",
    async (more) => {
      const { bot } = await shell.tenant();
      const headers = { authorization: `Bearer ${bot.key}`, ...more };
      await times(6, async () => {
        const sending = request(`${shell.url}/v1/actions`, { method: "POST", headers });
        sending.on("error", () => {}).write(text);
        await setTimeout(300);
        sending.destroy();
      });
      expect(await begin(bot.key)()).toBe(200);
    },
  );

  test("of unknown length is refused past the limit, and gives its room back", async () => {
    const { bot } = await shell.tenant();
    // The rest is not read, so a client that is still sending may see the connection break first.
    const refusals = await times(4, () => begin(bot.key, text + text)().catch(({ code }) => code));
    for (const each of refusals) expect([413, "ECONNRESET", "EPIPE"]).toContain(each);
    expect(await begin(bot.key)()).toBe(200);
  });

  test("that stalls holds up no other agent, and fails if its key is removed meanwhile", async () => {
    const { bot, addKey, admin, capability } = await shell.tenant();
    const slow = await addKey({ role: "agent", name: "slow", subject: agent.hex, capability });
    const ends = [begin(slow.key), begin(slow.key), begin(slow.key)];
    expect(await begin(bot.key)()).toBe(200);
    await admin("DELETE", `keys/${slow.id}`);
    expect(await Promise.all(ends.map((end) => end()))).toEqual([401, 401, 401]);
  });
});
