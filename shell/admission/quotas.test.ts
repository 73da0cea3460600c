import { sign } from "node:crypto";
import { describe, expect, test } from "vitest";
import { anyTool, dumpOf, inProcessTenant } from "../../e2e/support/shell/in-process.ts";
import { agent, canonical, mint, sha256 } from "../../e2e/support/tokens.ts";
import { submit } from "../action/submit.ts";
import { execute } from "../execution/execute.ts";
import { Backlog } from "../store/backlog.ts";

function limited(limits, options) {
  const world = inProcessTenant(options);
  const { settings } = world.tenant;
  settings.setDocument("policy", { ...settings.document("policy"), limits });
  const { capability } = world.bot;
  const other = world.addKey({ role: "agent", name: "other", subject: agent.hex, capability });
  /** How many calls are taken, one after another, and the refusal of the next. */
  async function fill(...call) {
    for (let taken = 0; taken < 2000; taken++) {
      const refusal = await world.propose(...call).then(
        () => undefined,
        (error) => error,
      );
      if (refusal) return [taken, refusal.code, refusal.retryAfter];
    }
  }
  return { ...world, other, fill };
}

test("by default an agent may have 100 calls held, and an actuator 256 queued", async () => {
  const { fill, propose, other } = limited({});
  expect(await fill("refund")).toEqual([100, "too_many_held", 30]);
  expect(await fill("t")).toEqual([256, "queue_full", 1]);
  expect((await propose("refund", {}, { key: other })).status).toBe("pending_approval");
  expect((await propose("unlisted")).status).toBe("denied");
  expect(await fill("t", {}, { key: other })).toEqual([4, "queue_full", 1]);
});

test("a place comes free when an action is decided or has run", async () => {
  const { fill, propose, reject, tenant } = limited({ held_per_agent: 1, queued_per_agent: 1 });
  const [held, queued] = [await propose("refund"), await propose("t")];
  expect(await fill("t")).toEqual([0, "too_many_queued", 1]);
  await reject(held);
  await execute(tenant, queued.id);
  expect([(await fill("refund"))[0], (await fill("t"))[0]]).toEqual([1, 1]);
});

test("an approved action is queued past every limit", async () => {
  const limits = { queued_per_actuator: 1, queued_per_agent: 1, calls_per_second: 1 };
  const { fill, propose, approve } = limited(limits);
  const held = await propose("refund");
  await fill("t");
  await fill("unlisted");
  expect((await approve(held)).status).toBe("execution_pending");
});

test("calls that are decided side by side cannot pass a limit together", async () => {
  const { propose } = limited({ held_per_agent: 3, queued_per_actuator: 5 });
  const calls = ["t", "refund"].flatMap((tool) => Array.from({ length: 20 }, () => propose(tool)));
  const results = await Promise.allSettled(calls);
  expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(8);
});

test("the counts are those of the table, after a rollback too", async () => {
  const { propose, approve, tenant } = limited({});
  const held = await propose("refund");
  await approve(await propose("refund"));
  expect(() =>
    tenant.database.transaction(() => {
      tenant.actions.transition(held, "reject", { ...held, status: "rejected", due_at: null });
      throw new Error("undone");
    }),
  ).toThrow("undone");
  for (const backlog of [tenant.backlog, new Backlog(tenant.database)])
    expect([backlog.heldBy("agent:bot"), backlog.queuedFor("s"), backlog.lanes()]).toEqual([
      ...[1, 1],
      [{ actuator: "s", principal: "agent:bot" }],
    ]);
});

describe("the rate", () => {
  test("allows ten seconds' worth at once, denied calls included, and then refills", async () => {
    const { fill, time, other } = limited({ calls_per_second: 3 });
    expect(await fill("unlisted")).toEqual([30, "rate_limited", 1]);
    expect((await fill("t", {}, { key: other }))[0]).toBe(30);
    time.now += 2;
    expect((await fill("t"))[0]).toBe(6);
  });

  test("is not spent by calls that another limit refuses", async () => {
    const { fill } = limited({ calls_per_second: 1, held_per_agent: 1 });
    for (let round = 0; round < 20; round++) await fill("refund");
    expect((await fill("t"))[0]).toBe(9);
  });

  test("leaves room for others while a guard keeps an agent's calls waiting", async () => {
    const evaluate = ({ request }) =>
      request.arguments.slow ? new Promise(() => {}) : { verdict: "allow" };
    const { fill, propose, other } = limited({}, { guards: [{ name: "slow", evaluate }] });
    for (let call = 0; call < 512; call++) void propose("t", { slow: true });
    expect(await fill("t")).toEqual([0, "rate_limited", 1]);
    expect((await propose("t", {}, { key: other })).status).toBe("execution_pending");
  });
});

