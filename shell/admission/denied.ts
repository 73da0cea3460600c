import type { ActionCheck } from "../../host/shell-client/action.ts";
import type { Evidence } from "../guards/guard.ts";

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

/** Of the steps that passed, only the three of the scope are listed. */
function checksBefore(check: CheckName): readonly ActionCheck[] {
  if (BEFORE_SCOPE.some((name) => name === check)) return [];
  const position = SCOPE_PASSED.findIndex(({ name }) => name === check);
  return position < 0 ? SCOPE_PASSED : SCOPE_PASSED.slice(0, position);
}

/** A step said no. The message is the reason. */
export class Denied extends Error {
  override name = "Denied";
  readonly check: CheckName;
  guard = "kernel";
  evidence: readonly Evidence[] | undefined;
  /** The end of the reason, if a user's own code wrote it. Only this may hold an argument's value. */
  readonly quotation: string;

  constructor(check: CheckName, reason: string, quotation = "") {
    super((reason + quotation).toWellFormed());
    this.quotation = quotation.toWellFormed();
    this.check = check;
  }

  /** The checks that were reached, ending with this one. */
  get checks(): ActionCheck[] {
    return [...checksBefore(this.check), { name: this.check, passed: false, detail: this.message }];
  }
}

/** One grant said no, and the next may still say yes. */
export class GrantFailed extends Denied {}

export const GOVERNED = "governed transaction denied: ";
export const DURABLE = "durable admission failed: ";

export function cannotEnforce(name: string): Denied {
  return new Denied("parameter_constraints", `shell cannot enforce ${name}`);
}

/** Anything else that was thrown is the store failing, which is no verdict. */
export function asDenied(error: unknown): Denied {
  if (error instanceof Denied) return error;
  throw error;
}
