// The shell's guard contract. Unlike the core's, a guard here may wait, and leaves evidence.

import {
  boolean,
  type GuardContext,
  list,
  messageOf,
  oneOf,
  optional,
  record,
  shorten,
  text,
  Verdict,
  withDefault,
} from "#core";
import type { Intent } from "../../host/shell-client/action.ts";
import { CheckFailed, GrantFailed } from "../admission/checks.ts";
import { inTime } from "../concurrency/in-time.ts";
import type { Operation } from "../config/operation.ts";
import type { Classification } from "./classify.ts";
import type { Evidence } from "./evidence.ts";

export interface ShellGuardContext extends GuardContext {
  readonly tenant: string;
  readonly action_id: string;
  readonly principal: string;
  readonly governed_intent: Intent | undefined;
  /** The catalog's entry. */
  readonly operation: Operation;
  readonly classification: Classification;
}

export interface GuardResult {
  /** Only `allow` lets the call go on. A guard cannot ask for approval. */
  readonly verdict: Verdict;
  readonly evidence?: readonly Evidence[];
}

export interface ShellGuard {
  readonly name: string;
  /** A throw denies, and so does no answer in five seconds. It runs again once a call is approved. */
  evaluate(context: ShellGuardContext): GuardResult | Promise<GuardResult>;
  /** Runs before each dispatch attempt, and must spend no quota. It throws, or gives a deny, to stop it. */
  revalidate?(context: ShellGuardContext): unknown;
}

/** A result that knows which guard it is from, however many pipelines are around that one. */
export class Finding implements GuardResult {
  readonly verdict: Verdict;
  readonly evidence: readonly Evidence[];
  readonly guard: string;
  readonly error: string | undefined;

  constructor(verdict: Verdict, evidence: readonly Evidence[], guard: string, error?: string) {
    this.verdict = verdict;
    this.evidence = evidence;
    this.guard = guard;
    this.error = error;
  }
}

const Result = record({
  verdict: oneOf(Verdict.Allow, Verdict.Deny, Verdict.PendingApproval),
  evidence: withDefault(
    list(record({ guard_name: text, verdict: boolean, details: optional(text) })),
    [],
  ),
});

/** Marks a guard that times its own children, so that a slow child is named, and not it. */
export const TIMES_ITSELF = Symbol();

function answerOf<T>(guard: ShellGuard, outcome: T | Promise<T>): T | Promise<T> {
  return TIMES_ITSELF in guard ? outcome : inTime(outcome);
}

/** Never rejects. */
export async function consult(guard: ShellGuard, context: ShellGuardContext): Promise<Finding> {
  const bareNo = [{ guard_name: guard.name, verdict: false }];
  try {
    const result = await answerOf(guard, guard.evaluate(context));
    if (result instanceof Finding) return result;
    const { verdict, evidence } = Result(result);
    const isSilentNo = verdict !== Verdict.Allow && evidence.length === 0;
    return new Finding(verdict, isSilentNo ? bareNo : evidence, guard.name);
  } catch (error) {
    return new Finding(Verdict.Deny, bareNo, guard.name, shorten(messageOf(error), 512));
  }
}

const PREFIX = "guard denied the request: ";

/** @throws {GrantFailed} */
export async function enforce(
  guard: ShellGuard,
  context: ShellGuardContext,
): Promise<readonly Evidence[]> {
  const { verdict, evidence, guard: name, error } = await consult(guard, context);
  if (verdict === Verdict.Allow) return evidence;
  const answer =
    verdict === Verdict.Deny ? "denied the request" : "returned an unsupported approval verdict";
  const what = error === undefined ? answer : "error (fail-closed): ";
  const particulars = { quotation: error, guard: name, evidence };
  throw new GrantFailed("guards", `${PREFIX}guard "${name}" ${what}`, particulars);
}

/** @throws {CheckFailed} */
export async function revalidate(guard: ShellGuard, context: ShellGuardContext): Promise<void> {
  try {
    const result = await answerOf(guard, guard.revalidate?.(context));
    // A hook written like `evaluate`, or as a test, must not have its no taken for silence.
    const answer = (result as GuardResult | undefined)?.verdict ?? result;
    if (answer !== undefined && answer !== true && answer !== Verdict.Allow)
      throw new Error(`guard "${guard.name}" denied the request`);
  } catch (error) {
    if (error instanceof CheckFailed) throw error;
    const reason = `${PREFIX}guard dispatch revalidation failed: `;
    const quotation = shorten(messageOf(error), 512);
    throw new CheckFailed("guards", reason, { quotation, guard: guard.name });
  }
}

/** For a call that is none of a guard's business. It passes, and leaves no evidence. */
export const NOT_CONCERNED: unique symbol = Symbol();

const BUILT_IN = [
  "forbidden-path",
  "shell-command",
  "egress-allowlist",
  "path-allowlist",
  "mcp-tool",
  "secret-leak",
  "patch-integrity",
  "content-review",
] as const;

/** Their evidence is in the shell's own words, and quotes no argument. */
export function isBuiltIn(name: string): boolean {
  return BUILT_IN.some((each) => each === name);
}

/** A guard from a function that gives the reason to deny, if any. The reason goes into the receipt. */
export function guardOf(
  name: (typeof BUILT_IN)[number],
  faultOf: (context: ShellGuardContext) => string | undefined | typeof NOT_CONCERNED,
): ShellGuard {
  return {
    name,
    evaluate(context) {
      const details = faultOf(context);
      if (details === NOT_CONCERNED) return new Finding(Verdict.Allow, [], name);
      const verdict = details === undefined;
      const evidence = [{ guard_name: name, verdict, details }];
      return new Finding(verdict ? Verdict.Allow : Verdict.Deny, evidence, name);
    },
  };
}
