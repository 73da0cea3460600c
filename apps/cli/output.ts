import { once } from "node:events";
import { stringifyJson } from "#core";
import { type Diagnostic, describeTime, visible } from "../../host/kernel/index.ts";

export { describeTime, visible };

export function table(rows: readonly (readonly [string, string])[]): string {
  const width = rows.reduce((widest, [left]) => Math.max(widest, visible(left).length), 0);
  return rows
    .map(([left, right]) => `  ${visible(left).padEnd(width)}  ${visible(right)}`.trimEnd())
    .join("\n");
}

/** Waits for a slow reader, so that long output does not gather in memory. */
export async function printInTurn(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, "drain");
}

export function printError(message: string): void {
  console.error(`capgate: ${visible(message)}`);
}

/** One line. JSON reads the escapes that `visible` writes as the characters that they stand for. */
export function jsonLine(value: unknown): string {
  return visible(stringifyJson(value));
}

export function describeDiagnostic({
  verdict,
  checks,
  grants,
  token,
  now,
  hint,
}: Diagnostic): string {
  const headline =
    verdict.verdict === "deny"
      ? `deny (${verdict.code}): ${visible(verdict.reason)}`
      : `pending_approval: grant ${verdict.matched_grant_index} covers the call. That is not an authorization.`;

  const rows = checks.flatMap(({ step, status }): [string, string][] => {
    const row: [string, string] = [
      step,
      step === "guards" && status === "passed"
        ? "passed (none run here)"
        : status.replace("_", " "),
    ];
    if (step !== "scope") return [row];
    return [
      row,
      ...grants.map(
        ({
          index,
          server_id,
          tool_name,
          status: outcome,
          constraint,
          detail,
          read,
        }): [string, string] => {
          const rule = constraint
            ? `${constraint.type} ${JSON.stringify(constraint.value) ?? ""}: `
            : "";
          const finding = detail
            ? `${rule}${detail}${read === undefined ? "" : ` (${JSON.stringify(read)})`}`
            : outcome.replace("_", " ");
          return ["", `grant ${index}, ${server_id}/${tool_name}: ${finding}`];
        },
      ),
    ];
  });
  const notes: [string, string][] = [];
  if (token && now !== null && (verdict.code === "expired" || verdict.code === "not_yet_valid")) {
    notes.push(
      ["valid", `${describeTime(token.issued_at)} to ${describeTime(token.expires_at)}`],
      ["now", describeTime(now)],
    );
  }
  notes.push(hint === null ? ["unenforced", verdict.unenforced.join(", ")] : ["hint", hint]);
  return `${headline}\n\n${table([...rows, ["", ""], ...notes])}`;
}
