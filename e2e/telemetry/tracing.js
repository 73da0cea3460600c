// What an operator has Node load before `capgate serve`. It exports to a file, and only when flushed.

import { appendFileSync } from "node:fs";
import { trace } from "@opentelemetry/api";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { asData } from "./sdk.js";

const exporter = {
  export(spans, done) {
    for (const span of spans) appendFileSync("spans", `${JSON.stringify(asData(span))}\n`);
    done({ code: 0 });
  },
};
const spanProcessors = [new BatchSpanProcessor(exporter, { scheduledDelayMillis: 600_000 })];
trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors }));
