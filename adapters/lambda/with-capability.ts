import { type Answer, answerFor, errorAnswer, noTokenVerdict } from "../../host/gate/answers.ts";
import { consult, type Question, withPlainNumbers } from "../../host/gate/authority.ts";
import { logEntry } from "../../host/gate/decision-log.ts";
import { opaqueNames, refuseDuplicateNames } from "../../host/gate/duplicate-names.ts";
import { asRequestError } from "../../host/gate/request-error.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import type { PendingVerdict } from "../../host/kernel/wire-verdict.ts";
import { type HttpResult, isHttpEvent, requestOf, resultFor } from "./http-event.ts";
import { type CapabilityOptions, readWrapperSettings, type WrapperSettings } from "./options.ts";
import { readDirectEvent, readHttpEvent } from "./read-event.ts";
import {
  isResponseStream,
  type ResponseStream,
  sendResult,
  withMarksOf,
} from "./response-stream.ts";

/**
 * A direct invocation that did not run. It is thrown, because Step Functions, queues and other
 * callers take any returned value for success.
 */
export class CapabilityError extends Error {
  override name = "CapabilityError";
  /** What the gate would have answered. */
  readonly status: number;
  readonly body: Readonly<Record<string, unknown>>;

  constructor({ status, json }: Answer) {
    const text = JSON.stringify(json);
    super(text);
    this.status = status;
    this.body = JSON.parse(text);
  }
}

/**
 * Wraps a handler so that it runs only for a call that a token covers and `authorize` approves.
 * The handler finds that call and its verdict in `context.capgate`.
 *
 * @throws {TypeError} on a bad option.
 */
export function withCapability<Event, Result, Context extends object = object>(
  options: CapabilityOptions<Event, Context>,
  handler: (event: Event, context: Context & { readonly capgate: Question }) => Result,
): (event: Event, context: Context) => Promise<Awaited<Result> | HttpResult>;
/** For a handler that streams its response. A refusal is written to the stream. */
export function withCapability<
  Event,
  Stream extends ResponseStream,
  Context extends object = object,
>(
  options: CapabilityOptions<Event, Context>,
  handler: (
    event: Event,
    stream: Stream,
    context: Context & { readonly capgate: Question },
  ) => unknown,
): (event: Event, stream: Stream, context: Context) => Promise<void>;
export function withCapability(options: unknown, handler: (...parameters: never[]) => unknown) {
  const settings = readingOptions("withCapability", () => readWrapperSettings(options));
  if (typeof handler !== "function") throw new TypeError("withCapability: expected a handler");
  const run = handler as (...parameters: unknown[]) => unknown;

  // Not three named parameters: the Node 24 runtime takes those for a callback, and refuses to start.
  return withMarksOf(
    handler,
    async function checkedHandler(event: unknown, ...rest: unknown[]): Promise<unknown> {
      const stream = isResponseStream(rest[0]) ? rest[0] : undefined;
      const context = rest[stream ? 1 : 0];
      const decision = await decide(settings, event, context).catch((error: unknown) => {
        const refusal = asRequestError(error);
        settings.log(logEntry("refused", refusal));
        return errorAnswer(refusal);
      });
      if ("capgate" in decision) {
        const checked = Object.assign(context ?? {}, { capgate: decision.capgate });
        return await (stream ? run(decision.event, stream, checked) : run(decision.event, checked));
      }
      if (!isHttpEvent(event)) throw new CapabilityError(decision);
      const result = resultFor(event, decision);
      return stream ? sendResult(stream, result) : result;
    },
  );
}

async function decide(
  settings: WrapperSettings,
  event: unknown,
  context: unknown,
): Promise<Answer | { event: unknown; capgate: Question }> {
  const isHttp = isHttpEvent(event);
  const presented = isHttp ? readHttpEvent(settings, event) : readDirectEvent(settings, event);
  if (presented === undefined) {
    const verdict = noTokenVerdict(isHttp ? undefined : "the event's capability");
    settings.log(logEntry("no_token", verdict));
    return answerFor("no_token", verdict);
  }
  const { parent: _parent, root: _root, ...call } = presented.call;
  const verdict = await settings.checker.check(presented.token, presented.call);
  const isCovered = verdict.verdict === "pending_approval";
  // Only now is a direct invocation known to be within the limits, and so safe to walk.
  if (isCovered && !isHttp)
    refuseDuplicateNames(call.arguments, opaqueNames(settings.opaqueArguments, call));
  const checked = isCovered ? { ...call, arguments: withPlainNumbers(call.arguments) } : call;
  // A copy, so that `authorize` cannot change what the handler gets.
  const question = isCovered ? structuredClone(checked) : call;
  const request = requestOf(isHttp ? event : {});
  const outcome = await consult(settings, question, verdict, { event, context, request });
  settings.log(logEntry(outcome, verdict, call));
  if (outcome !== "authorized") return answerFor(outcome, verdict);
  return {
    event: presented.eventFor(verdict),
    capgate: { call: checked, verdict: verdict as PendingVerdict },
  };
}
