// A call that repeats an earlier one, with or without a request id, directly and through a gate.

import { execFile } from "node:child_process";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { verifyReceipt } from "capgate";
import { signProof } from "capgate/shell";
import { createGate, createShellAuthorizer } from "capgate/worker";
import { describe, expect, onTestFinished, test } from "vitest";
import { outcome, tally, times, tokenOf, tokenWith, useShell } from "../support/shell.ts";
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
  NOW,
  stranger,
} from "../support/tokens.ts";

const shell = useShell();

/** A tenant whose agent sends no request ids. `send` gives the action, or else the error. */
async function joining(options) {
  const tenant = await shell.tenant(options);
  const send = (operation, parameters = {}, more = {}) =>
    tenant.bot
      .request("POST", "/v1/actions", { actuator: "s", operation, parameters, join: true, ...more })
      .catch((error) => error);
  /** An action that has run, and whose outcome nobody has collected. */
  const approved = async (...call) =>
    await tenant.alice.approve((await send("refund", ...call)).id);
  async function wait(seconds) {
    await tenant.inside({ advance: seconds });
    onTestFinished(() => tenant.inside({ advance: -seconds }));
  }
  return { ...tenant, send, approved, wait };
}

const proofFor = (capability) =>
  signProof({
    key: agent.privateKey.export({ format: "pem", type: "pkcs8" }),
    capability,
    call: { actuator: "s", operation: "refund", parameters: {} },
  });

const REVOKED = tokenWith();
const BAD_TOKENS = [
  ["junk", "junk", "invalid capability token"],
  ["forged", { ...tokenWith(), id: "other" }, "signature is invalid"],
  ["untrusted", mint({}, stranger), "not a trusted CA"],
  ["expired", mint({ expires_at: NOW - 1 }), "has expired"],
  ["revoked", REVOKED, "has been revoked"],
  ["another agent's", mint({ subject: stranger.hex }), "does not match capability subject"],
  ["for another tool", tokenOf(grant()), "not in capability scope"],
  ["under an unmet constraint", tokenWith([constraint("regex_match", "^x")]), "regex_match"],
  ["without its proof", tokenWith([], { dpop_required: true }), "requires DPoP"],
];

describe("a repeat's own token", () => {
  test.each(BAD_TOKENS)("that is %s neither joins nor collects", async (_, capability, reason) => {
    const { send, admin, alice, status } = await joining();
    await admin("POST", "revocations", { capability_id: REVOKED.id });
    const parameters = { order: "a" };
    const { id } = await send("refund", parameters);
    const denied = { status: "denied", blocking_reasons: [expect.stringContaining(reason)] };
    expect(await send("refund", parameters, { capability })).toMatchObject(denied);
    await alice.approve(id);
    const refused = await send("refund", parameters, { capability });
    expect(refused).toMatchObject({ ...denied, result: null });
    expect((await verifyReceipt(refused.receipt, status.kernel_key)).ok).toBe(true);

    expect(await send("refund", parameters)).toMatchObject({ id, result: parameters });
    expect(await send("refund", parameters, { capability })).toMatchObject(denied);
    expect(shell.tool.seen).toHaveLength(1);
  });

  test.each(BAD_TOKENS)("that is %s gets nothing by request id", async (_, capability, reason) => {
    const { submit, admin } = await shell.tenant();
    await admin("POST", "revocations", { capability_id: REVOKED.id });
    const pay = (more) => submit("pay", { amount: 5, to: "a" }, { request_id: "r", ...more });
    const { id } = await pay();
    await expect(pay({ capability })).rejects.toMatchObject({
      status: 403,
      code: "not_covered",
      message: expect.stringContaining(reason),
    });
    expect((await pay({ capability: tokenWith() })).id).toBe(id);
    expect(shell.tool.seen).toHaveLength(1);
  });

  test("takes the outcome from no call that is waiting for it", async () => {
    const { send } = await joining();
    const finish = shell.tool.stall("/t");
    const waiting = send("t");
    await expect.poll(() => shell.tool.seen.length).toBe(1);
    expect((await send("t", {}, { capability: "junk" })).status).toBe("denied");
    finish({ body: "7" });
    expect((await waiting).result).toBe(7);
  });

  test("may be fresh, or have spent its budget on this very call", async () => {
    const { send, approved, wait } = await joining();
    const capability = tokenWith([], { max_invocations: 1 });
    const once = await approved({ n: 1 }, { capability });
    expect((await send("refund", { n: 1 }, { capability })).id).toBe(once.id);

    const brief = mint({ expires_at: NOW + 900, scope: tokenWith().scope });
    const { id } = await approved({ n: 2 }, { capability: brief });
    await wait(900);
    expect(await outcome(send("refund", { n: 2 }, { capability: brief }))).toContain("expired");
    expect(await send("refund", { n: 2 })).toMatchObject({ id, status: "executed" });
  });

  test("needs a new proof to join, and none to retry its request id", async () => {
    const { send, approved, submit } = await joining();
    const capability = tokenWith([], { dpop_required: true });
    const proved = async () => ({ capability, dpop_proof: await proofFor(capability) });
    const first = await proved();
    const { id } = await approved({}, first);
    expect(await outcome(send("refund", {}, first))).toContain("nonce replayed");
    expect((await send("refund", {}, await proved())).id).toBe(id);

    const retried = { ...(await proved()), request_id: "r" };
    const held = await submit("refund", {}, retried);
    expect(await submit("refund", {}, retried)).toEqual(held);
  });
});

