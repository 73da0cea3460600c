import type { Diagnostic } from "../../kernel/diagnostic.ts";
import { type Answer, jsonAnswer } from "../answers.ts";

/** With it, a client asks for a diagnostic in place of the verdict. */
export const DIAGNOSTIC_HEADER = "x-capgate-diagnostic";

export function asDownload(status: number, diagnostic: Diagnostic): Answer {
  const headers = { "content-disposition": 'attachment; filename="capgate-diagnostic.json"' };
  return jsonAnswer(status, JSON.stringify(diagnostic), headers);
}
