import { once } from "node:events";
import { type GrantFinding, stringifyJson } from "#core";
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

export function describeDiagnostic(diagnostic: Diagnostic): string {
  const { verdict, checks, grants, token, now, hint } = diagnostic;
  const rows = checks.flatMap(({ step, status }): [string, string][] => {
    const row: [string, string] = [
      step,
      step === "guards" && status === "passed"
        ? "passed (none run here)"
        : status.replace("_", " "),
    ];
    if (step !== "scope") return [row];
    return [row, ...grants.map((each): [string, string] => ["", describeFinding(each)])];
  });
  const notes: [string, string][] = [];
  if (token && now !== null && (verdict.code === "expired" || verdict.code === "not_yet_valid")) {
    notes.push(
      ["valid", `${describeTime(token.issued_at)} to ${describeTime(token.expires_at)}`],
      ["now", describeTime(now)],
    );
  }
  notes.push(hint === null ? ["unenforced", verdict.unenforced.join(", ")] : ["hint", hint]);
  return `${headlineOf(diagnostic)}\n\n${table([...rows, ["", ""], ...notes])}`;
}

function headlineOf({ verdict, grants }: Diagnostic): string {
  if (verdict.verdict === "deny") return `deny (${verdict.code}): ${visible(verdict.reason)}`;
  const covering = grants.some(({ capability_id }) => capability_id !== undefined)
    ? "every token of the chain"
    : `grant ${verdict.matched_grant_index}`;
  const approval = verdict.unenforced.includes("approval")
    ? ", which needs a person's approval"
    : "";
  return `pending_approval: ${covering} covers the call${approval}. That is not an authorization.`;
}

function describeFinding(finding: GrantFinding): string {
  const { capability_id, index, server_id, tool_name, keyword, constraint, detail, read } = finding;
  const token = capability_id === undefined ? "" : `token ${capability_id}, `;
  const grant = `${token}grant ${index}, ${server_id}/${tool_name}`;
  if (!detail) return `${grant}: ${finding.status.replace("_", " ")}`;
  const rule = constraint
    ? `${constraint.type} ${JSON.stringify(constraint.value) ?? ""}`
    : keyword !== "arguments" && keyword && `rule ${keyword}`;
  const text = read === undefined ? "" : ` (${JSON.stringify(read)})`;
  return `${grant}: ${rule ? `${rule}: ` : ""}${detail}${text}`;
}
