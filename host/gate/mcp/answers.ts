// What the gate itself says in JSON-RPC.

import { stringifyJson } from "#core";
import { type Answer, errorAnswer, jsonAnswer } from "../answers.ts";
import { LimitReached } from "../limit-reached.ts";
import type { RequestError } from "../request-error.ts";

const ERROR_CODES: Readonly<Record<string, number>> = {
  invalid_json: -32700,
  method_not_allowed: -32601,
  invalid_params: -32602,
  header_mismatch: -32020,
  resource_not_found: -32002,
};

/** @param member The response's `result` or its `error`. */
export function rpcAnswer(id: unknown, member: object): Answer {
  return jsonAnswer(200, responseText(id, member));
}

export function rpcErrorAnswer(id: unknown, cause: RequestError): Answer {
  const { status, code, message } = cause;
  const error = {
    code: ERROR_CODES[code] ?? (status < 500 ? -32600 : -32603),
    message,
    data: {
      error: code,
      retry_after: cause instanceof LimitReached ? cause.retryAfter : undefined,
    },
  };
  const body = responseText(id ?? null, { error });
  return status === 405
    ? jsonAnswer(status, body, { allow: "POST, GET, DELETE" })
    : errorAnswer(cause, body);
}

function responseText(id: unknown, member: object): string {
  return stringifyJson({ jsonrpc: "2.0", id, ...member });
}