describe("an uncollected outcome", () => {
  test("is given for an hour, and then reported once as already executed", async () => {
    const { send, approved, wait } = await joining();
    const [early, late] = [await approved({ n: 1 }), await approved({ n: 2 })];
    await wait(3540);
    expect(await send("refund", { n: 1 })).toMatchObject({ id: early.id, status: "executed" });
    await wait(60);
    expect((await send("refund", { n: 2 }, { capability: "junk" })).status).toBe("denied");
    expect(await send("refund", { n: 2 })).toMatchObject({
      status: 409,
      code: "already_executed",
      earlier: { action_id: late.id, finished_at: late.receipt.timestamp, result: { n: 2 } },
    });
    expect((await send("refund", { n: 2 })).status).toBe("pending_approval");
    expect(shell.tool.seen).toHaveLength(2);
  });

  test("is collected when its own agent reads the settled action", async () => {
    const { send, bot, alice, wait } = await joining();
    const { id } = await send("refund");
    await bot.get(id);
    await alice.approve(id);
    await bot.wait(id);
    expect(await send("refund")).toMatchObject({ earlier: { action_id: id } });
    await wait(1800);
    await bot.get(id);
    const second = await send("refund");
    expect(second.status).toBe("pending_approval");

    await alice.approve(second.id);
    await alice.get(second.id);
    expect(await send("refund")).toMatchObject({ id: second.id, status: "executed" });
  });

  test("ages from when the action finished, not from when it was held", async () => {
    const { send, alice, wait } = await joining({ route: { timeout_seconds: 9000 } });
    const { id } = await send("refund");
    await wait(7200);
    expect((await send("refund")).id).toBe(id);
    await alice.approve(id);
    expect(await send("refund")).toMatchObject({ id, status: "executed" });
  });

  test("of a call that never ran does not answer one an hour later", async () => {
    const { send, alice, wait } = await joining();
    await alice.reject((await send("refund")).id);
    await wait(3600);
    expect((await send("refund")).status).toBe("pending_approval");
  });
});

