// A span and a count for each decision. Every decision ends in one line of the log, so this wraps
// `log`, and the pipeline knows nothing of it.

import type { Caller, Claims } from "../caller.ts";
import type { Log, LogEntry } from "../decision-log.ts";
import type { Message } from "../mcp/message.ts";
import type { McpServer } from "../mcp/server.ts";
import type { Pipeline } from "../pipeline-input.ts";
import { activeContext, traceIdIn, withParent, writeTraceparent } from "./context.ts";
import { ERROR, Labels, type NamedTool, OUTCOME, spanName } from "./labels.ts";
import { Observation } from "./observation.ts";
import type { Attributes, Counter, Histogram, Meter, TelemetryOptions, Tracer } from "./options.ts";

const STATUS_ERROR = 2;

/** From a token that has been seen, through a store, to a person's approval. */
const SECONDS = [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10, 60];

type Given = TelemetryOptions & { readonly log: Log };

/** What a gate's settings gain from a tracer or a meter. With neither, it is nothing. */
export function telemetryFor(
  given: Given,
  tools: readonly NamedTool[],
  mcp: readonly McpServer[] = [],
):
  | { readonly telemetry: Telemetry; readonly log: Log; readonly noteMessage: undefined }
  | undefined {
  if (!given.tracer && !given.meter) return undefined;
  const telemetry = new Telemetry(given, new Labels(tools, mcp));
  // In Node 20, a copy that gains a member slows all who read it.
  return { telemetry, log: telemetry.log, noteMessage: undefined };
}

export class Telemetry {
  readonly #given: Given;
  readonly #labels: Labels;
  #decisions: Counter | undefined;
  #duration: Histogram | undefined;
  /** That of the request whose line is being logged. A line about a reply has none. */
  #observation: Observation | undefined;

  constructor(given: Given, labels: Labels) {
    this.#given = given;
    this.#labels = labels;
  }

  /** The gate's log. */
  readonly log: Log = (entry) => {
    const observation = this.#observation;
    this.#observation = undefined;
    // First, because if it throws the call does not run, and must not count as one that did.
    this.#given.log(entry);
    this.#record(entry, observation);
  };

  /** The gate for one request. */
  observing<Gate extends Pick<Pipeline<unknown>, "log" | "identify">>(
    gate: Gate,
    observation: Observation,
  ): Gate {
    const noteCaller = (caller: Caller): Caller => {
      observation.caller = caller;
      return caller;
    };
    return {
      ...gate,
      log: (entry: LogEntry) => {
        this.#observation = observation;
        gate.log(entry);
        this.#observation = undefined;
      },
      identify(token: string, claims: Claims) {
        const caller = gate.identify(token, claims);
        return caller instanceof Promise ? caller.then(noteCaller) : noteCaller(caller);
      },
      noteMessage: (message: Message) => observation.noteMessage(message),
    };
  }

  #record(entry: LogEntry, observation: Observation | undefined): void {
    const { tracer, meter } = this.#given;
    const elapsedMs = observation?.elapsedMs;
    const attributes = this.#labels.of(entry, observation?.caller, observation?.method);
    // Neither may change a decision, or silence the other.
    try {
      if (meter) this.#count(meter, attributes, elapsedMs);
    } catch {}
    try {
      if (tracer) trace(tracer, attributes, observation ?? new Observation(), elapsedMs);
    } catch {}
  }

  #count(meter: Meter, attributes: Attributes, elapsedMs: number | undefined): void {
    this.#decisions ??= meter.createCounter("capgate.decisions", {
      description: "The gate's decisions.",
      unit: "{decision}",
    });
    this.#decisions.add(1, attributes);
    if (elapsedMs === undefined) return;
    this.#duration ??= meter.createHistogram("capgate.decision.duration", {
      description: "The time from a request's arrival to its decision.",
      unit: "s",
      advice: { explicitBucketBoundaries: SECONDS },
    });
    this.#duration.record(elapsedMs / 1000, { [OUTCOME]: attributes[OUTCOME] as string });
  }
}

/** The span is made when it is over, since only then are its name and its parent known. */
function trace(tracer: Tracer, attributes: Attributes, observation: Observation, elapsedMs = 0) {
  const { startTime, remote } = observation;
  const active = activeContext();
  const activeTrace = traceIdIn(active);
  const isElsewhere = activeTrace && remote && remote.traceId !== activeTrace;
  const span = tracer.startSpan(
    spanName(attributes),
    // A copy, since a tracer may add to what it is given.
    { startTime, attributes: { ...attributes }, links: isElsewhere ? [{ context: remote }] : [] },
    remote && !activeTrace ? withParent(active, remote) : active,
  );
  if (attributes[ERROR]) span.setStatus({ code: STATUS_ERROR });
  span.end(startTime + elapsedMs);
  observation.traceparent = writeTraceparent(span.spanContext());
}
