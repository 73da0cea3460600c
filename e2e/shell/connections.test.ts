// Cloudflare's statuses and its limit of six connections.

import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ADMIN_SECRET, outcome, tally, times, tokenWith, usd } from "../support/shell.ts";
import { listen, useLimitedShell } from "./limited-shell.ts";

const call = { actuator: "s", operation: "t", parameters: {} };
const PATIENT = { timeout: 10_000 };

describe.each(["plain", "guarded"])("a %s shell", (kind) => {
  const shell = useLimitedShell(kind);

  test("has 32 slow calls at their tool at once, and none in the platform's queue", async () => {
    const { bot } = await shell.tenant();
    const finish = shell.tool.stall("/t");
    const all = times(70, () => bot.run(call));
    await expect.poll(() => shell.tool.seen.length, PATIENT).toBe(32);
    finish();
    expect(tally((await all).map(({ status }) => status))).toEqual({ executed: 70 });
    expect(new Set(shell.tool.seen.map(({ headers }) => headers["idempotency-key"])).size).toBe(70);
    expect([shell.tool.seen.length, await shell.queued()]).toEqual([70, []]);
  });

  test("ends a call as unknown only if it reached the tool", async () => {
    const { bot, submit } = await shell.tenant({ actuator: { timeout_seconds: 1 } });
    shell.tool.stall("/t");
    for (const round of [1, 2]) {
      // An answer ends the rest that the first round has earned.
      await submit("pay", { amount: 1 });
      const outcomes = await times(20, () => outcome(bot.run(call)));
      expect(tally(outcomes)).toEqual({ "outcome unknown": 20 });
      expect([shell.tool.seen.length, await shell.queued()]).toEqual([21 * round, []]);
    }
  });

  test("lets no slow webhook hold up a call, or another webhook", async () => {
    const { submit } = await shell.tenant({
      actuator: { timeout_seconds: 1 },
      route: { webhook: { url: `${shell.tool.url}/hook` } },
    });
    const finish = shell.tool.stall("/hook");
    await times(12, () => submit("refund"));
    expect(await outcome(submit("t"))).toBe("executed");
    await expect.poll(() => shell.tool.seen.length, PATIENT).toBe(13);
    finish();
    expect(await shell.queued()).toEqual([]);
  });

  test("passes large calls and answers on whole", async () => {
    const { submit } = await shell.tenant();
    const parameters = { text: "é😀\n".repeat(100_000) };
    shell.tool.answer = ({ body }) => sleep(300, { body });
    for (const { result } of await times(7, () => submit("t", parameters)))
      expect(result.text === parameters.text).toBe(true);
  });

  test("gives each call its own answer, whatever became of the one before", async () => {
    const { submit } = await shell.tenant();
    const odd = [{ body: "x".repeat(3_000_000) }, { status: 204 }, { hangUp: true }];
    for (let index = 0; index < 24; index++) {
      shell.tool.answer = ({ body }) => (body === "{}" ? odd[index] : { body });
      if (index < odd.length) await submit("t");
      expect((await submit("t", { index })).result).toEqual({ index });
    }
  });

  test("takes an answer that breaks off for no answer", async () => {
    const url = await listen((_, response) => response.write("12", () => response.destroy()));
    const { submit } = await shell.tenant({ actuator: { url } });
    expect(await outcome(submit("t"))).toBe("outcome unknown");
  });

  test("hangs up on a tool when the time is over", async () => {
    let closed;
    const url = await listen((_, response) => {
      closed = once(response, "close");
    });
    const { submit } = await shell.tenant({ actuator: { url, timeout_seconds: 1 } });
    expect(await outcome(submit("t"))).toBe("outcome unknown");
    await closed;
  });

  test("is a sender for no request from outside", async () => {
    const { name, bot } = await shell.tenant();
    for (const headers of [
      {},
      { authorization: `Bearer ${bot.key}` },
      { authorization: `Bearer ${ADMIN_SECRET}`, "x-capgate-tenant": name },
      { authorization: `Bearer ${ADMIN_SECRET}`, "x-capgate-tenant": `_sender/${name}/0` },
    ]) {
      const { status } = await shell.runtime.dispatchFetch(`https://sender/${name}/0`, {
        headers: { ...headers, upgrade: "websocket" },
      });
      expect([400, 401, 404]).toContain(status);
    }
  });
});

