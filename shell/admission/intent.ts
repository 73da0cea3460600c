import {
  anyJson,
  hashJson,
  Money,
  optional,
  record,
  type ToolCall,
  type ToolGrant,
  type TypeOf,
  text,
} from "#core";
import { backend } from "#platform";
import type { Intent } from "../../host/shell-client/action.ts";
import type { Amount } from "./amount.ts";
import { CheckFailed, cannotEnforce, GOVERNED, GrantFailed } from "./checks.ts";

const UNENFORCEABLE = {
  metered_billing: optional(anyJson),
  runtime_attestation: optional(anyJson),
  call_chain: optional(anyJson),
  autonomy: optional(anyJson),
  body: optional(anyJson),
};

export const GovernedIntent = record({
  id: text,
  server_id: text,
  tool_name: text,
  purpose: text,
  max_amount: optional(Money),
  commerce: optional(record({ seller: text, shared_payment_token_id: text })),
  context: optional(anyJson),
  ...UNENFORCEABLE,
});
export type GovernedIntent = TypeOf<typeof GovernedIntent>;

export function checkIntent(intent: Intent, call: ToolCall): void {
  const unenforceable = Object.keys(UNENFORCEABLE).find((name) => name in intent);
  if (unenforceable !== undefined) throw cannotEnforce(unenforceable);
  const fail = (detail: string) => new CheckFailed("governed_intent", GOVERNED + detail);
  if (intent.server_id !== call.server_id || intent.tool_name !== call.tool_name)
    throw fail("the intent's target is not the call's");
  if (intent.commerce && !intent.max_amount) throw fail("an intent with commerce needs max_amount");
}

export function checkIntentCovers({ max_amount: most }: Intent, grant: ToolGrant): void {
  const cap = grant.max_cost_per_invocation;
  if (!most || !cap || (most.currency === cap.currency && most.units >= cap.units)) return;
  const detail = "the intent's max_amount does not cover the grant's max_cost_per_invocation";
  throw new GrantFailed("governed_intent", GOVERNED + detail);
}

/** For a call that needs approval and came without one: an approval is bound to an intent. */
export function builtIntent(requestId: string, call: ToolCall, amount: Amount | undefined): Intent {
  return {
    id: requestId,
    server_id: call.server_id,
    tool_name: call.tool_name,
    purpose: `call ${call.tool_name} on ${call.server_id}`,
    max_amount: amount?.currency ? { units: amount.units, currency: amount.currency } : undefined,
    context: { arguments_hash: hashJson(backend, call.arguments) },
  };
}
