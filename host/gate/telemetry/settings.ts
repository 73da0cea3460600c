// Checks the options `tracer` and `meter`.

import * as v from "valibot";
import { optional } from "../schema.ts";
import type { Meter, Tracer } from "./options.ts";

function having<T>(method: keyof T, what: string) {
  return optional(v.custom<T>((value) => typeof Object(value)[method] === "function", what));
}

export const TELEMETRY_OPTIONS = {
  tracer: having<Tracer>("startSpan", "what OpenTelemetry's getTracer gives"),
  meter: having<Meter>("createCounter", "what OpenTelemetry's getMeter gives"),
};
