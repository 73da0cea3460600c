// What shows a tool that a request is the shell's.

import { BoundedMap, CHIO_SCHEMA, signedTokenText, stringifyJson } from "#core";
import { backend } from "#platform";
import { TOKEN_HEADER } from "../../host/gate/http/headers.ts";
import {
  DISPATCH_HEADER,
  DISPATCH_LIFETIME,
  signedDispatchText,
} from "../../host/shell-client/dispatch.ts";
import type { Attempt } from "./actuator.ts";

/** Seconds for which one token serves, so that it is signed once, and a gate's cache knows it. */
const PERIOD = 300;

const gateTokens = new BoundedMap<string, string>(1024);

/**
 * A token for this tool alone, from the shell's own key, for a gate in front of the tool. The
 * agent's token is a credential, and is never passed on.
 */
export function gateHeaders({ deps, call }: Attempt): Record<string, string> {
  const { publicKey, signText } = deps.signer;
  const { server_id, tool_name } = call;
  const start = Math.floor(deps.clock.now() / PERIOD) * PERIOD;
  // The catalog's names have no spaces.
  const name = `${publicKey} ${start} ${server_id} ${tool_name}`;
  let token = gateTokens.get(name);
  if (token === undefined) {
    const body = {
      schema: CHIO_SCHEMA,
      id: `dispatch-${start}`,
      issuer: publicKey,
      subject: publicKey,
      scope: { grants: [{ server_id, tool_name, operations: ["invoke"] as const }] },
      issued_at: start - DISPATCH_LIFETIME,
      expires_at: start + PERIOD + DISPATCH_LIFETIME,
    };
    token = stringifyJson({ ...body, signature: signText(signedTokenText(body)) });
    gateTokens.set(name, token);
  }
  return { [TOKEN_HEADER]: token };
}

export function dispatchHeaders(attempt: Attempt, attemptNumber: number): Record<string, string> {
  const { deps, actionId, call } = attempt;
  const nonce = `${actionId}.${attemptNumber}.${deps.clock.now() + DISPATCH_LIFETIME}`;
  const signature = deps.signer.signText(signedDispatchText(backend, nonce, call));
  return {
    ...gateHeaders(attempt),
    [DISPATCH_HEADER]: `${nonce}.${signature}`,
    "idempotency-key": actionId,
  };
}