test("refusals go at once, until an agent has had over 100 in a second", () => {
  const { tenant, time } = limited({});
  const pause = (name = "agent:bot") => tenant.quotas.pauseBeforeRefusal(name);
  const pauses = Array.from({ length: 5000 }, () => pause());
  expect([0, 98, 149, 4999].map((index) => pauses[index].toFixed(2))).toEqual([
    ...["0.00", "0.00", "0.50", "1.00"],
  ]);
  expect(pause("agent:other")).toBe(0);
  time.now += 2;
  expect(pause()).toBe(0);
});

test("stored bytes come back with time, or when they are given back", async () => {
  const { fill, time, tenant, other } = limited({ bytes_per_day: 1_000_000 });
  const large = ["t", { text: "é".repeat(150_000) }];
  const [taken, code, wait] = await fill(...large);
  expect([taken, code]).toEqual([4, "storage_limited"]);
  expect((await fill(...large, { key: other }))[0]).toBe(4);
  time.now += wait - 1;
  expect((await fill("t"))[0]).toBe(0);
  time.now += 1;
  expect((await fill(...large))[0]).toBe(1);
  tenant.usage.add("agent:bot", -5_000_000);
  expect((await fill(...large))[0]).toBe(4);
});

test.each([
  ["t", { queued_per_actuator: 1 }],
  ["t", { queued_per_agent: 1 }],
  ["refund", { held_per_agent: 1 }],
  ["t", { calls_per_second: 1 }],
  ["t", { bytes_per_day: 1 }],
])("a refused %s under %j leaves no row and no reservation", async (tool, limits) => {
  let reserved = 0;
  const admissionHook = { reserve: () => ++reserved > 0, release: () => void reserved-- };
  const { fill, tenant } = limited(limits, { admissionHook });
  await fill(tool);
  const before = [dumpOf(tenant.database), reserved];
  const capability = mint({ id: "new", scope: { grants: [anyTool([], { max_invocations: 1 })] } });
  expect((await fill(tool, { password: "hunter2hunter2" }, { capability }))[0]).toBe(0);
  expect([dumpOf(tenant.database), reserved]).toEqual(before);
});

test("a refusal does not release its nonce once a later proof has claimed it", async () => {
  let letOn;
  const slow = new Promise((resolve) => {
    letOn = () => resolve({ verdict: "allow" });
  });
  const evaluate = ({ request }) => (request.arguments.slow ? slow : { verdict: "allow" });
  const guards = [{ name: "slow", evaluate }];
  const { tenant, time, bot, reject } = limited({ held_per_agent: 1 }, { guards });
  const capability = mint({ scope: { grants: [anyTool([], { dpop_required: true })] } });
  async function ask(request_id, args, issued_at) {
    const body = {
      ...{ schema: "chio.dpop_proof.v1", nonce: "same", issued_at, agent_key: agent.hex },
      ...{ capability_id: capability.id, tool_server: "s", tool_name: "refund" },
      action_hash: sha256(canonical(args)),
    };
    const signature = sign(null, Buffer.from(canonical(body)), agent.privateKey).toString("hex");
    const call = { server_id: "s", tool_name: "refund", arguments: args };
    const credentials = { capability, dpop_proof: { body, signature } };
    return (await submit(tenant, bot, { call, request_id, credentials })).answer;
  }
  const aboutToExpire = ask("first", { slow: true }, time.now - 300);
  await new Promise(setImmediate);
  time.now += 1;
  const held = await ask("second", {}, time.now);
  letOn();
  await expect(aboutToExpire).rejects.toMatchObject({ code: "too_many_held" });
  await reject(held);
  expect((await ask("replay", {}, time.now)).blocking_reasons.join()).toContain("nonce replayed");
});

test.each([0, -1, 1.5, "9", Number.MAX_VALUE])("a limit of %j is refused by name", (value) => {
  expect(() => limited({ held_per_agent: value }).tenant.settings.configuration).toThrow(
    "/limits/held_per_agent",
  );
});
