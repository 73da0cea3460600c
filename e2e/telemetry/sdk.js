// OpenTelemetry's real SDK, with exporters that keep everything. It runs in Node and in workerd.

import {
  AggregationTemporality,
  InMemoryMetricExporter,
  MeterProvider,
  PeriodicExportingMetricReader,
} from "@opentelemetry/sdk-metrics";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";

export function startSdk() {
  const spans = new InMemorySpanExporter();
  const tracing = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(spans)] });
  const exporter = new InMemoryMetricExporter(AggregationTemporality.CUMULATIVE);
  const reader = new PeriodicExportingMetricReader({ exporter });
  const metering = new MeterProvider({ readers: [reader] });
  async function metrics() {
    await reader.forceFlush();
    return exporter.getMetrics().at(-1)?.scopeMetrics[0].metrics ?? [];
  }
  return {
    tracing,
    metering,
    options: { tracer: tracing.getTracer("test"), meter: metering.getMeter("test") },
    spans: () => spans.getFinishedSpans().map(asData),
    metrics,
    series: async (name = "capgate.decisions") =>
      (await metrics()).find(({ descriptor }) => descriptor.name === name)?.dataPoints ?? [],
  };
}

/** All of a span that an exporter sends, but for its resource and its scope. */
export function asData(span) {
  const { name, kind, attributes, status, links, events, parentSpanContext: parent } = span;
  const [startMs, durationMs] = [span.startTime, span.duration].map(
    ([s, ns]) => s * 1e3 + ns / 1e6,
  );
  const context = span.spanContext();
  return { name, kind, attributes, status, links, events, parent, startMs, durationMs, ...context };
}
