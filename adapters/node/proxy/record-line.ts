import { stringifyJson } from "#core";
import type { Call } from "../../../host/kernel/call.ts";
import { visible } from "../../../host/kernel/display-text.ts";

/** A call as `capgate learn` and `capgate test --calls` read it. */
export function recordLine(call: Call, expect: "ask" | "deny" | undefined): string {
  return visible(stringifyJson({ ...call, expect }));
}
