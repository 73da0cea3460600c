// Anyone with an agent key can have a call denied, with no token at all, so little is kept of one.

import { hashJson, shorten, stringifyJson, utf8Length } from "#core";
import { backend } from "#platform";
import type { Truncated } from "../../host/shell-client/action.ts";
import type { RecordedCall } from "./call.ts";
import type { Ending } from "./close-unrun.ts";

/** Of the parameters and the claims together. */
const KEPT_BYTES = 16_384;

/** Once they are over that. With the longest `actor`, these come to less. */
const MOST_BYTES = { parameters: 10_240, governed_intent: 2048, gate: 2048 };

/** Of the parameters' JSON. In a string, each takes up to three bytes. */
const OPENING_CHARACTERS = 3072;

/** Of a reason or an id. */
const TEXT_CHARACTERS = 1024;

/** It takes a call that has been redacted: a secret that was cut in two would not be found. */
export function truncateCall(call: RecordedCall): RecordedCall {
  const { arguments: parameters, governed_intent, gate, actor } = call;
  const members = { parameters, governed_intent, gate };
  if (bytesOf([parameters, governed_intent ?? 0, gate ?? 0, actor ?? 0]) <= KEPT_BYTES) return call;

  const truncated: { -readonly [Name in keyof Truncated]: Truncated[Name] } = {};
  for (const name of ["parameters", "governed_intent", "gate"] as const) {
    const bytes = bytesOf(members[name] ?? null);
    if (bytes > MOST_BYTES[name])
      truncated[name] = { bytes, sha256: hashJson(backend, members[name]) };
  }
  return {
    ...call,
    ...(truncated.parameters && {
      arguments: shorten(stringifyJson(parameters), OPENING_CHARACTERS),
    }),
    ...(truncated.governed_intent && { governed_intent: undefined }),
    ...(truncated.gate && { gate: undefined }),
    truncated,
  };
}

/** A reason may quote the call at any length. */
export function truncateEnding({ changes, outcome }: Ending): Ending {
  return {
    changes: {
      checks: changes.checks.map((each) => ({ ...each, detail: each.detail && clip(each.detail) })),
      evidence: changes.evidence.map((each) =>
        each.details ? { ...each, details: clip(each.details) } : each,
      ),
      blocking_reasons: changes.blocking_reasons.map((reason) => clip(reason)),
    },
    outcome: {
      ...outcome,
      decision: { ...outcome.decision, reason: clip(outcome.decision.reason) },
    },
  };
}

export function clip(text: string): string {
  return shorten(text, TEXT_CHARACTERS);
}

function bytesOf(value: unknown): number {
  return utf8Length(stringifyJson(value));
}