describe("after a collected outcome", () => {
  test.each(["pay", "send"])("%s does not run again for five minutes", async (operation) => {
    const operations = {
      pay: { risk: "low", amount: { field: "amount", currency: "USD" } },
      send: { risk: "medium" },
    };
    const { send, wait, inside } = await joining({ actuator: { operations } });
    const repeat = () => send(operation, { amount: 5 });
    const { id } = await repeat();
    await inside({ restart: true });
    for (const seconds of [0, 270]) {
      await wait(seconds);
      expect(await repeat()).toMatchObject({
        code: "already_executed",
        earlier: { action_id: id, status: "executed", result: { amount: 5 } },
      });
    }
    expect(shell.tool.seen).toHaveLength(1);
    await wait(30);
    expect((await repeat()).status).toBe("executed");
    expect(shell.tool.seen).toHaveLength(2);
  });

  test("twenty payments at once run once", async () => {
    const { send } = await joining();
    const answers = await times(20, () => send("pay", { amount: 5 }));
    expect(tally(answers.map(({ status }) => status))).toEqual({ executed: 1, 409: 19 });
    expect(shell.tool.seen).toHaveLength(1);
  });

  test("a low risk, another amount and a request id all run", async () => {
    const { send, submit } = await joining();
    for (const amount of [1, 2]) {
      for (const run of [
        () => send("t"),
        () => send("pay", { amount }),
        () => submit("pay", { amount }),
      ])
        expect((await run()).status).toBe("executed");
    }
    expect(shell.tool.seen).toHaveLength(6);
  });

  test("a payment that failed runs again, and one that may have run does not", async () => {
    const { send } = await joining();
    shell.tool.answer = () => (shell.tool.seen.length === 1 ? { status: 400 } : { hangUp: true });
    const pay = () => send("pay", { amount: 5 });
    expect(await outcome(pay())).toContain("HTTP 400");
    const { id, outcome_unknown } = await pay();
    expect(outcome_unknown).toBe(true);
    expect(await pay()).toMatchObject({
      message: expect.stringContaining("may have run"),
      earlier: { action_id: id, status: "execution_failed" },
    });
    expect(shell.tool.seen).toHaveLength(2);
  });

  test("the command line prints the earlier result, and exits with 1", async () => {
    const { bot } = await shell.tenant();
    const env = { CAPGATE_SHELL_URL: shell.url, CAPGATE_SHELL_KEY: bot.key };
    const args = ["dist/cli.js", "shell", "submit", "s/pay", "--args", '{"amount":5}', "--join"];
    const pay = () =>
      new Promise((resolve) => {
        execFile(process.execPath, args, { env }, (error, stdout) =>
          resolve([error?.code ?? 0, JSON.parse(stdout || "{}")]),
        );
      });
    const [code, { id }] = await pay();
    expect([code, await pay()]).toMatchObject([
      0,
      [1, { error: { code: "already_executed", action_id: id, result: { amount: 5 } } }],
    ]);
  });
});

