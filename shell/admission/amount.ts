// How much money a call moves. Every source counts, and the greatest wins, so that understating it
// in one place gains nothing.

import {
  foldCase,
  isCumulative,
  isPlainObject,
  type Money,
  quoteName,
  type ToolGrant,
} from "#core";
import type { Intent } from "../../host/shell-client/action.ts";
import type { Operation } from "../config/operation.ts";
import { CheckFailed, type CheckName, GrantFailed } from "./checks.ts";

/** Without regard to case, as some parsers read keys. */
const isUsualField = (key: string): boolean => /^amount(?:_?units)?$/.test(foldCase(key));

export interface Amount {
  /** In minor units. */
  readonly units: number;
  /** Unset when neither the call, the catalog nor the grant says. */
  readonly currency: string | undefined;
}

/** It ends the request: another grant, with no threshold, must not get to run the call. */
export function unreadable(detail: string): never {
  throw new CheckFailed("parameter_constraints", `amount unreadable: ${detail}`);
}

export function hasThreshold({ constraints = [] }: ToolGrant): boolean {
  return constraints.some((each) => each.type === "require_approval_above" || isCumulative(each));
}

/** A token may have a grant for each currency, but changing currency is no way round a threshold. */
export function otherCurrency(grant: ToolGrant, check: CheckName, reason: string): CheckFailed {
  return hasThreshold(grant) ? new CheckFailed(check, reason) : new GrantFailed(check, reason);
}

/** What the call itself says, in its arguments or its intent. */
export function statedAmount(
  args: unknown,
  operation: Operation,
  intent: Intent | undefined,
): Amount | undefined {
  const declared = moneyAmount(intent?.max_amount, "the intent's max_amount");
  const stated = greatest(argumentAmount(args, operation), declared);
  if (stated && operation.amount === undefined && hasAmountAbove(stated.units, args))
    unreadable("a nested amount is greater, and the catalog's amount names no field");
  return stated;
}

/** The tool may read such an amount, and the one at the top be a decoy. */
function hasAmountAbove(units: number, value: unknown, isAmount = false): boolean {
  if (Array.isArray(value)) return value.some((item) => hasAmountAbove(units, item, isAmount));
  if (!isPlainObject(value)) return isAmount && Number(value) > units;
  return Object.entries(value).some(([key, member]) =>
    hasAmountAbove(units, member, isAmount || isUsualField(key)),
  );
}

/** What the call counts for under this grant. */
export function amountOf(stated: Amount | undefined, grant: ToolGrant): Amount | undefined {
  const cap = grant.max_cost_per_invocation;
  if (stated && cap && !isIn(stated, cap))
    throw otherCurrency(
      grant,
      "parameter_constraints",
      "the call's and the cap's currencies disagree",
    );
  return greatest(stated, moneyAmount(cap, "max_cost_per_invocation"));
}

function argumentAmount(args: unknown, { amount: where }: Operation): Amount | undefined {
  const members = isPlainObject(args) ? args : {};
  const keys = Object.keys(members);
  const { field, currency, currency_field = "currency" } = where || {};
  if (field !== undefined && !keys.includes(field)) unreadable(`${quoteName(field)} is missing`);
  const fields = field && !isUsualField(field) ? [field] : keys.filter(isUsualField);
  const [units, ...others] = fields.map((name) => wholeUnits(members[name], quoteName(name)));
  if (units === undefined) return undefined;
  if (others.some((other) => other !== units)) unreadable(`${fields.join(" and ")} disagree`);

  const currencyKey = keys.find((key) => foldCase(key) === foldCase(currency_field));
  const given = currencyKey === undefined ? undefined : members[currencyKey];
  if (given === undefined && (!where || currency !== undefined)) return { units, currency };
  if (typeof given !== "string" || !/^[a-z]{3}$/i.test(given))
    unreadable(`${quoteName(currency_field)} is not a currency code`);
  return greatest({ units, currency }, { units, currency: given.toUpperCase() });
}

function moneyAmount(money: Money | undefined, name: string): Amount | undefined {
  return money && { units: wholeUnits(money.units, name), currency: money.currency };
}

function wholeUnits(value: unknown, name: string): number {
  return Number.isSafeInteger(value) && (value as number) >= 0
    ? (value as number)
    : unreadable(`${name} is not an integer from 0 to 2^53 - 1`);
}

function greatest(left: Amount | undefined, right: Amount | undefined): Amount | undefined {
  if (left === undefined || right === undefined) return left ?? right;
  const currency = left.currency ?? right.currency;
  if (currency !== (right.currency ?? currency)) unreadable("the currencies disagree");
  return { units: Math.max(left.units, right.units), currency };
}

/** Whether the amount can be compared with a limit. One with no currency is taken in the limit's. */
export function isIn(amount: Amount, { currency }: Money): boolean {
  return (amount.currency ?? currency) === currency;
}
