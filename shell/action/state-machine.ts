// All that can happen to an action. states.ts says what it has in each state.
//
//   proposed ─┬─▶ pending_approval ─┬─▶ rejected
//             │          │          └─▶ denied
//             │          ▼
//             ├─▶ execution_pending ─┬─▶ executed
//             │                      └─▶ execution_failed
//             └─▶ denied
//
// `ActionStore.transition` is the only code that writes a status, and it asks this table first.

import type { AnyAction } from "./states.ts";

type State = AnyAction["status"];

export const TRANSITIONS = [
  // Admission decides. A proposed action is not stored until it has.
  { from: "proposed", event: "allow", to: "execution_pending" },
  { from: "proposed", event: "request_approval", to: "pending_approval" },
  { from: "proposed", event: "deny", to: "denied" },

  // Approvers decide. At the quorum admission runs again, and may deny.
  { from: "pending_approval", event: "count_approval", to: "pending_approval" },
  { from: "pending_approval", event: "reach_quorum", to: "execution_pending" },
  { from: "pending_approval", event: "reject", to: "rejected" },
  { from: "pending_approval", event: "expire", to: "rejected" },
  { from: "pending_approval", event: "deny", to: "denied" },

  // The call runs. `fail` is for one that has been sent, and `abort` for one that never was.
  { from: "execution_pending", event: "send", to: "execution_pending" },
  { from: "execution_pending", event: "retry_later", to: "execution_pending" },
  { from: "execution_pending", event: "succeed", to: "executed" },
  { from: "execution_pending", event: "fail", to: "execution_failed" },
  { from: "execution_pending", event: "abort", to: "execution_failed" },
] as const satisfies readonly { from: State; event: string; to: State }[];

type Transition = (typeof TRANSITIONS)[number];

export type ActionEvent = Transition["event"];

/** An action to which the event can happen, and the action after it. */
export type Before<Event> = Extract<AnyAction, { status: (Transition & { event: Event })["from"] }>;
export type After<Event> = Extract<AnyAction, { status: (Transition & { event: Event })["to"] }>;

/** A mistake in the shell, and no verdict on a call. */
export class IllegalTransition extends Error {
  override name = "IllegalTransition";
}

/** @throws {IllegalTransition} */
export function checkTransition(from: State, event: ActionEvent, to: State): void {
  if (TRANSITIONS.some((row) => row.from === from && row.event === event && row.to === to)) return;
  throw new IllegalTransition(`${event} does not lead from ${from} to ${to}`);
}
