// What telemetry learns of one request beside its line in the log, and what it sends upstream.

import { detached } from "#core";
import type { Caller } from "../caller.ts";
import { brief } from "../decision-log.ts";
import type { HeaderReader } from "../http/headers.ts";
import type { Outgoing } from "../http/outgoing.ts";
import type { Message } from "../mcp/message.ts";
import { TRACEPARENT } from "../mcp/meta-keys.ts";
import { readTraceparent } from "./context.ts";
import type { SpanContext } from "./options.ts";
import { withMember } from "./with-member.ts";

/** It may last as long as the reply, so it keeps no part of the body. */
export class Observation {
  readonly startTime = Date.now();
  readonly #start = performance.now();
  caller: Caller | undefined;
  /** Set for an MCP request or notification. */
  method: string | undefined;
  /** The client's span. */
  remote: SpanContext | undefined;
  /** Names our span, once there is one. */
  traceparent: string | undefined;

  get elapsedMs(): number {
    return performance.now() - this.#start;
  }

  noteHeaders(header: HeaderReader): void {
    this.remote = readTraceparent(header(TRACEPARENT));
  }

  noteMessage({ method, meta }: Message): void {
    this.method = method && detached(`${brief(method)}`);
    // One HTTP request is not one operation of the client's, so the message knows better.
    this.remote = readTraceparent(meta[TRACEPARENT]) ?? this.remote;
  }

  /** The same, with our span as the parent of the upstream's. */
  carriedIn<Sent extends Pick<Outgoing, "content" | "headers">>(outgoing: Sent): Sent {
    const { traceparent } = this;
    if (traceparent === undefined) return outgoing;
    let { content } = outgoing;
    if (content && this.method !== undefined) {
      const body = withMember(`${content.body}`, ["params", "_meta", TRACEPARENT], traceparent);
      content = { type: content.type, body };
    }
    return { ...outgoing, content, headers: { ...outgoing.headers, traceparent } };
  }
}
