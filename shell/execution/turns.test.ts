import { describe, expect, test } from "vitest";
import { BEFORE_QUEUES } from "../../e2e/shell/earlier-schema.ts";
import { anyTool, inProcessTenant } from "../../e2e/support/shell/in-process.ts";
import { agent, mint } from "../../e2e/support/tokens.ts";
import { Tenant } from "../tenant.ts";
import { execute } from "./execute.ts";
import { Turns } from "./turns.ts";

/** With the actuators s, u and v, and the agents bot and other. */
function setUp() {
  const world = inProcessTenant({ idempotent: false });
  const { tenant } = world;
  const { s } = tenant.settings.document("catalog").actuators;
  tenant.settings.setDocument("catalog", { actuators: { s, u: s, v: s } });
  const capability = mint({ scope: { grants: [anyTool([], { server_id: "*" })] } });
  const other = world.addKey({ role: "agent", name: "other", subject: agent.hex });
  const turns = new Turns(tenant);
  const startAll = () => {
    const turn = turns.next();
    return turn ? [turn, ...startAll()] : [];
  };
  return {
    ...{ ...world, other, turns, startAll },
    async queue(count, server_id, { args = {}, key } = {}) {
      const ids = [];
      while (ids.length < count)
        ids.push((await world.propose("t", args, { server_id, capability, key })).id);
      return ids;
    },
    finish: (turn) => execute(tenant, turn.id).finally(turn.end),
  };
}

const megabyte = { text: "x ".repeat(500_000) };

test("an actuator has half of the slots that the others leave", async () => {
  const { queue, startAll } = setUp();
  const started = [];
  for (const actuator of ["s", "u", "v"]) {
    await queue(40, actuator);
    started.push(startAll().length);
  }
  expect(started).toEqual([32, 16, 8]);
});

test("another agent's call goes before the rest of a flood", async () => {
  const { queue, startAll, finish, other } = setUp();
  await queue(50, "s");
  const [first] = startAll();
  const late = await queue(1, "s", { key: other });
  await finish(first);
  expect(startAll().map(({ id }) => id)).toEqual(late);
});

test("large calls share 4 MiB, and small ones do not wait for it", async () => {
  const { queue, startAll, other } = setUp();
  const started = [];
  for (const actuator of ["s", "u", "v"]) {
    await queue(3, actuator, { args: megabyte });
    started.push(startAll().length);
  }
  expect(started).toEqual([2, 1, 1]);
  const small = [...(await queue(1, "s", { key: other })), ...(await queue(1, "s"))];
  expect(startAll().map(({ id }) => id)).toEqual(small);
});

test("calls that were queued under the earlier schema keep their order, size and trace", async () => {
  const { queue, tenant } = setUp();
  const { database, variables, clock } = tenant;
  const large = await queue(3, "s", { args: { password: megabyte.text } });
  const [small] = await queue(1, "u", { args: { receipt: null } });
  const trace = tenant.actions.events(small);
  database.run(`${BEFORE_QUEUES} UPDATE tenant SET schema_version = 4`);
  database.migrate();
  const migrated = new Tenant(database, variables, { guards: [], clock: () => clock.exact() });
  const turns = new Turns(migrated);
  const started = [1, 2, 3, 4].map(() => turns.next()?.id);
  expect(started.filter((id) => id !== small)).toEqual([large[0], large[1], undefined]);
  expect((await execute(migrated, small)).status).toBe("executed");
  expect(migrated.actions.events(small).slice(0, 2)).toEqual(trace);
  expect(migrated.backlog.lanes()).toEqual([{ actuator: "s", principal: "agent:bot" }]);
});

test("a call's size includes the secrets that its trace leaves out", async () => {
  const { queue, startAll } = setUp();
  await queue(3, "s", { args: { password: megabyte.text } });
  expect(startAll()).toHaveLength(2);
});

test("a stream of smaller calls does not keep a large one waiting", async () => {
  const { queue, startAll, finish, other } = setUp();
  await queue(30, "s", { args: { text: "x ".repeat(100_000) } });
  const running = startAll();
  const large = await queue(1, "s", { args: megabyte, key: other });
  let next = [];
  while (next.length === 0) {
    await finish(running.pop());
    next = startAll();
  }
  expect(next.map(({ id }) => id)).toEqual(large);
});

describe("an actuator that has failed ten times in a row", () => {
  async function rested(status = 503) {
    const world = setUp();
    world.tool.answer = () => new Response(null, { status });
    await world.queue(30, "s");
    for (let failure = 0; failure < 10; failure++) await world.finish(world.turns.next());
    return world;
  }

  test("rests for longer each time, is tried with one call, and then has all the rest", async () => {
    const { startAll, finish, time, tool, turns, queue, tenant } = await rested();
    await queue(1, "u");
    expect(startAll()).toHaveLength(1);
    for (const seconds of [1, 2, 4, 8, 16, 30, 30]) {
      expect([startAll(), turns.firstRestEnd(time.now)]).toEqual([[], time.now + seconds]);
      time.now += seconds;
      const trials = startAll();
      expect(trials).toHaveLength(1);
      await finish(trials[0]);
    }
    time.now += 30;
    tool.answer = () => Response.json({});
    await finish(turns.next());
    const rest = await Promise.all(startAll().map(finish));
    expect(rest).toMatchObject(Array(12).fill({ status: "executed", attempts: 1 }));
    expect(tenant.backlog.queuedFor("s")).toBe(0);
  });

  test("is not rested if those were its own answers", async () => {
    expect((await rested(500)).startAll()).toHaveLength(20);
  });

  test("does not carry its calls past a stop", async () => {
    const { startAll, finish, tenant } = await rested();
    tenant.settings.set("emergency_stop", "test");
    expect(await Promise.all(startAll().map(finish))).toMatchObject(
      Array(20).fill({ status: "execution_failed", attempts: 0 }),
    );
  });
});
