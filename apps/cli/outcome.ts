// What a test may expect of a call, and what the call got.

import type { WireVerdict } from "../../host/public.ts";

export type Outcome = "pass" | "ask" | "deny";

/** `pending_approval` is the verdict of both a pass and an ask. */
export type Expectation = Outcome | "pending_approval";

export const EXPECTATIONS = "pass, ask, deny or pending_approval";

export function isExpectation(value: unknown): value is Expectation {
  return value === "pass" || value === "ask" || value === "deny" || value === "pending_approval";
}

export function outcomeOf(verdict: WireVerdict): Outcome {
  if (verdict.verdict === "deny") return "deny";
  return verdict.unenforced.includes("approval") ? "ask" : "pass";
}

export function isExpected(outcome: Outcome, expected: Expectation): boolean {
  return expected === "pending_approval" ? outcome !== "deny" : outcome === expected;
}
