import { setTimeout } from "node:timers/promises";
import { verifyReceipt } from "capgate";
import { createExtensionClient } from "capgate/lambda";
import { test as base, expect } from "vitest";
import { startExtension } from "../support/lambda.ts";
import { startTable } from "../support/lambda-table.ts";
import { call, canonical, issuer, keyNamed, mint } from "../support/tokens.ts";
import { postEvaluate, variablesFor } from "../support/worker.ts";

const capability = mint();
const body = {
  capability,
  tool_server: "s",
  tool_name: "t",
  arguments: { a: "secret" },
  metadata: "secret",
};

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  async table({}, use) {
    const table = await startTable();
    await use(table);
    table.stop();
  },
  async start({ table, onTestFinished }, use) {
    await use(async (variables) => {
      const trust = variablesFor({ trustedIssuers: [issuer.hex] });
      const extension = await startExtension({ ...trust, ...table.variables, ...variables });
      onTestFinished(() => extension.child.kill("SIGKILL"));
      const check = async (more) =>
        (await postEvaluate(extension.url, { ...body, ...more })).json();
      return { ...extension, check };
    });
  },
});

test("5,000 checks under throttling and then a shutdown leave 5,000 items", async ({
  table,
  start,
}) => {
  table.fault = (serial) => ["throttle", "half", undefined, "reset", undefined][serial % 5];
  const extension = await start();
  const client = createExtensionClient({ address: extension.address, timeoutMs: 60_000 });
  const caller = async () => {
    for (let count = 0; count < 500; count++)
      expect((await client.check(capability, call())).code).toBe("capability_only");
  };
  await Promise.all(Array.from({ length: 10 }, caller));
  // The table shares this process and a busy machine, so it gets more than Lambda's two seconds.
  await extension.send({ eventType: "SHUTDOWN", deadlineMs: Date.now() + 30_000 });
  expect(await extension.exited).toBe(0);

  const logged = extension.logged("capgate.check").map(({ receipt_id }) => receipt_id);
  expect(new Set(logged).size).toBe(5000);
  expect((await table.items()).map(({ receipt_id }) => receipt_id.S).sort()).toEqual(logged.sort());
});

test("writes Chio's item in the background, without token or arguments", async ({
  table,
  start,
}) => {
  const extension = await start();
  const { metadata: _, ...answer } = await extension.check();
  await extension.check({ tool_name: "x".repeat(500_000) });
  await expect.poll(table.items, { timeout: 10_000 }).toHaveLength(2);
  const items = await table.items();
  expect(items).toContainEqual({
    receipt_id: { S: answer.receipt_id },
    timestamp: { N: String(answer.timestamp) },
    capability_id: { S: "token" },
    tool_server: { S: "s" },
    tool_name: { S: "t" },
    decision: { S: "pending_approval" },
    reason: { S: answer.reason },
    payload: { S: JSON.stringify(answer) },
  });
  expect(JSON.stringify(items) + extension.output()).not.toMatch(
    new RegExp(`secret|${capability.signature}`),
  );
});

test("set to deny, passes no more unwritten checks than a shutdown can write", async ({
  table,
  start,
}) => {
  table.fault = () => "throttle";
  const extension = await start({ CAPGATE_RECEIPT_OVERFLOW: "deny" });
  const client = createExtensionClient({ address: extension.address, timeoutMs: 60_000 });
  const burst = async () => {
    const verdicts = await Promise.all(
      Array.from({ length: 400 }, () => client.check(capability, call())),
    );
    return verdicts.filter(({ verdict }) => verdict === "pending_approval").length;
  };
  expect([await burst(), await burst(), await burst()]).toEqual([400, 400, 200]);
});

test("a token given in place of a name is not recorded", async ({ table, start }) => {
  const extension = await start({ CHIO_CAPABILITY_TOKENS_JSON: canonical({ token: capability }) });
  const { signature } = capability;
  const text = JSON.stringify({ signature, ...JSON.parse(canonical(capability)) });
  const encoded = Buffer.from(text).toString("base64url");
  for (const token of [text, encoded]) {
    await extension.check({ capability: undefined, capability_id: token });
    await extension.check({ agent_id: token, request_id: token });
    await extension.check({ tool_server: token, tool_name: token });
  }
  await extension.stop();
  expect(extension.logged("capgate.check")).toHaveLength(6);
  const kept = JSON.stringify(await table.items()) + extension.output();
  expect(kept).not.toContain(signature);
  expect(kept).not.toContain(encoded.slice(0, 128));
});

test("the answer has the whole of a long id, for a revocation list to find", async ({ start }) => {
  const id = "i".repeat(300);
  const extension = await start();
  expect((await extension.check({ capability: mint({ id }) })).capability_id).toBe(id);
});

test("a record is in the log even if the extension is killed as it answers", async ({ start }) => {
  const extension = await start();
  const { receipt_id } = await extension.check();
  extension.child.kill("SIGKILL");
  await extension.exited;
  expect(extension.logged("capgate.check")).toMatchObject([
    { receipt_id, schema: "capgate.check.v1" },
  ]);
});

test("nothing passes that cannot be logged", async ({ start }) => {
  const extension = await start();
  extension.child.stdout.destroy();
  expect(await extension.check()).toEqual({ error: "internal_error", message: expect.any(String) });
});

