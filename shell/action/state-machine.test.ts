import { describe, expect, test, vi } from "vitest";
import { dumpOf, inProcessTenant } from "../../e2e/support/shell/in-process.ts";
import { linesWithTypeErrors } from "../../e2e/support/type-errors.ts";
import { STATUSES } from "../../host/shell-client/action.ts";
import { closeIfLapsed } from "../approval/close-pending.ts";
import { execute } from "../execution/execute.ts";
import { checkTransition, IllegalTransition, TRANSITIONS } from "./state-machine.ts";

const revoke = ({ tenant }) => tenant.tokens.revoke("token", 0);

async function runWith({ tenant, tool, propose }, status) {
  tool.answer = () => new Response("{}", { status });
  return execute(tenant, (await propose("t")).id);
}

/** For each transition, something that a user can do to bring it about. */
const LEGAL = {
  "proposed allow execution_pending": ({ propose }) => propose("t"),
  "proposed request_approval pending_approval": ({ propose }) => propose("refund"),
  "proposed deny denied": ({ propose }) => propose("unlisted"),
  "pending_approval count_approval pending_approval": async ({ propose, approve }) =>
    approve(await propose("refund")),
  "pending_approval reach_quorum execution_pending": async ({ propose, approve, bob }) =>
    approve(await approve(await propose("refund")), bob),
  "pending_approval reject rejected": async ({ propose, reject }) =>
    reject(await propose("refund")),
  "pending_approval expire rejected": async ({ tenant, time, propose }) => {
    const action = await propose("refund");
    time.now = action.due_at;
    return closeIfLapsed(tenant, action);
  },
  "pending_approval deny denied": async (shell) => {
    const action = await shell.propose("refund");
    revoke(shell);
    return closeIfLapsed(shell.tenant, action);
  },
  "execution_pending send execution_pending": (shell) => runWith(shell, 503),
  "execution_pending retry_later execution_pending": (shell) => runWith(shell, 503),
  "execution_pending succeed executed": (shell) => runWith(shell, 200),
  "execution_pending fail execution_failed": (shell) => runWith(shell, 500),
  "execution_pending abort execution_failed": async (shell) => {
    const { id } = await shell.propose("t");
    revoke(shell);
    return execute(shell.tenant, id);
  },
};

const STATES = ["proposed", ...STATUSES];
const EVENTS = [...new Set(Object.keys(LEGAL).map((line) => line.split(" ")[1]))];
const ILLEGAL = STATES.flatMap((from) =>
  EVENTS.flatMap((event) => STATES.map((to) => [from, event, to])),
).filter((triple) => !(triple.join(" ") in LEGAL));

/** An action in this state, and its tenant. A proposed one has the id of no stored action. */
async function actionIn(state) {
  const shell = inProcessTenant({ quorum: 2 });
  const line = Object.keys(LEGAL).find((each) => each.endsWith(` ${state}`));
  if (line) return { ...shell, action: await LEGAL[line](shell) };
  return { ...shell, action: { ...(await shell.propose("t")), id: "new", status: "proposed" } };
}

test("the table has these transitions and no others", () => {
  const lines = TRANSITIONS.map(({ from, event, to }) => `${from} ${event} ${to}`);
  expect(lines).toEqual(Object.keys(LEGAL));
});

test.each(Object.entries(LEGAL))("%s", async (line, bringAbout) => {
  const shell = inProcessTenant({ quorum: 2 });
  const { actions } = shell.tenant;
  const transition = vi.spyOn(actions, "transition");
  const action = await bringAbout(shell);
  const taken = transition.mock.calls.map(
    ([from, event, to]) => `${from.status} ${event} ${to.status}`,
  );
  expect(taken).toContain(line);
  expect(action.status).toBe(line.split(" ")[2]);
  expect(actions.get(action.id)).toEqual(action);
});

test("every other triple is refused", () => {
  expect(ILLEGAL).toHaveLength(7 * 12 * 7 - 13);
  for (const triple of ILLEGAL)
    expect(() => checkTransition(...triple), triple.join(" ")).toThrow(IllegalTransition);
});

describe("the store", () => {
  const entry = { type: "execution", data: {} };

  test.each(STATES)("writes nothing for an illegal transition from %s", async (state) => {
    const { tenant, action } = await actionIn(state);
    const before = dumpOf(tenant.database);
    for (const [, event, status] of ILLEGAL.filter(([from]) => from === state)) {
      const move = () => tenant.actions.transition(action, event, { ...action, status }, entry);
      expect(move, `${event} ${status}`).toThrow(IllegalTransition);
    }
    expect(dumpOf(tenant.database)).toEqual(before);
  });

  test("refuses a legal transition from a copy that is out of date", async () => {
    const { tenant, action, reject } = await actionIn("pending_approval");
    await reject(action);
    const before = dumpOf(tenant.database);
    const queued = { ...action, status: "execution_pending" };
    expect(() => tenant.actions.transition(action, "reach_quorum", queued, entry)).toThrow(
      "the stored action is not pending_approval",
    );
    expect(dumpOf(tenant.database)).toEqual(before);
  });

  test("does not let a stored action be proposed again", async () => {
    const { tenant, action } = await actionIn("denied");
    const [from, to] = ["proposed", "execution_pending"].map((status) => ({ ...action, status }));
    expect(() => tenant.actions.transition(from, "allow", to)).toThrow(IllegalTransition);
    expect(tenant.actions.get(action.id)).toEqual(action);
  });
});

test.each([
  ["t", "execution_pending", "allow"],
  ["refund", "pending_approval", "needs_approval"],
  ["unlisted", "denied", "deny"],
])(
  "a call of %s is first stored as %s, and has no decision before",
  async (tool, status, decision) => {
    const { tenant, propose } = inProcessTenant();
    const transition = vi.spyOn(tenant.actions, "transition");
    await propose(tool);
    expect(transition.mock.calls.map(([from, , to]) => [from, to])).toMatchObject([
      [
        { status: "proposed", decision: null },
        { status, decision },
      ],
    ]);
  },
);

test("an illegal transition, or a member of another state, does not compile", () => {
  const source = `import type { After, Before } from "./state-machine.ts";
    import type { DeniedAction, PendingApprovalAction, ProposedAction, QueuedAction } from "./states.ts";
    declare const proposed: ProposedAction, pending: PendingApprovalAction;
    declare const queued: QueuedAction, denied: DeniedAction;
    export const legal: [Before<"send">, After<"deny">] = [queued, denied];
    export const sentUnapproved: Before<"send"> = pending;
    export const revived: After<"reach_quorum"> = denied;
    export const allowedFromTheStart: ProposedAction = { ...proposed, decision: "allow" };
    export const deniedButDue: DeniedAction = { ...denied, due_at: 1 };`;
  expect(linesWithTypeErrors("shell/action/attempt.ts", source)).toEqual([6, 7, 8, 9]);
});
