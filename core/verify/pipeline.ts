// The one verifier. An entry point is a choice of steps from this file, and nothing more.

import { type BudgetAdmission, BudgetRegistry } from "../budget-registry.ts";
import { type Denial, deny, denyOn, denyThrown, subcodeOf, withSubcode } from "../denial.ts";
import { prefixed } from "../fault.ts";
import type { U64 } from "../json/shape.ts";
import { ExaminedToken, type TokenSource } from "../token/examined.ts";
import { CAPGATE_SCHEMA, type Scope, type Token, WHOLE_SHARE } from "../token/format.ts";
import { checkBase } from "./base.ts";
import {
  type Context,
  type Evidence,
  firstDenial,
  type Policy,
  type Step,
  type VerifyInput,
} from "./context.ts";
import { checkAddedRules, checkChain, checkProofBinding, refuseProof } from "./delegation.ts";
import { checkFamilies } from "./family.ts";
import { parentageFault } from "./parent.ts";
import { profileFault } from "./peer.ts";

/** Of a token that holders delegated, it describes the root: a holder could name anyone in a child. */
export interface VerifiedCapability {
  readonly id: string;
  readonly subject_hex: string;
  readonly issuer_hex: string;
  readonly scope: Scope;
  readonly issued_at: U64;
  readonly expires_at: U64;
  readonly evaluated_at: number;
}

export interface Verified {
  readonly ok: true;
  readonly verified: VerifiedCapability;
  readonly capability: ExaminedToken;
  readonly parent: ExaminedToken | undefined;
  readonly directRoot: ExaminedToken | undefined;
}

export type Verification = Verified | ({ readonly ok: false } & Denial);

/** With no trust root to bind a proof to. */
export const ROOTLESS_STEPS: readonly Step[] = [
  checkProfile,
  checkBase,
  checkFamilies,
  checkChain,
  refuseProof,
  checkAddedRules,
];

export const FULL_STEPS: readonly Step[] = [
  checkProfile,
  checkBase,
  checkEvidenceIsChios,
  checkDirectRoot,
  checkFamilies,
  checkChain,
  checkParent,
  checkProofBinding,
  checkAddedRules,
];

export function verifyBy(
  steps: readonly Step[],
  input: VerifyInput,
  policy: Policy,
  evidence?: Evidence,
): Verification {
  let reading: "token" | "parent" = "token";
  try {
    const capability = examine(input.capability, input);
    reading = "parent";
    const context: Context = {
      capability,
      directRoot:
        evidence?.directRoot === undefined ? undefined : examine(evidence.directRoot, input),
      parent: evidence?.parent === undefined ? undefined : examine(evidence.parent, input),
      trustedIssuers: input.trustedIssuers,
      now: readClock(input.clock),
      policy,
    };
    const denial = firstDenial(steps, context);
    if (denial) return withSubcode({ ok: false as const, ...denial }, subcodeOf(denial));
    const { parent, directRoot } = context;
    return { ok: true, verified: summarize(context), capability, parent, directRoot };
  } catch (error) {
    return { ok: false, ...denyThrown(error, reading) };
  }
}

/** Claims a delegated token's share of its parent. It changes state, so it comes after all else. */
export function admit(token: Token, budgets: BudgetAdmission | undefined): Denial | undefined {
  const parentId = token.delegation_chain?.at(-1)?.capability_id;
  if (parentId === undefined) return undefined;
  try {
    const share = token.budget_share_bps ?? WHOLE_SHARE;
    const fault = (budgets ?? new BudgetRegistry()).verifyChildAdmission(parentId, token.id, share);
    if (fault === undefined) return undefined;
    const denial = deny("budget_split_rejected", fault.message);
    return withSubcode(denial, fault.kind === "unknown_parent" ? "no_ancestor" : undefined);
  } catch (error) {
    return denyThrown(error, "token");
  }
}

function examine(source: TokenSource, { crypto, limits }: VerifyInput): ExaminedToken {
  return source instanceof ExaminedToken ? source : new ExaminedToken(source, crypto, limits);
}

export function readClock(clock: () => number): number {
  const seconds: unknown = clock();
  const now = typeof seconds === "number" ? Math.floor(seconds) : Number.NaN;
  if (Number.isSafeInteger(now) && now >= 0) return now;
  throw new RangeError("the clock did not give Unix seconds");
}

function summarize({ capability, now }: Context): VerifiedCapability {
  const { token } = capability.root;
  return {
    id: token.id,
    subject_hex: token.subject,
    issuer_hex: token.issuer,
    scope: token.scope,
    issued_at: token.issued_at,
    expires_at: token.expires_at,
    evaluated_at: now,
  };
}

function checkProfile({ policy: { peer } }: Context): Denial | undefined {
  const fault = peer && profileFault(peer);
  return denyOn(
    "attenuation_violation",
    prefixed("invalid capability negotiation profile: canonical JSON error: ", fault),
  );
}

/** Chio's subset check does not see our rules, so a child of Chio's could drop them. */
function checkEvidenceIsChios({ parent, directRoot }: Context): Denial | undefined {
  const isOurs =
    parent?.token.schema === CAPGATE_SCHEMA || directRoot?.token.schema === CAPGATE_SCHEMA;
  return isOurs
    ? deny("invalid_parent", `a token of the schema ${CAPGATE_SCHEMA} travels inside its children`)
    : undefined;
}

function checkDirectRoot(context: Context): Denial | undefined {
  return context.directRoot && checkBase({ ...context, capability: context.directRoot });
}

function checkParent(context: Context): Denial | undefined {
  const { capability, parent } = context;
  if (parent === undefined) return undefined;
  const alone: Context = {
    ...context,
    capability: parent,
    directRoot: undefined,
    parent: undefined,
  };
  return denyOn(
    "invalid_parent",
    firstDenial(FULL_STEPS, alone)?.reason ?? parentageFault(capability, parent),
  );
}
