import { InputError, LimitError } from "./json/value.ts";

/** Each code with the words that its reason starts with. Where Chio has the denial, they are Chio's. */
const REASONS = {
  untrusted_issuer: "capability issuer is not a trusted CA",
  invalid_signature: "capability signature is invalid",
  crypto_floor_rejected: "capability rejected by crypto floor: ",
  not_yet_valid: "capability not yet valid",
  expired: "capability has expired",
  attenuation_violation: "capability rejected by chain binding: ",
  budget_split_rejected: "capability budget split rejected: ",
  invalid_token: "capability verification failed: ",
  subject_mismatch: "request agent ",
  out_of_scope: "requested tool ",
  constraint_unsupported: "constraint evaluation failed: portable kernel cannot safely evaluate ",
  feature_unsupported: "capability feature unsupported on this runtime: ",
  guard_denied: "guard ",
  guard_error: "guard ",
  invalid_parent: "parent capability rejected: ",
  malformed_token: "invalid capability token: ",
  malformed_call: "invalid call: ",
  limit_exceeded: "limit exceeded: ",
  internal_error: "evaluation failed (fail-closed): ",
} as const;

export type DenyCode = keyof typeof REASONS;

export interface Denial {
  /** Stable, for programs. */
  readonly code: DenyCode;
  /** For people. It holds text from the token and the call, unescaped, but no argument's value. */
  readonly reason: string;
}

export function deny(code: DenyCode, detail = ""): Denial {
  return { code, reason: REASONS[code] + detail };
}

export function denyOn(code: DenyCode, fault: string | undefined): Denial | undefined {
  return fault === undefined ? undefined : deny(code, fault);
}

/** What `deny` was given: the reason without the words that its code puts first. */
export function detailOf({ code, reason }: Denial): string {
  return reason.slice(REASONS[code].length);
}

/** Tells apart denials that share a code, but call for different hints. */
export type Subcode = "hybrid_not_permitted" | "no_ancestor" | "other_trust_root";

/** Kept beside the denials, because their members are public. */
const subcodes = /* @__PURE__ */ new WeakMap<Denial, Subcode>();

export function withSubcode<T extends Denial>(denial: T, subcode: Subcode | undefined): T {
  if (subcode !== undefined) subcodes.set(denial, subcode);
  return denial;
}

export function subcodeOf(denial: Denial): Subcode | undefined {
  return subcodes.get(denial);
}

/** The denial for whatever was thrown while `input` was being read or checked. */
export function denyThrown(error: unknown, input: "token" | "parent" | "call"): Denial {
  if (!isInputError(error)) return deny("internal_error", messageOf(error));
  if (error instanceof LimitError) return deny("limit_exceeded", `${input} is ${error.message}`);
  if (input === "call") return deny("malformed_call", error.message);
  const denial = deny("malformed_token", error.message);
  return input === "parent" ? deny("invalid_parent", denial.reason) : denial;
}

// Anything can be thrown, even a value that throws when it is looked at.

function isInputError(error: unknown): error is InputError {
  try {
    return error instanceof InputError;
  } catch {
    return false;
  }
}

export function messageOf(error: unknown): string {
  try {
    return String((error as Error | undefined)?.message ?? error);
  } catch {
    return "unreadable error";
  }
}
