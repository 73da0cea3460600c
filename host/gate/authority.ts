// The second yes. A pass executes nothing until this file says `authorized`.

import { list, oneOf, unsigned, WholeDouble, withDefault } from "#core";
import type { Call } from "../kernel/call.ts";
import {
  MUST_BE_ENFORCED,
  type MustBeEnforced,
  type PendingVerdict,
  type WireVerdict,
} from "../kernel/wire-verdict.ts";
import { TIMED_OUT, within } from "./deadline.ts";

/** What an authority is asked about. */
export interface Question {
  /** Without tokens. An integer past 2^53 in the arguments is a `bigint`. */
  readonly call: Omit<Call, "parent" | "root">;
  readonly verdict: PendingVerdict;
}

/** Only `true` is a yes. */
export type Authorize<Context> = (question: Question & Context) => boolean | Promise<boolean>;

export interface AuthorityOptions {
  /** What `authorize` checks, of the grant limits and `possession_required`. The rest stop a call. */
  readonly enforces?: readonly MustBeEnforced[];
  /** Milliseconds until silence from `authorize` is a no. Default 10,000. */
  readonly authorizeTimeoutMs?: number;
}

export const AUTHORITY_FIELDS = {
  enforces: withDefault(list(oneOf(...MUST_BE_ENFORCED)), []),
  authorizeTimeoutMs: withDefault(unsigned(2 ** 31 - 1), 10_000),
};

interface Authority<Context> extends Required<AuthorityOptions> {
  readonly authorize?: Authorize<Context> | undefined;
}

export type Outcome =
  | "authorized"
  | "no_token"
  | "denied"
  | "no_authority"
  | "no_agent_key"
  | "limit_unenforced"
  | "possession_unenforced"
  | "declined"
  | "authority_failed"
  | "authority_timed_out";

/** Never rejects. */
export async function consult<Context>(
  { authorize, enforces, authorizeTimeoutMs }: Authority<Context>,
  { parent: _parent, root: _root, ...call }: Call,
  verdict: WireVerdict,
  context: Context,
): Promise<Outcome> {
  if (verdict.verdict !== "pending_approval") return "denied";
  if (authorize === undefined) return "no_authority";
  const unchecked = MUST_BE_ENFORCED.find(
    (name) => verdict.unenforced.includes(name) && !enforces.includes(name),
  );
  if (unchecked === "possession_required") return "possession_unenforced";
  if (unchecked !== undefined) return "limit_unenforced";

  try {
    const question = { call: { ...call, arguments: withPlainNumbers(call.arguments) }, verdict };
    const answer = await within(authorizeTimeoutMs, authorize({ ...context, ...question }));
    if (answer === TIMED_OUT) return "authority_timed_out";
    return answer === true ? "authorized" : "declined";
  } catch {
    return "authority_failed";
  }
}

/**
 * The kernel holds `1000.0` as an object, for which an application's `amount === 1000` would be
 * false. They are replaced in place, since a copy of the largest arguments would not fit a Worker.
 */
export function withPlainNumbers(value: unknown): unknown {
  if (value instanceof WholeDouble) return value.value;
  if (typeof value !== "object" || value === null) return value;
  const members = value as Record<string | number, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const plain = withPlainNumbers(members[key]);
    if (plain !== members[key]) members[key] = plain;
  }
  return value;
}