test("with a key, a record is a signed observation", async ({ table, start }) => {
  const key = keyNamed("recorder");
  const extension = await start({
    CAPGATE_SIGNING_KEY: key.privateKey.export({ type: "pkcs8", format: "pem" }),
  });
  const answers = [await extension.check(), await extension.check({ capability: undefined })];
  expect(await extension.stop()).toBe(0);
  const receipts = answers.map(({ receipt }) => receipt);
  expect(extension.logged("capgate.check").map(({ receipt }) => receipt)).toEqual(receipts);
  const payloads = (await table.items()).map(({ payload }) => payload.S);
  expect(payloads.sort()).toEqual(receipts.map((receipt) => JSON.stringify(receipt)).sort());
  for (const payload of payloads) expect((await verifyReceipt(payload, key.hex)).ok).toBe(true);
  expect(receipts[0]).toMatchObject({
    receipt_kind: "trace_observation",
    action: { parameters: null },
  });
  expect(extension.output()).not.toContain("secret");
});

test("set to deny, denies while its queue is full, and recovers", async ({ table, start }) => {
  table.fault = () => "throttle";
  const extension = await start({ CAPGATE_RECEIPT_QUEUE: "2", CAPGATE_RECEIPT_OVERFLOW: "deny" });
  const answers = [await extension.check(), await extension.check(), await extension.check()];
  expect(answers.map(({ decision }) => decision)).toEqual([
    "pending_approval",
    "pending_approval",
    "deny",
  ]);
  expect(answers[2].reason).toContain("full");
  await expect
    .poll(() => extension.logged("capgate.table_error"), { timeout: 10_000 })
    .toHaveLength(1);
  expect(extension.logged("capgate.check")).toHaveLength(3);
  table.fault = () => undefined;
  await expect
    .poll(async () => (await extension.check()).decision, { timeout: 10_000 })
    .toBe("pending_approval");
});

test.for([
  ["a shutdown", (extension) => extension.stop(), 0],
  ["SIGTERM", ({ child }) => child.kill("SIGTERM"), 0],
  ["a failed poll", (extension) => extension.send({}, 500), 2],
])("at %s, writes again what a dead connection holds", async ([, end, code], { table, start }) => {
  const held = new Promise((resolve) => {
    table.fault = (serial) => (serial === 0 ? (resolve() ?? "hang") : undefined);
  });
  const extension = await start();
  await extension.check();
  await held;
  await end(extension);
  expect(await extension.exited).toBe(code);
  expect(await table.items()).toHaveLength(1);
});

test("exits 0 when the table stays down, and names what it could not write", async ({
  table,
  start,
}) => {
  table.fault = () => "hang";
  const extension = await start();
  const { receipt_id } = await extension.check();
  await extension.send({ eventType: "SHUTDOWN", deadlineMs: Date.now() + 400 });
  expect(await extension.exited).toBe(0);
  expect(extension.logged("capgate.records_unwritten")).toMatchObject([
    { receipt_ids: [receipt_id] },
  ]);
});

test("checks go on through an outage, and every record is in the table or named in the log", async ({
  table,
  start,
}) => {
  table.fault = () => "throttle";
  const extension = await start();
  const answers = [];
  while (answers.length < 1200)
    answers.push(...(await Promise.all(Array.from({ length: 200 }, () => extension.check()))));
  expect(new Set(answers.map(({ decision }) => decision))).toEqual(new Set(["pending_approval"]));
  const unwritten = () =>
    extension.logged("capgate.records_unwritten").flatMap(({ receipt_ids }) => receipt_ids);
  // They are named at once, since a shutdown may never come.
  await expect.poll(unwritten, { timeout: 10_000 }).toHaveLength(200);

  table.fault = () => undefined;
  await extension.send({ eventType: "SHUTDOWN", deadlineMs: Date.now() + 30_000 });
  await extension.exited;
  const stored = (await table.items()).map(({ receipt_id }) => receipt_id.S);
  const idsOf = (records) => records.map(({ receipt_id }) => receipt_id).sort();
  expect([...stored, ...unwritten()].sort()).toEqual(idsOf(answers));
  expect(idsOf(extension.logged("capgate.check"))).toEqual(idsOf(answers));
});

test("a write that is frozen past its time, and its retry too, is no error of the table's", async ({
  table,
  start,
}) => {
  // The first is never answered. The second is, while the extension is frozen.
  let extension;
  const freezes = [];
  table.fault = (serial) => {
    if (serial > 1) return undefined;
    extension.child.kill("SIGSTOP");
    freezes.push(setTimeout(5200).then(() => extension.child.kill("SIGCONT")));
    return serial === 0 ? "hang" : undefined;
  };
  extension = await start();
  await extension.check();
  await expect.poll(() => freezes, { timeout: 30_000 }).toHaveLength(2);
  await Promise.all(freezes);
  await extension.check();
  await expect.poll(table.items, { timeout: 10_000 }).toHaveLength(2);
  await extension.stop();
  expect(extension.logged("capgate.table_error")).toEqual([]);
});

test.for(["hang", "reset"])(
  "a table that never answers is reported: %s",
  async (fault, { table, start }) => {
    table.fault = () => fault;
    const extension = await start();
    await extension.check();
    await expect
      .poll(() => extension.logged("capgate.table_error"), { timeout: 60_000 })
      .toHaveLength(1);
  },
);
