import { type Answer, answerFor, noTokenVerdict } from "../answers.ts";
import { type Log, logEntry } from "../decision-log.ts";

import { asRequestError, type RequestError } from "../request-error.ts";

export function respond({ status, json, headers }: Answer): Response {
  return Response.json(json, headers ? { status, headers } : { status });
}

export function askForToken(log: Log): Response {
  const verdict = noTokenVerdict();
  log(logEntry("no_token", verdict));
  return respond(answerFor("no_token", verdict));
}

export function loggedRefusal(log: Log, error: unknown): RequestError {
  const refusal = asRequestError(error);
  // The upstream fails only after the decision, which has its line.
  if (![501, 502, 504].includes(refusal.status)) log(logEntry("refused", refusal));
  return refusal;
}
