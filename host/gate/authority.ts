// The second yes. A pass executes nothing until this file says `authorized`.

import { type ExaminedToken, WholeDouble } from "#core";
import { backend } from "#platform";
import type { Authority, Evidence, Question, Refusal, Ruling } from "../authority/contract.ts";
import type { Call } from "../kernel/call.ts";
import type { ChainEntry } from "../kernel/chain.ts";
import { TIMED_OUT, within } from "../kernel/deadline.ts";
import { type Binding, bindingOf, PROOF_HEADER } from "../kernel/proof.ts";
import {
  MUST_BE_ENFORCED,
  type MustBeEnforced,
  type PendingVerdict,
  type WireVerdict,
} from "../kernel/wire-verdict.ts";
import type { Authorized, Stopped } from "./outcome.ts";
import type { AuthoritySettings, Exchange, Pipeline } from "./pipeline-input.ts";

export interface Asked {
  readonly call: Call;
  readonly verdict: WireVerdict;
  /** A proof that came in the message, and not in its header. */
  readonly proof?: unknown;
  /** What a proof has to be for, if that is not `call` as it now stands. */
  readonly binding?: Binding | undefined;
  /** Default `true`. */
  readonly isCall?: boolean;
  readonly isCancelled?: (() => boolean) | undefined;
  readonly round?: Evidence["round"];
  /** Gives the call as the authority is to see it. */
  readonly shown?: (call: Question["call"]) => Question["call"];
}

const UNTRUSTED: Refusal = {
  code: "untrusted_issuer",
  message: "its issuer stopped being trusted while it waited for approval",
};

const CANCELLED: Refusal = { code: "cancelled", message: "the client has cancelled it" };

const isNeverCancelled = (): boolean => false;

export function isAuthorityObject<Context>(
  authorize: AuthoritySettings<Context>["authorize"],
): authorize is Authority<Context> {
  return typeof authorize === "object";
}

/** Never rejects. */
export async function consult<Context>(
  exchange: Exchange<Context>,
  asked: Asked,
): Promise<Authorized | Stopped> {
  const { authorize, enforces, authorizeTimeoutMs, sendsOnlyText } = exchange.gate;
  const { verdict, shown } = asked;
  if (verdict.verdict !== "pending_approval") return { outcome: "denied", verdict };
  if (authorize === undefined) return { outcome: "no_authority", verdict };
  const isObject = isAuthorityObject(authorize);
  const unenforced = firstUnenforced(verdict, isObject ? authorize.enforces : enforces);
  if (unenforced !== undefined) return { outcome: unenforced, verdict };

  try {
    const call = withArguments(asked.call, withPlainNumbers(asked.call.arguments));
    // A copy, so that the authority cannot change what runs.
    const copy = sendsOnlyText ? call : withArguments(call, copyOf(call.arguments));
    const question = { call: shown ? shown(copy) : copy, verdict, ...exchange.context };
    let warning: string | undefined;
    const warn = (message: string): void => {
      warning = message;
    };
    const ruling = isObject
      ? await within(
          authorize.timeoutMs ?? authorizeTimeoutMs,
          authorize.decide(question, evidenceOf(exchange, asked, call, verdict, warn)),
        )
      : await within(authorizeTimeoutMs, authorize(question));
    if (ruling === true) {
      const refusal = changeSince(exchange.gate, asked, verdict);
      if (refusal) return { outcome: "declined", verdict, refusal };
      return { mayRun: true, outcome: "authorized", call, verdict, warning };
    }
    if (ruling === TIMED_OUT) return { outcome: "authority_timed_out", verdict };
    return { outcome: "declined", verdict, refusal: isObject ? refusalIn(ruling) : undefined };
  } catch {
    return { outcome: "authority_failed", verdict };
  }
}

/** A person may take minutes, in which a client can give up, and a stolen key can be dropped. */
function changeSince<Context>(
  gate: Pipeline<Context>,
  { isCancelled }: Asked,
  { unenforced, issuer_hex }: PendingVerdict,
): Refusal | undefined {
  if (isCancelled?.()) return CANCELLED;
  const hasLostTrust = unenforced.includes("approval") && gate.isTrusted?.(issuer_hex) === false;
  return hasLostTrust ? UNTRUSTED : undefined;
}

function firstUnenforced(
  { unenforced }: PendingVerdict,
  enforces: readonly MustBeEnforced[],
): Stopped["outcome"] | undefined {
  const isUnchecked = (name: MustBeEnforced): boolean =>
    unenforced.includes(name) && !enforces.includes(name);
  if (isUnchecked("approval")) return "approval_unenforced";
  const unchecked = MUST_BE_ENFORCED.find(isUnchecked);
  if (unchecked === undefined) return undefined;
  return unchecked === "possession_required" ? "possession_unenforced" : "limit_unenforced";
}

function evidenceOf<Context>(
  { gate, caller, header }: Exchange<Context>,
  { proof, binding, isCall = true, isCancelled = isNeverCancelled, round }: Asked,
  call: Question["call"],
  { chain }: PendingVerdict,
  warn: Evidence["warn"],
): Evidence {
  const { capability_id: id, subject_hex: subject } = chain.at(-1) as ChainEntry;
  const examined = (): ExaminedToken => caller.examine() as ExaminedToken;
  const evidence: Evidence = {
    isCall,
    schema: caller.verified?.token.schema ?? "",
    proof: proof ?? header(PROOF_HEADER) ?? undefined,
    binding: () => binding ?? bindingOf(backend, { id, subject }, call),
    clock: gate.clock,
    isCancelled,
    round,
    warn,
    token: () => examined().token,
    match: (judge) => examined().matcher.matchJudged(call, gate, judge),
  };
  // A getter keeps the whole request from being collected young. But where another process checks
  // tokens, finding the schema means reading the token here too.
  return caller.verified
    ? evidence
    : Object.defineProperty(evidence, "schema", { get: () => examined().token.schema });
}

/** A user's object may give anything. */
export function refusalIn(ruling: Ruling): Refusal | undefined {
  const { code, message, detail, wasUnasked } = Object(ruling) as Partial<Refusal>;
  if (typeof code !== "string" || typeof message !== "string") return undefined;
  return { code, message, detail, wasUnasked };
}

/** Without its tokens. */
function withArguments(call: Call, args: unknown): Question["call"] {
  const { server_id, tool_name, agent_id, request_id } = call;
  return { server_id, tool_name, arguments: args, agent_id, request_id };
}

/** Of JSON values. `structuredClone` would take longer than their check. */
function copyOf(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copyOf);
  const copy: Record<string, unknown> = { ...value };
  for (const key of Object.keys(copy)) copy[key] = copyOf(copy[key]);
  return copy;
}

/**
 * The kernel holds `1000.0` as an object, for which an application's `amount === 1000` would be
 * false. They are replaced in place, since a copy of the largest arguments would not fit a Worker.
 */
function withPlainNumbers(value: unknown): unknown {
  if (value instanceof WholeDouble) return value.value;
  if (typeof value !== "object" || value === null) return value;
  const members = value as Record<string | number, unknown>;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const plain = withPlainNumbers(members[key]);
    if (plain !== members[key]) members[key] = plain;
  }
  return value;
}
