import { type Denial, deny, messageOf } from "./denial.ts";
import type { Scope } from "./token/format.ts";
import type { ToolCall } from "./tool-call.ts";
import { Verdict } from "./verdict.ts";

export interface GuardContext {
  readonly request: ToolCall & { readonly agent_id: string };
  readonly scope: Scope;
  readonly agent_id: string;
  readonly server_id: string;
  readonly session_filesystem_roots: readonly string[] | undefined;
  readonly matched_grant_index: number;
}

/** A synchronous check on a call that the token already covers. It can only take away. */
export interface Guard {
  readonly name: string;
  /**
   * Only `Verdict.Allow` lets the call go on. The core cannot wait for anyone, so
   * `Verdict.PendingApproval` denies. So does a throw, a promise or any other result.
   */
  evaluate(context: GuardContext): Verdict;
}

/** A guard's result as the pure fold sees it. */
export type GuardStep = "allow" | "deny" | "error";

/** Pending counts as an error: nothing in the fold can resolve it. */
export function projectGuardResult(result: unknown): GuardStep {
  if (result === Verdict.Allow) return "allow";
  return result === Verdict.Deny ? "deny" : "error";
}

export function guardStepAllows(step: GuardStep): boolean {
  return step === "allow";
}

export function runGuard(guard: Guard, context: GuardContext): Denial | undefined {
  let result: unknown;
  try {
    result = guard.evaluate(context);
  } catch (error) {
    return failClosed(guard, messageOf(error));
  }
  // Two yeses, so that a mistake in the projection alone cannot let a call through.
  if (guardStepAllows(projectGuardResult(result)) && result === Verdict.Allow) return undefined;

  if (result === Verdict.Deny || result === Verdict.PendingApproval) {
    return deny("guard_denied", `"${guard.name}" denied the request`);
  }
  if (!(result instanceof Promise))
    return failClosed(guard, "it returned something other than a verdict");
  // Nobody will await it, and a rejection left unhandled ends a Node process.
  result.catch(() => undefined);
  return failClosed(guard, "it returned a promise, and guards are synchronous");
}

function failClosed(guard: Guard, cause: string): Denial {
  return deny("guard_error", `"${guard.name}" error (fail-closed): ${cause}`);
}
