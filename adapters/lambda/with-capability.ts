import type { Writable } from "node:stream";
import type { Question } from "../../host/authority/contract.ts";
import { type Answer, errorAnswer, loggedError } from "../../host/gate/answers.ts";
import { decideHttpCall } from "../../host/gate/http/decide.ts";
import type { Authorized } from "../../host/gate/outcome.ts";
import { breakWhenWithdrawn, Recheck, rechecks } from "../../host/gate/recheck.ts";
import { Observation } from "../../host/gate/telemetry/observation.ts";
import { readingOptions } from "../../host/kernel/options.ts";
import { rewriteEvent } from "./checked-event.ts";
import { decideDirectEvent } from "./direct-event.ts";
import { type HttpResult, isHttpEvent, requestOf, resultFor, summaryOf } from "./http-event.ts";
import type { CapabilityOptions } from "./options.ts";
import {
  isResponseStream,
  type ResponseStream,
  sendResult,
  withMarksOf,
} from "./response-stream.ts";
import { readWrapperSettings, type WrapperSettings } from "./settings.ts";

/**
 * A direct invocation that did not run. It is thrown, because Step Functions, queues and other
 * callers take any returned value for success.
 */
export class CapabilityError extends Error {
  override name = "CapabilityError";
  /** What the gate would have answered. */
  readonly status: number;
  readonly body: Readonly<Record<string, unknown>>;

  constructor({ status, body }: Answer) {
    super(body);
    this.status = status;
    this.body = JSON.parse(body);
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
      const decided = await decide(settings, event, context);
      if (decided.mayRun) {
        const { call, verdict, event: checkedEvent } = decided;
        const checked = Object.assign(context ?? {}, { capgate: { call, verdict } });
        if (stream && rechecks(settings))
          breakWhenWithdrawn(stream as Writable, new Recheck(settings, verdict));
        return await (stream ? run(checkedEvent, stream, checked) : run(checkedEvent, checked));
      }
      if (!isHttpEvent(event)) throw new CapabilityError(decided);
      const result = resultFor(event, decided);
      return stream ? sendResult(stream, result) : result;
    },
  );
}

/** The answer, or what the handler gets in place of the event that came. */
async function decide(
  settings: WrapperSettings,
  event: unknown,
  context: unknown,
): Promise<Answer | (Authorized & { readonly event: unknown })> {
  const { telemetry } = settings;
  const observation = telemetry && new Observation();
  const gate = observation ? telemetry.observing(settings, observation) : settings;
  try {
    if (isHttpEvent(event)) {
      const request = requestOf(event, { event, context, request: summaryOf(event) });
      observation?.noteHeaders(request.header);
      const decided = await decideHttpCall(gate, request);
      if (!decided.mayRun) return decided;
      const sent = observation?.carriedIn(decided) ?? decided;
      return Object.assign(decided, { event: rewriteEvent(event, sent) });
    }
    const decided = await decideDirectEvent(gate, { event, context, request: summaryOf({}) });
    return decided.mayRun ? Object.assign(decided, { event: { ...decided.call } }) : decided;
  } catch (error) {
    return errorAnswer(loggedError(gate.log, error));
  }
}
