import { InputError, stringifyJson } from "#core";
import { retryAfterOf } from "../../host/gate/limit-reached.ts";
import { RequestError } from "../../host/gate/request-error.ts";
import { AlreadyExecuted } from "../action/join.ts";
import { logFailure } from "../log-failure.ts";

export const JSON_HEADERS = {
  "content-type": "application/json",
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
};

export function json(body: unknown, status = 200): Response {
  return new Response(stringifyJson(body), {
    status,
    headers: { ...JSON_HEADERS, ...(status === 401 && { "www-authenticate": "Bearer" }) },
  });
}

export function errorResponse(error: unknown): Response {
  const refusal = requestErrorFor(error);
  const { status, code, message } = refusal;
  const earlier = error instanceof AlreadyExecuted ? error.earlier : undefined;
  const response = json({ error: { code, message: message.toWellFormed(), ...earlier } }, status);
  const seconds = retryAfterOf(refusal);
  if (seconds !== undefined) response.headers.set("retry-after", `${seconds}`);
  return response;
}

function requestErrorFor(error: unknown): RequestError {
  if (error instanceof RequestError) return error;
  if (error instanceof InputError) return new RequestError(400, "invalid_request", error.message);
  logFailure(error);
  const message =
    "the shell could not finish the request; repeating it with its request_id is safe";
  return new RequestError(503, "store_unavailable", message);
}
