// `capgate check --calls`: a token against a day's traffic, in constant memory.

import type { Capability, WireVerdict } from "../../../host/public.ts";
import { type CallLine, readCalls } from "../calls-file.ts";
import { type Expectation, isExpected, type Outcome, outcomeOf } from "../outcome.ts";
import { printInTurn, table, visible } from "../output.ts";

export interface Tally {
  /** Those that occurred on lines with no `expect` of their own. */
  readonly outcomes: Set<Outcome>;
  /** Of the other lines, how many got what they expect, and how many did not. */
  met: number;
  missed: number;
}

/** Prints as it goes. */
export async function checkCalls(
  capability: Capability,
  file: string,
  agentId: string | undefined,
  json: boolean,
): Promise<Tally> {
  const tally: Tally = { outcomes: new Set(), met: 0, missed: 0 };
  const counts = new Map<string, number>();

  function report({ line, call, expect }: CallLine): string {
    const verdict = capability.check(agentId ? { ...call, agent_id: agentId } : call);
    const [outcome, label] = [outcomeOf(verdict), labelOf(verdict)];
    counts.set(label, (counts.get(label) ?? 0) + 1);
    if (expect === undefined) tally.outcomes.add(outcome);
    else tally[isExpected(outcome, expect) ? "met" : "missed"]++;
    return json
      ? `${visible(JSON.stringify({ line, expect, ...verdict }))}\n`
      : describeLine(line, verdict, expect);
  }

  try {
    for await (const calls of readCalls(file)) await printInTurn(calls.map(report).join(""));
  } finally {
    const rows = [...counts].map(([label, count]) => [label, `${count}`] as const);
    if (tally.missed > 0) rows.push(["not as expected", `${tally.missed}`]);
    if (!json && rows.length > 0) console.log(table(rows));
  }
  return tally;
}

function labelOf(verdict: WireVerdict): string {
  if (verdict.verdict === "deny") return `deny (${verdict.code})`;
  return outcomeOf(verdict) === "ask" ? "pending_approval (ask)" : "pending_approval";
}

/** Nothing for a pass that nobody expected to be anything else. */
function describeLine(line: number, verdict: WireVerdict, expect: Expectation | undefined): string {
  const miss = !expect || isExpected(outcomeOf(verdict), expect) ? "" : `expected ${expect}, got `;
  const reason = verdict.verdict === "deny" ? `: ${visible(verdict.reason)}` : "";
  return miss || reason ? `line ${line}: ${miss}${labelOf(verdict)}${reason}\n` : "";
}
