// `POST /v1/evaluate`, which gives a verdict, asks no authority and runs nothing.

import type { Kernel } from "../../kernel/kernel.ts";
import { type Answer, jsonAnswer } from "../answers.ts";
import { type Log, logEntry } from "../decision-log.ts";
import { asDownload, DIAGNOSTIC_HEADER } from "./diagnostic.ts";
import { parseEnvelope, readEnvelope } from "./envelope.ts";
import type { HttpRequest } from "./request.ts";

/** @throws {RequestError} */
export async function answerEvaluate(
  { kernel, log }: { readonly kernel: Kernel; readonly log: Log },
  request: HttpRequest<unknown>,
): Promise<Answer> {
  const { header } = request;
  const { limits } = kernel;
  // The token may be in the body, so nothing is known of the sender.
  const envelope = await request.readBody(limits.argumentBytes, undefined, (bytes, memory) =>
    parseEnvelope(bytes, limits, memory),
  );
  const { token, call } = readEnvelope(envelope, header);
  const diagnostic = header(DIAGNOSTIC_HEADER) ? await kernel.explain(token, call) : undefined;
  const verdict = diagnostic?.verdict ?? (await kernel.check(token, call));
  log(logEntry("evaluated", verdict, call));
  return diagnostic ? asDownload(200, diagnostic) : jsonAnswer(200, JSON.stringify(verdict));
}
