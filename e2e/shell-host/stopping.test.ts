import { once } from "node:events";
import { connect } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { createShellClient } from "capgate/shell/client";
import { expect, test } from "vitest";
import { setUpTenant } from "../support/shell.ts";
import { launch, PATIENT, serve, temporaryFolder, temporaryTool } from "./support.ts";

const healthOf = ({ url }) =>
  fetch(`${url}/healthz`).then(
    ({ status }) => status,
    () => "down",
  );
const clientOf = ({ url }, { key }) => createShellClient({ url, key });

async function started(flags, options) {
  const [data, tool] = [temporaryFolder(), await temporaryTool()];
  const shell = await serve(data, { flags });
  const tenant = await setUpTenant(shell.url, tool.url, options?.(tool));
  const seenAt = (path) => tool.seen.filter((each) => each.path === path).length;
  return { data, tool, shell, seenAt, ...tenant };
}

test("of several that start at once on one folder, one serves", async () => {
  const data = temporaryFolder();
  const runs = [launch(data), launch(data), launch(data)];
  await Promise.all(runs.map((run) => run.until(/serving|another shell is using this folder/)));
  const refused = runs.filter(({ printed }) => !printed.includes("serving"));
  expect(await Promise.all(refused.map(({ exited }) => exited))).toEqual([2, 2]);
});

test("kill -9 of the command ends workerd, and a held action can be approved after it", async () => {
  const { data, shell, submit, alice } = await started();
  const held = await submit("refund");
  await shell.stop("SIGKILL");
  const next = await serve(data);
  expect(await healthOf(shell)).toBe("down");
  const approved = await clientOf(next, alice).request("POST", `/v1/actions/${held.id}/approve`);
  expect(approved.status).toBe("executed");

  process.kill(next.workerd, "SIGKILL");
  expect(await next.exited).toBe(1);
  expect(next.printed).toContain("workerd stopped by itself (SIGKILL)");
  expect(await healthOf(await serve(data))).toBe(200);
});

test("the lock is workerd's own, so it holds even if nothing is left to end workerd", async () => {
  const data = temporaryFolder();
  const shell = await serve(data);
  process.kill(shell.watchdog, "SIGSTOP");
  try {
    await shell.stop("SIGKILL");
    expect(await launch(data).exited).toBe(2);
  } finally {
    process.kill(shell.watchdog, "SIGCONT");
  }
  await expect.poll(() => healthOf(shell), PATIENT).toBe("down");
});

test("the lock holds while workerd waits for its last client", async () => {
  const data = temporaryFolder();
  const shell = await serve(data);
  const silent = connect(new URL(shell.url).port, "127.0.0.1");
  await once(silent, "connect");
  // By its answer, workerd has accepted the earlier connection too.
  await healthOf(shell);
  process.kill(shell.workerd, "SIGTERM");
  const second = launch(data);
  await second.until(/serving|another shell/);
  expect(second.printed).toContain("another shell");
  silent.destroy();
});

test("a drain finishes a call that has outlasted its request, and leaves a retry to the next start", async () => {
  const { data, tool, shell, submit, bot, seenAt } = await started([], () => ({
    actuator: { idempotent: true },
  }));
  tool.answer = () => ({ status: 503 });
  const release = tool.stall("/t");
  const leaving = new AbortController();
  const abandoned = fetch(`${shell.url}/v1/actions`, {
    method: "POST",
    headers: { authorization: `Bearer ${bot.key}` },
    body: JSON.stringify({ actuator: "s", operation: "t", parameters: {}, request_id: "slow" }),
    signal: leaving.signal,
  }).catch(() => undefined);
  const retried = submit("pay", { amount: 1 });
  await expect.poll(() => [seenAt("/t"), seenAt("/pay") > 0], PATIENT).toEqual([1, true]);
  leaving.abort();
  await abandoned;

  const exited = shell.stop();
  await expect.poll(() => healthOf(shell), PATIENT).toBe(503);
  await expect(submit("t")).rejects.toMatchObject({ status: 503, code: "shutting_down" });
  const tries = seenAt("/pay");
  // By then no request is left for workerd to wait for.
  const { id, status } = await retried;
  expect([status, seenAt("/pay"), shell.isOver()]).toEqual(["execution_pending", tries, false]);
  release({ body: '{"done":true}' });
  expect(await exited).toBe(0);

  tool.answer = () => ({ body: "{}" });
  const next = await serve(data);
  // Before any request, so it is the alarm that wakes the tenant.
  await expect.poll(() => seenAt("/pay"), PATIENT).toBe(tries + 1);
  const client = clientOf(next, bot);
  expect((await client.wait(id)).status).toBe("executed");
  const slow = await client.submit({
    actuator: "s",
    operation: "t",
    parameters: {},
    request_id: "slow",
  });
  expect([slow.result, seenAt("/t")]).toEqual([{ done: true }, 1]);
});

// npx passes Ctrl-C on to a command that has had it from the terminal too.
test.for(["SIGINT", "SIGHUP"])("a %s that comes twice at once still drains", async (signal) => {
  const { tool, shell, submit, seenAt } = await started();
  const release = tool.stall("/t");
  const action = submit("t").catch((error) => error);
  await expect.poll(() => seenAt("/t"), PATIENT).toBe(1);
  shell.child.stderr.once("data", () => shell.child.kill(signal));
  const exited = shell.stop(signal);
  await sleep(300);
  release();
  expect([(await action).status, await exited]).toEqual(["executed", 0]);
});

test.for([
  ["its limit", ["--drain", "1s"], async () => undefined],
  [
    "a second signal",
    [],
    (shell) =>
      shell
        .until(/finishing/)
        .then(() => sleep(1100))
        .then(() => shell.stop()),
  ],
])("a drain ends at %s, and the call is never sent again", async ([, flags, hurry]) => {
  const { data, tool, shell, submit, bot, seenAt } = await started(flags);
  tool.stall("/t");
  const cutOff = submit("t", {}, { request_id: "cut" }).catch(() => undefined);
  await expect.poll(() => seenAt("/t"), PATIENT).toBe(1);
  const exited = shell.stop();
  await hurry(shell);
  expect(await Promise.race([exited, sleep(15_000, "still running", { ref: false })])).toBe(1);
  expect(shell.printed).toContain("stopped with calls in flight");
  await cutOff;

  const client = clientOf(await serve(data), bot);
  const again = await client.submit({
    actuator: "s",
    operation: "t",
    parameters: {},
    request_id: "cut",
  });
  expect([(await client.wait(again.id)).outcome_unknown, seenAt("/t")]).toEqual([true, 1]);
});
