import { type Answer, answerFor, noTokenVerdict } from "../common/http/answers.ts";
import { type Log, logEntry } from "../common/http/decision-log.ts";
import type { HeaderReader } from "../common/http/headers.ts";
import { asRefusal, type Refusal } from "../common/http/refusal.ts";

export function headersOf({ headers }: Request): HeaderReader {
  return (name) => headers.get(name);
}

export function respond({ status, json, headers }: Answer): Response {
  return new Response(JSON.stringify(json), {
    status,
    headers: { "content-type": "application/json", ...headers },
  });
}

export function askForToken(log: Log): Response {
  const verdict = noTokenVerdict();
  log(logEntry("no_token", verdict));
  return respond(answerFor("no_token", verdict));
}

export function loggedRefusal(log: Log, error: unknown): Refusal {
  const refusal = asRefusal(error);
  // The upstream fails only after the decision, which has its line.
  if (refusal.status <= 500) log(logEntry("refused", refusal));
  return refusal;
}
