// The parts of OpenTelemetry's API that a gate uses. They are written out, so that a project needs
// none of its packages.

export type Attributes = Readonly<Record<string, string>>;

export interface SpanContext {
  readonly traceId: string;
  readonly spanId: string;
  readonly traceFlags: number;
  readonly isRemote?: boolean;
}

export interface Span {
  spanContext(): SpanContext;
  setStatus(status: { code: number }): unknown;
  end(time: number): void;
}

export interface Tracer {
  startSpan(name: string, options: object, context: unknown): Span;
}

export interface InstrumentOptions {
  readonly description: string;
  readonly unit: string;
  readonly advice?: { readonly explicitBucketBoundaries: number[] };
}

export interface Counter {
  add(value: number, attributes: Attributes): void;
}

export interface Histogram {
  record(value: number, attributes: Attributes): void;
}

export interface Meter {
  createCounter(name: string, options: InstrumentOptions): Counter;
  createHistogram(name: string, options: InstrumentOptions): Histogram;
}

export interface TelemetryOptions {
  /** From OpenTelemetry's `trace.getTracer`. It gets a span for each decision. */
  readonly tracer?: Tracer | undefined;
  /** From OpenTelemetry's `metrics.getMeter`. It counts and times the decisions. */
  readonly meter?: Meter | undefined;
}
