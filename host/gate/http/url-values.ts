// A URL has only text, and rules convert nothing, so `id: 5` alone would deny `/notes/5`.

import {
  type ArgumentRule,
  CAPGATE_SCHEMA,
  canonicalize,
  type ExaminedToken,
  isPlainObject,
  type Keywords,
  type ToolGrant,
} from "#core";
import type { Call } from "../../kernel/call.ts";
import type { Caller } from "../caller.ts";
import type { Pairs } from "./query.ts";

/** No exponent: a holder could list `9e-7` to get it past a parent's `max`, and `parseInt` reads 9. */
const MAY_BE_NO_TEXT = /^(-?\d[\d.]*?|true|false)$/;

/**
 * The call as the token's rules are to read it. Where a rule lists a number or a boolean for an
 * argument, and the URL has exactly the text that JSON writes for it, the argument is that value.
 */
export function withListedValues(call: Call, inUrl: Pairs, caller: Caller): Call {
  const args = call.arguments as Readonly<Record<string, unknown>>;
  const texts = new Map(
    inUrl.filter(([name, text]) => MAY_BE_NO_TEXT.test(text) && args[name] === text),
  );
  const token = texts.size > 0 ? caller.examine() : undefined;
  if (token?.token.schema !== CAPGATE_SCHEMA) return call;
  const grants = token.lineage.flatMap((each) => grantsOn(each, call));
  // Chio's constraints read only strings, and a holder could hide one from its parent's.
  if (grants.some(({ constraints }) => constraints)) return call;
  const listed = grants
    .flatMap((grant) => Object.entries(grant.arguments ?? {}))
    .filter(([name]) => texts.has(name))
    .flatMap(([name, rule]) => valuesIn(rule).map((value) => [name, value] as const))
    .filter(([name, value]) => canonicalize(value) === texts.get(name));
  if (listed.length === 0) return call;
  return { ...call, arguments: { ...args, ...Object.fromEntries(listed) } };
}

function grantsOn({ token, matcher }: ExaminedToken, { server_id, tool_name }: Call): ToolGrant[] {
  return matcher.applying(server_id, tool_name).flatMap((at) => token.scope.grants?.[at] ?? []);
}

function valuesIn(rule: ArgumentRule): unknown[] {
  if (!isPlainObject(rule)) return [rule].flat();
  const { is = [], any_of = [] }: Keywords = rule;
  return [is, ...any_of.map(valuesIn)].flat();
}
