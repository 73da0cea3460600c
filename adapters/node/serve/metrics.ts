// Prometheus's text, made from the gate's own instruments.

import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { ATTRIBUTE_NAMES, OUTCOME } from "../../../host/gate/telemetry/labels.ts";
import type { Attributes, InstrumentOptions, Meter } from "../../../host/gate/telemetry/options.ts";

/** Gauges with a counter's name. The same figures are there without `_total`. */
const MISNAMED = ["handles", "requests", "resources"].map((kind) => `nodejs_active_${kind}_total`);

export class Metrics implements Meter {
  readonly #registry = new Registry();
  readonly #labels = new WeakMap<Attributes, Attributes>();

  constructor() {
    collectDefaultMetrics({ register: this.#registry });
    for (const name of MISNAMED) this.#registry.removeSingleMetric(name);
  }

  createCounter(name: string, { description }: InstrumentOptions) {
    const counter = new Counter({
      ...this.#described(`${name}.total`, description),
      labelNames: ATTRIBUTE_NAMES.map(underscored),
    });
    return {
      add: (value: number, attributes: Attributes) =>
        counter.inc(this.#labelsOf(attributes), value),
    };
  }

  createHistogram(name: string, { description, advice }: InstrumentOptions) {
    const label = underscored(OUTCOME);
    const histogram = new Histogram({
      ...this.#described(`${name}.seconds`, description),
      labelNames: [label],
      buckets: advice?.explicitBucketBoundaries ?? [],
    });
    return {
      record: (value: number, attributes: Attributes) =>
        histogram.observe({ [label]: attributes[OUTCOME] as string }, value),
    };
  }

  /** `read` is called at each scrape. */
  addGauge(name: string, description: string, read: () => number): void {
    const gauge: Gauge = new Gauge({
      ...this.#described(name, description),
      collect: () => gauge.set(read()),
    });
  }

  async scrape(): Promise<{ readonly type: string; readonly text: string }> {
    return { type: this.#registry.contentType, text: await this.#registry.metrics() };
  }

  #described(name: string, help: string) {
    return { name: underscored(name), help, registers: [this.#registry] };
  }

  #labelsOf(attributes: Attributes): Attributes {
    let labels = this.#labels.get(attributes);
    if (labels === undefined) {
      const pairs = Object.entries(attributes).map(([name, value]) => [underscored(name), value]);
      labels = Object.fromEntries(pairs) as Attributes;
      this.#labels.set(attributes, labels);
    }
    return labels;
  }
}

/** As OpenTelemetry's own exporter to Prometheus spells a name. */
function underscored(name: string): string {
  return name.replaceAll(".", "_");
}