describe("through a gate", () => {
  function gateFor({ key }, token, more) {
    const gate = createGate({
      trustedIssuers: [issuer.hex],
      mediator: shell.url,
      mcp: { path: "/mcp", server_id: "s" },
      upstream: handshake,
      log: false,
    });
    const headers = { "x-chio-capability": canonical(token), "x-capgate-agent-key": key, ...more };
    async function post(tool, body = {}) {
      const response = await gate.fetch(
        new Request(`http://gate/chio/tools/s/${tool}`, {
          method: "POST",
          headers: { ...headers, "content-type": "application/json" },
          body: JSON.stringify(body),
        }),
      );
      const action = response.headers.get("x-capgate-action");
      return { code: response.status, action, ...(await response.json()) };
    }
    async function callTool(name, parameters = {}) {
      const client = new Client({ name: "agent", version: "1.0.0" });
      const fetch = (url, init) => gate.fetch(new Request(url, init));
      const options = { requestInit: { headers }, fetch };
      await client.connect(new StreamableHTTPClientTransport(new URL("http://gate/mcp"), options));
      onTestFinished(() => client.close());
      return await client.callTool({ name, arguments: parameters });
    }
    return { post, callTool };
  }

  /** All that a gate with a mediator asks of its upstream. */
  async function handshake(request) {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const result = {
      protocolVersion: params.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "tools", version: "1.0.0" },
    };
    return Response.json({ jsonrpc: "2.0", id, result });
  }

  test("a revoked token collects nothing", async () => {
    const { bot, admin, approved } = await joining();
    await approved({ n: 1 });
    await admin("POST", "revocations", { capability_id: REVOKED.id });
    expect(await gateFor(bot, REVOKED).post("refund", { n: 1 })).toMatchObject({ code: 403 });
    expect((await gateFor(bot, REVOKED).callTool("refund", { n: 1 })).isError).toBe(true);
    expect(await gateFor(bot, tokenWith()).post("refund", { n: 1 })).toMatchObject({
      code: 200,
      n: 1,
    });
  });

  test("a repeat is told the earlier action's id, time and result, never as a success", async () => {
    const { bot } = await shell.tenant();
    const { post, callTool } = gateFor(bot, tokenWith());
    const { action: action_id } = await post("pay", { amount: 5 });
    const { receipt, trace } = await bot.get(action_id);
    expect(trace[0].data).not.toHaveProperty("redacted");
    const finished_at = receipt.timestamp;
    const earlier = { error: "already_executed", action_id, finished_at };
    expect(await post("pay", { amount: 5 })).toMatchObject({
      ...earlier,
      code: 409,
      action: action_id,
      result: { amount: 5 },
    });
    const time = new Date(finished_at * 1000).toISOString().replace(".000", "");
    expect(await callTool("pay", { amount: 5 })).toMatchObject({
      isError: true,
      content: [
        { text: expect.stringContaining(`ran as ${action_id} at ${time}`) },
        { text: expect.stringContaining('{"amount":5}') },
      ],
      _meta: { chio: earlier },
    });
    expect(shell.tool.seen).toHaveLength(1);
  });

  test("of two calls at once, both reads have the result, and another tool's first is told why not", async () => {
    const operations = { read_text_file: { risk: "low" }, t: { risk: "low" } };
    const { bot } = await shell.tenant({ actuator: { operations } });
    const { callTool } = gateFor(bot, tokenWith());
    async function twice(name) {
      const finish = shell.tool.reset().stall(`/${name}`);
      const answers = times(2, () => callTool(name, { path: "/w/a" }));
      await expect.poll(() => shell.tool.seen.length).toBe(1);
      await new Promise((resolve) => setTimeout(resolve, 700));
      finish({ body: "7" });
      const texts = (await answers).map(({ isError = false, content }) => [
        isError,
        content[0].text,
      ]);
      expect(shell.tool.seen).toHaveLength(1);
      return texts.sort();
    }
    expect(await twice("read_text_file")).toEqual(Array(2).fill([false, "7"]));
    expect(await twice("t")).toEqual([
      [false, "7"],
      [true, expect.stringMatching(/^outcome_collected: .* ran once, as act_/)],
    ]);
  });

  test("a held call's answer names a request id only if one was sent", async () => {
    const { bot } = await shell.tenant();
    const advice = async (headers) =>
      (await gateFor(bot, tokenWith(), headers).post("refund")).message;
    expect(await advice()).toMatch(/Repeat the identical call for its outcome$/);
    expect(await advice({ "idempotency-key": "r" })).toContain("with the same request id");
  });

  test("a rejection comes with its note, and an unknown outcome with a warning", async () => {
    const { bot, alice } = await shell.tenant();
    const { post, callTool } = gateFor(bot, tokenWith());
    const reject = async () => alice.reject((await post("refund")).action, { note: "ask Sales" });
    const message = "Not run: approval rejected. The note from approver:alice: ask Sales";
    await reject();
    expect(await post("refund")).toMatchObject({ code: 403, message });
    await reject();
    expect(await callTool("refund")).toMatchObject({ isError: true, content: [{ text: message }] });

    shell.tool.answer = () => ({ hangUp: true });
    expect((await post("t")).message).toMatch(/^It may have run: outcome unknown/);
  });

  test("a token that can delegate runs only with its subject's key, and reaches a gate behind", async () => {
    const { bot, addKey, admin, status } = await shell.tenant({
      actuator: { url: `${shell.tool.url}/chio/tools/s/{operation}` },
    });
    const behind = createGate({
      trustedIssuers: [status.kernel_key],
      authorize: createShellAuthorizer({ shellKey: status.kernel_key }),
      upstream: () => Response.json({ ran: true }),
      log: false,
    });
    shell.tool.answer = async ({ path, headers, body }) => {
      const request = new Request(`http://gate${path}`, { method: "POST", headers, body });
      const response = await behind.fetch(request);
      return { status: response.status, body: await response.text() };
    };
    const parent = mintParent();
    const helper = await addKey({ role: "agent", name: "helper", subject: delegate.hex });
    const withParent = { "x-chio-parent-capability": canonical(parent) };
    const ran = { code: 200, ran: true };
    expect(await gateFor(bot, parent).post("t")).toMatchObject(ran);
    expect(await gateFor(helper, mintChild(parent), withParent).post("t")).toMatchObject(ran);
    expect(await gateFor(helper, parent, { "x-chio-agent": agent.hex }).post("t")).toMatchObject({
      code: 403,
      message: expect.stringContaining("does not match capability subject"),
    });
    expect((await gateFor({ key: "" }, parent).post("t")).error).toBe("chio_approval_required");
    expect(shell.tool.seen).toHaveLength(2);

    const needsSubject = "needs a subject";
    await expect(addKey({ role: "agent", name: "nobody" })).rejects.toThrow(needsSubject);
    await expect(admin("PATCH", `keys/${helper.id}`, { subject: null })).rejects.toThrow(
      needsSubject,
    );
  });
});
