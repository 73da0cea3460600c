// What the HTTP and MCP actuators have in common.

import { type Json, parseJson, stringifyJson, type ToolCall, utf8Length } from "#core";
import type { Clock } from "../clock.ts";
import type { Timeout } from "../concurrency/timeout.ts";
import type { Actuator } from "../config/catalog.ts";
import { NESTING, RESULT_BYTES } from "../limits.ts";
import type { Cost } from "../store/ledger.ts";
import type { SyncSigner } from "../store/signer.ts";
import type { Connections } from "./connections.ts";

export interface ActuatorDeps {
  readonly connections: Connections;
  readonly signer: SyncSigner;
  readonly clock: Clock;
}

export interface Attempt {
  readonly deps: ActuatorDeps;
  readonly actionId: string;
  readonly call: ToolCall;
  readonly actuator: Actuator;
  /** Of the call itself. What prepares for it has a timeout of its own. */
  readonly timeout: Timeout;
  /** Called as the call itself leaves. It records the attempt and gives its number, or throws. */
  begin(): number;
}

/** A throw in place of this means that nobody knows whether the tool ran. */
export interface Reply {
  readonly result?: Json | undefined;
  /** Why there is no result, though the tool answered. */
  readonly omitted?: string | undefined;
  readonly cost?: Cost | undefined;
  readonly error?: string | undefined;
  /** Whether the error may pass, so that an idempotent actuator is worth asking again. */
  readonly isTransient?: boolean;
  /** Set for an error that leaves open whether the tool ran. */
  readonly isInconclusive?: boolean;
}

export const TOO_LARGE = `the answer is larger than ${RESULT_BYTES} bytes`;

/** The tool is busy, or Cloudflare could not connect to it: refused, no route, TLS twice, no name. */
const NOT_TAKEN = [429, 503, 521, 523, 525, 526, 530];

/** A proxy's word that it had no answer. Cloudflare has the 520s for that. */
function isUnanswered(status: number): boolean {
  return status === 502 || status === 504 || (status >= 520 && status <= 529);
}

export function statusFailure({ ok, status }: Response): Reply {
  if (ok) return {};
  const error = `HTTP ${status}`;
  if (NOT_TAKEN.includes(status)) return { error, isTransient: true };
  return isUnanswered(status) ? { error, isTransient: true, isInconclusive: true } : { error };
}

/** Such as `1200 USD`, in minor units. */
export function readCost(reported: unknown): Cost | undefined {
  const [, units, currency] = /^(\d{1,15}) ([A-Z]{3})$/.exec(String(reported)) ?? [];
  return currency === undefined ? undefined : { units: Number(units), currency };
}

/** JSON if the text is JSON, and otherwise the text. */
export function readAnswer(text: string): Json {
  // The tool has run, so half an emoji or a repeated key must not lose its answer.
  const mended = (): string =>
    JSON.stringify(JSON.parse(text), (_, value) =>
      typeof value === "string" ? value.toWellFormed() : value,
    );
  for (const reading of [() => text, mended]) {
    try {
      return parseJson(reading(), { nesting: NESTING });
    } catch {
      // Not JSON in this reading.
    }
  }
  return text === "" ? null : text;
}

export function resultIfItFits(result: Json): Reply {
  return utf8Length(stringifyJson(result)) > RESULT_BYTES ? { omitted: TOO_LARGE } : { result };
}

/** Passes on the body's text as it arrives, until `take` has had enough. `false` if it is too large. */
export async function readText(
  response: Response,
  take: (text: string) => unknown,
  mostBytes = RESULT_BYTES,
): Promise<boolean> {
  const reader = response.body?.getReader();
  const decoder = new TextDecoder();
  let bytes = 0;
  while (reader) {
    const { done, value } = await reader.read();
    bytes += value?.length ?? 0;
    if (bytes > mostBytes) break;
    if ((await take(decoder.decode(value, { stream: !done }))) === true || done) break;
  }
  reader?.cancel().catch(() => undefined);
  return bytes <= mostBytes;
}

/** For an answer of which only the status matters. */
export async function isAccepted(response: Response): Promise<boolean> {
  await response.body?.cancel();
  return response.ok;
}
