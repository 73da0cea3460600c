// No file can hold a tracer, so `serve` uses that of an OpenTelemetry SDK which Node loaded first.

import { registry } from "../../../host/gate/telemetry/context.ts";
import type { Tracer } from "../../../host/gate/telemetry/options.ts";

/** What the API puts before the provider that is registered with it. */
interface ProxyProvider {
  getTracer(name: string): Tracer;
  getDelegate(): { forceFlush?(): Promise<void> };
}

const provider = () => registry()?.trace as ProxyProvider | undefined;

export function registeredTracer(): Tracer | undefined {
  return provider()?.getTracer("capgate");
}

/** An SDK exports every few seconds, so an exit would lose the last spans. */
export async function flushSpans(warn: (message: string) => void): Promise<void> {
  try {
    await provider()?.getDelegate().forceFlush?.();
  } catch {
    warn("the last spans could not be exported");
  }
}
