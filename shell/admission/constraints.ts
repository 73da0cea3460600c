// The constraints that the core leaves to an authority, on one grant.

import { type Constraint, InputError, isPlainObject, quoteName, type ToolGrant } from "#core";
import type { ActionCall } from "../action/call.ts";
import type { Operation } from "../config/operation.ts";
import type { Pattern, PatternSearch } from "../patterns.ts";
import { type AgentRegistration, SAFETY_TIERS } from "../store/keys.ts";
import { type Amount, hasThreshold, unreadable } from "./amount.ts";
import type { CallReadings } from "./call-readings.ts";
import { CheckFailed, cannotEnforce, GOVERNED, GrantFailed } from "./checks.ts";

export interface Facts {
  readonly call: ActionCall;
  readonly operation: Operation;
  readonly agent: AgentRegistration;
  readonly search: PatternSearch;
  readonly readings: CallReadings;
  /** Read when first needed: to a tool that moves no money, `amount` may be any argument. */
  amount(): Amount | undefined;
}

/** Why a person must approve a call: its risk, its grant's `ask`, or a constraint. */
export type ApprovalTrigger = "risk" | "ask" | Constraint["type"];

/** What the constraints that passed still ask for. */
export interface Requirements {
  readonly approval: ApprovalTrigger[];
  leastQuorum: number;
  reviewsContent: boolean;
}

type ValueOf<Type> = Extract<Constraint, { type: Type }>["value"];

export function checkConstraints(grant: ToolGrant, facts: Facts): Requirements {
  const approval: ApprovalTrigger[] = grant.ask ? ["ask"] : [];
  const requirements: Requirements = { approval, leastQuorum: 1, reviewsContent: false };
  for (const constraint of grant.constraints ?? []) {
    try {
      const fault = faultOf(constraint, grant, facts, requirements);
      if (fault === undefined) continue;
      throw new GrantFailed("parameter_constraints", unmet(constraint.type, fault));
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      const reason = `invalid capability constraint: ${constraint.type}: ${error.message}`;
      throw new CheckFailed("parameter_constraints", reason);
    }
  }
  return requirements;
}

/** There is no default case, so a constraint that is new to the core does not compile here. */
function faultOf(
  constraint: Constraint,
  grant: ToolGrant,
  facts: Facts,
  requirements: Requirements,
): string | undefined {
  const { type, value } = constraint;
  const { call, search, readings } = facts;
  switch (type) {
    case "regex_match":
      return regexFault(search.compile(value), grant, facts);
    case "memory_write_deny_patterns": {
      const patterns = value.map((source) => search.compile(source));
      return patterns.some((pattern) => search.count(pattern, readings.keysAndValues()) > 0)
        ? "a string in the arguments matches"
        : undefined;
    }
    case "governed_intent_required":
      if (call.governed_intent) return undefined;
      throw new GrantFailed("governed_intent", `${GOVERNED}the grant requires a governed intent`);
    case "require_approval_above": {
      if (amountIn(facts).units >= value.threshold_units) requirements.approval.push(type);
      return undefined;
    }
    case "max_transaction_amount_usd":
      return dollarFault(centsOf(value), amountIn(facts));
    case "seller_exact":
      return sellerFault(value, facts);
    case "model_constraint":
      return modelFault(value, facts.agent);
    case "require_dual_approval":
      if (value) {
        requirements.approval.push(type);
        requirements.leastQuorum = 2;
      }
      return undefined;
    case "content_review_tier":
      requirements.reviewsContent ||= value !== "none";
      if (value === "strict") requirements.approval.push(type);
      return undefined;
    case "minimum_runtime_assurance":
    case "minimum_autonomy_tier":
    case "table_allowlist":
    case "column_denylist":
    case "operation_class":
    case "max_rows_returned":
      throw cannotEnforce(type);
    // The budget step decides the first, and the core has decided the rest.
    case "require_cumulative_approval_above":
    case "path_prefix":
    case "domain_exact":
    case "domain_glob":
    case "max_length":
    case "max_args_size":
    case "custom":
    case "audience_allowlist":
    case "memory_store_allowlist":
      return undefined;
  }
}

/** A match in one string says nothing of another, which may be the one that the tool reads. */
function regexFault(
  pattern: Pattern,
  grant: ToolGrant,
  { operation: { regex_field: field }, search, readings }: Facts,
): string | undefined {
  const texts = readings.strings();
  const matches = search.count(pattern, texts);
  const isAmbiguous = field === undefined && texts.length > 1;
  if (matches > 0 && matches === texts.length && !isAmbiguous) return undefined;

  let fault = "no string in the arguments matches";
  if (isAmbiguous)
    fault = "the arguments hold several strings, and the catalog has no regex_field to name one";
  else if (field !== undefined)
    fault = `${texts.length > 0 ? "a string does not match" : "there is no string"} in ${quoteName(field)}`;
  // An added string must not steer the call from a grant that needs approval to one that does not.
  if (matches > 0 && mayNeedApproval(grant))
    throw new CheckFailed("parameter_constraints", unmet("regex_match", fault));
  return fault;
}

function mayNeedApproval(grant: ToolGrant): boolean {
  const alwaysNeedsIt = ({ type, value }: Constraint): boolean =>
    type === "require_dual_approval" ? value : type === "content_review_tier" && value === "strict";
  return hasThreshold(grant) || (grant.constraints ?? []).some(alwaysNeedsIt);
}

function unmet(type: Constraint["type"], fault: string): string {
  return `constraint ${type} is not met: ${fault}`;
}

/** Exactly, since 19.99 × 100 is not 1999 in floating point. A part of a cent is dropped. */
function centsOf(dollars: string): bigint {
  const [, whole, fraction = ""] = /^(\d{1,30})(?:\.(\d+))?$/.exec(dollars) ?? [];
  if (whole === undefined) throw new InputError(`${quoteName(dollars)} is not a decimal amount`);
  return BigInt(whole + fraction.padEnd(2, "0").slice(0, 2));
}

function amountIn(facts: Facts): Amount {
  return facts.amount() ?? unreadable("the call has no amount");
}

function dollarFault(cents: bigint, amount: Amount): string | undefined {
  if (amount.currency !== "USD") return "the amount is not known to be in USD";
  return amount.units <= cents ? undefined : "the amount is above the limit";
}

/** The intent is only the agent's word, so the argument that the tool will read must agree. */
function sellerFault(seller: string, { call, operation }: Facts): string | undefined {
  const field = operation.seller_field;
  if (field === undefined) throw cannotEnforce("seller_exact");
  if (call.governed_intent?.commerce?.seller !== seller)
    return "the intent does not name the seller";
  return isPlainObject(call.arguments) && call.arguments[field] === seller
    ? undefined
    : `${quoteName(field)} is not the seller`;
}

function modelFault(
  { allowed_model_ids: allowed, min_safety_tier: least }: ValueOf<"model_constraint">,
  { model }: AgentRegistration,
): string | undefined {
  if (allowed.length === 0 && least === null) return undefined;
  if (model === undefined) return "the agent's key has no registered model";
  if (allowed.length > 0 && !allowed.includes(model.model_id)) return "the model is not allowed";
  const tier = model.safety_tier === undefined ? -1 : SAFETY_TIERS.indexOf(model.safety_tier);
  return least === null || tier >= SAFETY_TIERS.indexOf(least)
    ? undefined
    : `the model's safety tier is not ${least} or above`;
}
