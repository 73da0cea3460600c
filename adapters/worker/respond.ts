import { type Answer, answerFor, noTokenVerdict } from "../common/http/answers.ts";
import { type Log, logEntry } from "../common/http/decision-log.ts";
import type { HeaderReader } from "../common/http/headers.ts";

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
