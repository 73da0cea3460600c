// The steps of admission by name, and how one of them says no.

import type { ActionCheck } from "../../host/shell-client/action.ts";
import type { Evidence } from "../guards/evidence.ts";

/** The steps of admission, in order, by the names that `checks` gives them. */
const BEFORE_SCOPE = [
  "emergency_stop",
  "availability",
  "capability",
  "revocation",
  "lineage",
  "subject",
] as const;
const SCOPE = ["allowlist", "operation_allowlist", "parameter_constraints"] as const;

export type CheckName =
  | (typeof BEFORE_SCOPE | typeof SCOPE)[number]
  | "dpop"
  | "catalog"
  | "governed_intent"
  | "guards"
  | "admission_hook"
  | "budget"
  | "approval"
  | "sibling_share";

export const SCOPE_PASSED: readonly ActionCheck[] = SCOPE.map((name) => ({ name, passed: true }));

interface Particulars {
  /** The end of the reason, if it may quote the call, as a user's own code or a rule's miss may. */
  readonly quotation?: string | undefined;
  /** The guard that said no, if one did. */
  readonly guard?: string;
  readonly evidence?: readonly Evidence[];
}

/** A step said no. The message is the reason: the shell's own words, and then any quotation. */
export class CheckFailed extends Error {
  override name = "CheckFailed";
  readonly check: CheckName;
  readonly ownWords: string;
  readonly quotation: string;
  readonly guard: string;
  readonly evidence: readonly Evidence[] | undefined;

  constructor(check: CheckName, ownWords: string, particulars: Particulars = {}) {
    const { quotation = "", guard = "kernel", evidence } = particulars;
    super((ownWords + quotation).toWellFormed());
    this.check = check;
    this.ownWords = ownWords.toWellFormed();
    this.quotation = quotation.toWellFormed();
    this.guard = guard;
    this.evidence = evidence;
  }

  /** Of the steps that passed, only the three of the scope are listed. */
  get passedBefore(): readonly ActionCheck[] {
    if (BEFORE_SCOPE.some((name) => name === this.check)) return [];
    const position = SCOPE_PASSED.findIndex(({ name }) => name === this.check);
    return position < 0 ? SCOPE_PASSED : SCOPE_PASSED.slice(0, position);
  }
}

/** One grant said no, and the next may still say yes. */
export class GrantFailed extends CheckFailed {}

export const UNVERIFIED = "capability verification failed: ";
export const GOVERNED = "governed transaction denied: ";
export const DURABLE = "durable admission failed: ";

export function cannotEnforce(name: string): CheckFailed {
  return new CheckFailed("parameter_constraints", `shell cannot enforce ${name}`);
}

/** Anything else that was thrown is the store failing, which is no verdict. */
export function asCheckFailed(error: unknown): CheckFailed {
  if (error instanceof CheckFailed) return error;
  throw error;
}
