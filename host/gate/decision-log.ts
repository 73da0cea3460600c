// One line for each decision. It has no URL and no message, for either could hold an argument.

import { shorten } from "#core";
import type { Call } from "../kernel/call.ts";
import type { WireVerdict } from "../kernel/wire-verdict.ts";
import type { Outcome } from "./authority.ts";

export interface LogEntry {
  readonly event: "capgate.decision";
  /**
   * Beside an authority's outcomes: `evaluated` on `/v1/evaluate`, `relayed` for an MCP message
   * that executes nothing, `refused` for a request that is no call, and `mediated` for a call
   * that the shell decided, with the action's status as `code`.
   */
  readonly outcome: Outcome | "evaluated" | "relayed" | "refused" | "mediated";
  /** The verdict's code, or the error's. */
  readonly code?: string | undefined;
  readonly server_id?: string | undefined;
  readonly tool_name?: string | undefined;
  readonly request_id?: string | undefined;
  readonly mcp_method?: string | undefined;
  readonly action_id?: string | undefined;
  readonly capability_id?: string | undefined;
  readonly subject_hex?: string | undefined;
}

export type Log = (entry: LogEntry) => void;

export function logEntry(
  outcome: LogEntry["outcome"],
  verdict: Pick<LogEntry, "code"> & Partial<Pick<WireVerdict, "capability_id" | "subject_hex">>,
  about: Partial<Call> & Pick<LogEntry, "mcp_method"> = {},
): LogEntry {
  return {
    event: "capgate.decision",
    outcome,
    code: verdict.code,
    server_id: brief(about.server_id),
    tool_name: brief(about.tool_name),
    request_id: brief(about.request_id),
    mcp_method: brief(about.mcp_method),
    capability_id: brief(verdict.capability_id),
    subject_hex: brief(verdict.subject_hex),
  };
}

/** A client chooses these, so they may be of any type and length. */
export function brief(name: unknown): string | undefined {
  return typeof name === "string" ? shorten(withoutTokens(name), 256) : undefined;
}

/** The length of a signature, which is the shortest word that could give a token away. */
const TOKEN_WORD = 128;

/** A caller may put a token where a name belongs. This cuts its signature, or its base64, short. */
export function withoutTokens(text: string): string {
  if (text.length < TOKEN_WORD) return text;
  // No log keeps more, and megabytes of words would not fit in memory.
  return shorten(text, 65_536).replace(/[\w+/-]+/g, (word) =>
    word.length < TOKEN_WORD ? word : shorten(word, 64),
  );
}
