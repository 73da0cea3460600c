// What the shell's HTTP API takes and gives.

import type { Json, Money, Receipt, ToolCall } from "#core";
import type { TokenInput } from "../kernel/token-text.ts";
import type { Proposal } from "./approval.ts";

export const RISKS = ["low", "medium", "high", "critical"] as const;
export type Risk = (typeof RISKS)[number];

export const STATUSES = [
  "pending_approval",
  "execution_pending",
  "executed",
  "execution_failed",
  "rejected",
  "denied",
] as const;
export type Status = (typeof STATUSES)[number];

/** The most characters in an approver's note. */
export const NOTE_LENGTH = 4096;

/** A call in the shell's words: a token's `server_id`, `tool_name` and `arguments`. */
export interface ShellCall {
  readonly actuator: string;
  readonly operation: string;
  readonly parameters: unknown;
}

export function fromApiCall<Call extends ShellCall>(call: Call) {
  const { actuator, operation, parameters, ...rest } = call;
  return { server_id: actuator, tool_name: operation, arguments: parameters, ...rest };
}

export function toApiCall<Call extends ToolCall>(call: Call) {
  const { server_id, tool_name, arguments: parameters, ...rest } = call;
  return { actuator: server_id, operation: tool_name, parameters, ...rest };
}

/** What the agent says that the call is for. An approval is bound to its hash. */
export interface Intent {
  readonly id: string;
  readonly server_id: string;
  readonly tool_name: string;
  readonly purpose: string;
  readonly max_amount?: Money | undefined;
  readonly commerce?: { readonly seller: string; readonly shared_payment_token_id: string };
  readonly context?: Json | undefined;
}

export interface Submission extends ShellCall {
  /** The same id with the same call gives the stored action, and runs nothing again. */
  readonly request_id?: string | undefined;
  /** In place of `request_id`: joins an identical call whose outcome has not been collected. */
  readonly join?: boolean | undefined;
  /** Default: the agent key's. */
  readonly capability?: TokenInput | undefined;
  /** A delegated token's ancestors, unless the shell has met them before. */
  readonly parent?: TokenInput | undefined;
  readonly root?: TokenInput | undefined;
  readonly dpop_proof?: unknown;
  readonly governed_intent?: Intent | undefined;
  /** These three are recorded as claims. `risk` can raise the catalog's, never lower it. */
  readonly actor?: string | undefined;
  readonly risk?: Risk | undefined;
  readonly gate?: unknown;
}

export interface ActionCheck {
  readonly name: string;
  readonly passed: boolean;
  readonly detail?: string | undefined;
}

/** One token of a chain that holders delegated. */
export interface ActionChainEntry {
  readonly capability_id: string;
  /** Who signed it: a trusted issuer for the root, and else the subject of the token before. */
  readonly issuer_hex: string;
  /** Null if a holder named a subject, and another agent made the call. */
  readonly subject_hex: string | null;
}

export interface AuditEvent {
  readonly seq: number;
  readonly type: "proposal_received" | "verdict" | "approval" | "execution";
  readonly at: number;
  readonly data: Json;
  readonly prev_hash: string | null;
  readonly hash: string;
}

export interface Rejection {
  readonly approver: string;
  readonly note: string | null;
}

/** What `already_executed` says of the identical call that came before. */
export interface EarlierRun {
  readonly action_id: string;
  /** `executed`, or `execution_failed` when its outcome is unknown. */
  readonly status: Status;
  readonly finished_at: number;
  readonly result: Json;
  readonly result_omitted?: string | undefined;
}

export interface Action {
  readonly id: string;
  readonly request_id: string;
  readonly status: Status;
  readonly decision: "allow" | "needs_approval" | "deny";
  readonly checks: readonly ActionCheck[];
  readonly blocking_reasons: readonly string[];
  readonly effective_risk: Risk;
  readonly approval_required_at: Risk;
  readonly review_route: string | null;
  readonly authenticated_principal: string;
  /** Set if holders delegated the token, and it verified: its root first, and itself last. */
  readonly chain?: readonly ActionChainEntry[] | undefined;
  readonly policy_hash: string;
  readonly catalog_hash: string;
  /** The hash of the verdict event. */
  readonly audit_ref: string;
  readonly created_at: number;
  readonly proposal: Proposal | null;
  /** Who may decide it, if it was held. */
  readonly approvers: readonly string[];
  /** Who has approved so far. */
  readonly approved_by: readonly string[];
  /** Null unless an approver rejected it. One that passed its deadline is `rejected` without this. */
  readonly rejection: Rejection | null;
  /** The latest receipt. An allowed action has none until it has run. */
  readonly receipt: Receipt | null;
  readonly result: Json;
  /** Set once the call has been sent. It says how to read the result. */
  readonly actuator_type?: "http" | "mcp" | undefined;
  /** Set when the tool ran and its answer could not be kept. */
  readonly result_omitted?: string | undefined;
  /** Set when it failed and the tool may have run all the same. */
  readonly outcome_unknown?: true | undefined;
  /** Set while the execution is unfinished. */
  readonly polling_url?: string | undefined;
}

/** The members of a denied call that were too large to keep: each one's size as JSON, and its hash. */
export type Truncated = {
  readonly [Name in "parameters" | "governed_intent" | "gate"]?: {
    readonly bytes: number;
    readonly sha256: string;
  };
};

/** As `GET` gives it. A list leaves out the trace. */
export interface ActionDetail extends Action, ShellCall {
  readonly actor?: string | undefined;
  readonly risk?: Risk | undefined;
  readonly governed_intent?: Intent | undefined;
  /** What the parameters ask for, if the catalog that judged the call is in force and says where. */
  readonly amount: { readonly units: number; readonly currency: string } | null;
  /** If this has `parameters`, the action's are only the start of their JSON text. */
  readonly truncated?: Truncated | undefined;
  readonly trace?: readonly AuditEvent[];
}

export interface ActionList {
  readonly actions: readonly ActionDetail[];
  /** Pass it as `after` for the next page. */
  readonly next: string | null;
}

/** As `GET /v1/status` gives it. */
export interface ShellStatus {
  readonly tenant: string;
  readonly principal: string;
  /** Of an agent: the subject that its key is registered to. */
  readonly subject?: string | undefined;
  /** Of an approver: whether they sign their own approvals. */
  readonly keeps_own_key?: boolean | undefined;
  readonly kernel_key: string;
  readonly policy_hash: string;
  readonly catalog_hash: string;
  /** While either is set, nothing runs. Its value says why. */
  readonly emergency_stop: string | null;
  readonly integrity_latch: string | null;
  readonly schema_version: number;
}

export function isSettled(status: Status): boolean {
  return status !== "pending_approval" && status !== "execution_pending";
}
