// Where a span belongs: W3C's `traceparent`, and OpenTelemetry's active context.

import { detached } from "#core";
import type { SpanContext } from "./options.ts";

export interface TraceContext {
  getValue(key: symbol): unknown;
  setValue(key: symbol, value: unknown): TraceContext;
  deleteValue(key: symbol): TraceContext;
}

/** What an SDK has registered. */
interface Registry {
  readonly context?: { active(): TraceContext };
  readonly trace?: unknown;
}

// By these two keys all copies of OpenTelemetry's API, of any version 1.x, work together.
const REGISTRY = Symbol.for("opentelemetry.js.api.1");
const SPAN = Symbol.for("OpenTelemetry Context Key SPAN");

export function registry(): Registry | undefined {
  return (globalThis as { [REGISTRY]?: Registry })[REGISTRY];
}

export function activeContext(): TraceContext {
  return registry()?.context?.active() ?? contextOf({});
}

function contextOf(values: Readonly<Record<symbol, unknown>>): TraceContext {
  const setValue = (key: symbol, value?: unknown) => contextOf({ ...values, [key]: value });
  return { getValue: (key) => values[key], setValue, deleteValue: setValue };
}

/** That of the context's span, if it is a real one. */
export function traceIdIn(context: TraceContext): string | undefined {
  const span = context.getValue(SPAN) as { spanContext(): SpanContext } | undefined;
  return span && readTraceparent(writeTraceparent(span.spanContext()))?.traceId;
}

export function withParent(context: TraceContext, parent: SpanContext): TraceContext {
  return context.setValue(SPAN, { spanContext: () => parent, isRecording: () => false });
}

/** No id is all zeros, no version is `ff`, and only a later version than `00` may have more. */
const TRACEPARENT =
  /^(?!ff|00.{54})[\da-f]{2}-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}(-|$)/s;

export function readTraceparent(given: unknown): SpanContext | undefined {
  if (typeof given !== "string" || !TRACEPARENT.test(given)) return undefined;
  // A span may wait seconds for its export, and must not keep the body that this was cut from.
  const text = detached(given.slice(0, 55));
  return {
    traceId: text.slice(3, 35),
    spanId: text.slice(36, 52),
    traceFlags: Number.parseInt(text.slice(53), 16),
    isRemote: true,
  };
}

/** `undefined` for the zeros of a tracer that does nothing. */
export function writeTraceparent({ traceId, spanId, traceFlags }: SpanContext): string | undefined {
  // Two flags are defined: that the trace is sampled, and that its id is random.
  const text = `00-${traceId}-${spanId}-0${traceFlags & 3}`;
  return TRACEPARENT.test(text) ? text : undefined;
}
