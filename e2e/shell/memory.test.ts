import { get } from "node:http";
import { createShellClient } from "capgate/shell";
import { expect, test } from "vitest";
import { ADMIN_SECRET, setUpTenant, startTool, tally, times } from "../support/shell.ts";
import { startOnSmallHeap } from "./small-heap.ts";

test("10 calls of 1 MB of empty objects wait on disk for a silent tool, across kill -9", async ({
  onTestFinished,
}) => {
  const [shell, tool] = await Promise.all([startOnSmallHeap(ADMIN_SECRET), startTool()]);
  onTestFinished(() => {
    tool.close();
    return shell.stop();
  });
  const actuator = { idempotent: true, timeout_seconds: 120 };
  const { bot } = await setUpTenant(shell.url, tool.url, { actuator });
  tool.answer = () => ({ body: "{}" });
  const speak = tool.stall("/t");
  const parameters = `[${Array(330_000).fill("{}")}]`;
  const headers = { authorization: `Bearer ${bot.key}` };
  const post = async (index) => {
    const body = `{"actuator":"s","operation":"t","request_id":"a-long-request-id-${index}","parameters":${parameters}}`;
    const response = await fetch(`${shell.url}/v1/actions`, { method: "POST", headers, body });
    // A busy machine may leave a body unread for too long.
    return response.status === 503 ? post(index) : response.json();
  };
  const actions = await times(10, post);
  expect(tally(actions.map(({ status }) => status))).toEqual({ execution_pending: 10 });
  expect(tool.seen).toHaveLength(2);

  await shell.restart();
  const client = createShellClient({ url: shell.url, key: bot.key });
  const small = await client.run({ actuator: "s", operation: "pay", parameters: { amount: 1 } });
  expect(small.status).toBe("executed");
  const polled = await new Promise((resolve) => {
    const options = { headers: { ...headers, "content-length": 0 } };
    get(`${shell.url}/v1/actions/${small.id}`, options, resolve);
  });
  expect(polled.resume().statusCode).toBe(200);
  const sent = () => tool.seen.filter(({ path }) => path === "/t");
  await expect.poll(() => sent().length, { timeout: 10_000 }).toBe(4);
  speak();
  await expect.poll(() => sent().length, { timeout: 60_000 }).toBe(12);
  expect(new Set(sent().map((each) => each.headers["idempotency-key"]))).toEqual(
    new Set(actions.map(({ id }) => id)),
  );
  expect(sent().every(({ body }) => body === parameters)).toBe(true);
}, 120_000);
