// The guard contract and the admission hook, on the shell in workerd.

import { createShell, GuardPipeline } from "capgate/shell";
import { expect, test } from "vitest";
import { OPERATIONS, outcome, tokenWith, useShell } from "../support/shell.ts";

const shell = useShell();
const PREFIX = "guard denied the request: ";
const [DENY, PENDING] = [{ verdict: "deny" }, { verdict: "pending_approval" }];

test.each([
  [{ second: DENY }, "second", "denied the request"],
  [{ first: DENY, second: "throw" }, "first", "denied the request"],
  [{ first: "throw" }, "first", "error (fail-closed): out of order"],
  [{ first: PENDING, second: PENDING }, "first", "returned an unsupported approval verdict"],
  [{ first: PENDING, second: DENY }, "second", "denied the request"],
  [{ first: { verdict: "yes" } }, "first", "error (fail-closed): expected one of"],
  [{ first: "change" }, "first", "error (fail-closed): Cannot add property"],
])(
  "a refusal names the guard that raised it, and never parks: %j",
  async (parameters, guard, why) => {
    const { submit } = await shell.tenant();
    const { status, receipt } = await submit("refund", parameters);
    expect(status).toBe("denied");
    expect(receipt.decision).toMatchObject({
      guard,
      reason: expect.stringContaining(`${PREFIX}guard "${guard}" ${why}`),
    });
    expect(receipt.evidence).toContainEqual({ guard_name: guard, verdict: false });
  },
);

test("the defaults run with the key's roots, and evidence goes into the receipt", async () => {
  const { submit } = await shell.tenant({
    actuator: { operations: { ...OPERATIONS, read_file: { risk: "low" } } },
    registration: { filesystem_roots: ["/work"] },
  });
  const own = { guard_name: "first", verdict: true, details: "looked" };
  const { receipt } = await submit("read_file", {
    path: "/work/a",
    first: { verdict: "allow", evidence: [own] },
  });
  expect(receipt.evidence).toEqual([
    ...["forbidden-path", "path-allowlist", "mcp-tool"].map((guard_name) => ({
      guard_name,
      verdict: true,
    })),
    own,
  ]);
  expect(await outcome(submit("read_file", { path: "/work/.env" }))).toContain('"forbidden-path"');
  expect(await outcome(submit("read_file", { path: "/srv/a" }))).toContain('"path-allowlist"');
});

test("revalidation runs before every attempt, and its no runs nothing and spends nothing", async () => {
  const { submit } = await shell.tenant({ actuator: { idempotent: true } });
  const capability = tokenWith([], { max_invocations: 1 });
  const run = (...answers) => {
    shell.tool.reset().answer = ({ path }) =>
      path === "/t" ? { status: 503 } : { body: JSON.stringify(answers.shift()) };
    return submit("t", { second: { askAgain: `${shell.tool.url}/again` } }, { capability });
  };
  const reason = `${PREFIX}guard dispatch revalidation failed: guard "second" denied the request`;
  for (const no of [DENY, false]) {
    expect(await run(no)).toMatchObject({
      status: "execution_failed",
      receipt: { decision: { guard: "second", reason } },
    });
  }
  expect((await run(true, DENY)).blocking_reasons).toEqual(["outcome unknown", reason]);
  expect(shell.tool.seen.map(({ path }) => path)).toEqual(["/again", "/t", "/again"]);
  expect(await outcome(run(true))).toContain("budget exhausted");
});

test("a stop while a guard waits denies, and a guard that never answers is named", async () => {
  const [stopped, patient] = [await shell.tenant(), await shell.tenant()];
  shell.tool.stall("/never");
  const release = shell.tool.stall("/ask");
  const hanging = patient.submit("t", { second: { ask: `${shell.tool.url}/never` } });
  const waiting = stopped.submit("t", { first: { ask: `${shell.tool.url}/ask` } });
  await expect.poll(() => shell.tool.seen.length, { timeout: 4000 }).toBe(2);
  await stopped.admin("POST", "stop");
  release({ body: '{"verdict":"allow"}' });
  expect(await outcome(waiting)).toBe("kernel emergency stop active");
  expect(await outcome(hanging)).toBe(
    `${PREFIX}guard "second" error (fail-closed): no answer in 5 s`,
  );
});

test("the hook's reservation is released for a call that is held or denied", async () => {
  const { submit, alice, inside } = await shell.tenant();
  const capability = tokenWith([], { max_invocations: 1 });
  const stepsOf = async ({ id }) =>
    (await inside({})).hookLog.flatMap(([action, step]) => (action === id ? step : []));
  expect(await outcome(submit("t", { hook: "refuse" }, { capability }))).toContain(
    "runtime admission failed",
  );
  const held = await submit("refund", { hook: "on" }, { capability });
  expect(await stepsOf(held)).toEqual(["reserve", "release"]);
  expect(await stepsOf(await submit("t", { hook: "on" }, { capability }))).toEqual([
    "reserve",
    "release",
  ]);
  expect(await stepsOf(await alice.approve(held.id))).toEqual(["reserve", "release", "reserve"]);
});

test("an empty pipeline allows, and a guard that is none is refused at once", async () => {
  expect(await new GuardPipeline().evaluate({})).toMatchObject({ verdict: "allow", evidence: [] });
  expect(() => createShell({ guards: [{ name: "x" }] })).toThrow("/guards/0/evaluate");
  expect(() => createShell({ guard: [] })).toThrow('unknown field "guard"');
});