describe("when a user's guard has taken all six connections", () => {
  const shell = useLimitedShell("guarded");

  /** Gives a call that is waiting for a connection, and a function that frees them. */
  async function crowded({ submit }) {
    const finish = shell.tool.stall("/report");
    const report = `${shell.tool.url}/report`;
    await times(6, () => submit("refund", { report }));
    await expect.poll(() => shell.tool.seen.length).toBe(6);
    const waiting = submit("t");
    await expect.poll(shell.queued).toHaveLength(1);
    return { waiting, finish };
  }

  test("a call's timeout starts once it can be sent", async () => {
    const { waiting, finish } = await crowded(
      await shell.tenant({ actuator: { timeout_seconds: 1 } }),
    );
    await sleep(1500);
    finish();
    expect(await outcome(waiting)).toBe("executed");
  });

  test("a call that is revoked while it waits is not sent", async () => {
    const tenant = await shell.tenant();
    const { waiting, finish } = await crowded(tenant);
    await tenant.admin("POST", "revocations", { capability_id: tenant.capability.id });
    finish();
    expect(await outcome(waiting)).toContain("has been revoked");
    expect(shell.tool.seen).toHaveLength(6);
  });
});

describe("when a sender cannot be reached", () => {
  const shell = useLimitedShell("guarded");

  test("no attempt is counted, and the call is sent later", async () => {
    const { bot } = await shell.tenant({ name: "unlucky" });
    const { id, status } = await bot.run(call);
    expect([status, shell.tool.seen.length]).toEqual(["executed", 1]);
    expect((await bot.get(id)).trace.at(-1).data.attempts).toBe(1);
  });
});

describe("a proxy's status", () => {
  const shell = useLimitedShell("plain");
  const UNANSWERED = [502, 504, 520, 522, 524, 527];
  const NOT_TAKEN = [503, 521, 523, 525, 526, 530];

  test.each([...UNANSWERED, ...NOT_TAKEN, 500])("%i, without retries", async (status) => {
    const { submit, admin } = await shell.tenant();
    shell.tool.answer = () => ({ status, headers: { "x-capgate-cost": "0 USD" } });
    const capability = tokenWith([], { max_total_cost: usd(100) });
    const { blocking_reasons } = await submit("pay", { amount: 100 }, { capability });
    const { budgets } = await admin("GET", `budgets?capability_id=${capability.id}`);
    const failure = `tool server error: HTTP ${status}`;
    expect([blocking_reasons, budgets[0].cost, shell.tool.seen.length]).toEqual(
      UNANSWERED.includes(status) ? [["outcome unknown", failure], 100, 1] : [[failure], 0, 1],
    );
  });

  test.each([...UNANSWERED, ...NOT_TAKEN])("%i is retried if that is safe", async (status) => {
    const { submit } = await shell.tenant({ actuator: { idempotent: true } });
    shell.tool.answer = () => (shell.tool.seen.length === 1 ? { status } : { body: "1" });
    expect(await outcome(submit("t"))).toBe("executed");
  });

  test("524 from an MCP server is an unknown outcome", async () => {
    const actuator = { type: "mcp", protocol_version: "2026-07-28" };
    const { submit } = await shell.tenant({ actuator });
    shell.tool.answer = () => ({ status: 524, body: "error code: 524" });
    expect(await outcome(submit("t"))).toBe("outcome unknown");
  });

  test("522 from a webhook is retried", async () => {
    const { submit } = await shell.tenant({ route: { webhook: { url: shell.tool.url } } });
    shell.tool.answer = () => ({ status: shell.tool.seen.length === 1 ? 522 : 200 });
    await submit("refund");
    await expect.poll(() => shell.tool.seen.length, PATIENT).toBe(2);
  });
});
