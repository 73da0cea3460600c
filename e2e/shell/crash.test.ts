import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createShellClient, verifyAudit } from "capgate/shell";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bareWorkerd } from "../support/shell/bare-workerd.ts";
import {
  ADMIN_SECRET,
  OPERATIONS,
  setUpTenant,
  startTool,
  tally,
  times,
  tokenWith,
} from "../support/shell.ts";

const ACTIONS = 500;

// The first mostly sends for itself. The second has guards of a user's own, so senders do it all.
test.for(["dist/shell.js", "e2e/support/shell/worker.ts"])(
  "kill -9 over 500 actions loses nothing, repeats nothing, and breaks no audit: %s",
  async (entry, { onTestFinished }) => {
    const folder = mkdtempSync(join(tmpdir(), "capgate-"));
    const tool = await startTool();
    const start = await bareWorkerd(entry, folder, ADMIN_SECRET);
    let server = await start();
    onTestFinished(async () => {
      await server.kill();
      tool.close();
      rmSync(folder, { recursive: true });
    });
    const again = {
      type: "http",
      url: `${tool.url}/again`,
      idempotent: true,
      operations: OPERATIONS,
    };
    const { bot, alice, status } = await setUpTenant(server.url, tool.url, {
      actuators: { again },
      registration: { capability: tokenWith([], { server_id: "*" }) },
    });
    tool.answer = () => sleep(tool.seen.length % 20, { body: "{}" });

    /** Asks whichever process is up, until one answers. */
    async function insist({ key }, method, path, body) {
      for (;;) {
        try {
          return await createShellClient({ url: server.url, key }).request(method, path, body);
        } catch (error) {
          if (error.status !== 0) return error;
          await sleep(20);
        }
      }
    }
    const submission = (index) => ({
      actuator: index % 3 === 0 ? "again" : "s",
      operation: index % 4 === 0 ? "refund" : "t",
      parameters: { index },
      request_id: `r${index}`,
    });

    const acknowledged = [];
    let next = 0;
    const agents = times(8, async () => {
      while (next < ACTIONS) {
        const index = next++;
        const action = await insist(bot, "POST", "/v1/actions", submission(index));
        acknowledged[index] = action;
        if (action.status === "pending_approval")
          await insist(alice, "POST", `/v1/actions/${action.id}/approve`);
      }
    });
    const moments = fc.sample(fc.noBias(fc.integer({ min: 1, max: ACTIONS - 20 })), {
      seed: 2027,
      numRuns: 12,
    });
    for (const moment of moments.sort((left, right) => left - right)) {
      while (next < moment) await sleep(1);
      await sleep(moment % 17);
      await server.kill();
      server = await start();
    }
    await agents;

    const client = createShellClient({ url: server.url, key: bot.key });
    const finals = [];
    for (const { id } of acknowledged) finals.push(await client.wait(id));
    const calls = tally(tool.seen.map(({ body }) => JSON.parse(body).index));
    for (const [index, action] of finals.entries()) {
      expect(action.parameters).toEqual({ index });
      if (acknowledged[index].status === "executed")
        expect(action.receipt).toEqual(acknowledged[index].receipt);
      if (action.status === "executed") expect(calls[index]).toBeGreaterThan(0);
      else expect(action.blocking_reasons).toEqual(["outcome unknown"]);
      if (action.actuator === "s") expect(calls[index] ?? 0).toBeLessThan(2);
      expect(verifyAudit(await client.auditExport(action.id), status.kernel_key).fault).toBeNull();
    }
    // The kills did land in the middle of calls.
    expect(finals.some((action) => action.status === "execution_failed")).toBe(true);
    expect(Object.values(calls).some((count) => count > 1)).toBe(true);
    expect(new Set(tool.seen.map(({ headers }) => headers["idempotency-key"])).size).toBe(
      Object.keys(calls).length,
    );
  },
);
