// `capgate check --calls`: a token against a day's traffic, in constant memory.

import { once } from "node:events";
import { InputError, isPlainObject, JsonSyntaxError, parseJson } from "#core";
import { withoutByteOrderMark } from "../../../host/crypto/index.ts";
import type { Call, Capability, WireVerdict } from "../../../host/public.ts";
import { Misuse } from "../exit.ts";
import { nameOf, streamText } from "../input.ts";
import { printError, table, visible } from "../output.ts";

type VerdictName = WireVerdict["verdict"];

export function isVerdictName(value: unknown): value is VerdictName {
  return value === "deny" || value === "pending_approval";
}

export interface Tally {
  /** Those that occurred on lines with no `expect` of their own. */
  readonly verdicts: Set<VerdictName>;
  /** Of the other lines, how many got what they expect, and how many did not. */
  met: number;
  missed: number;
}

interface CheckedLine {
  readonly verdict: WireVerdict;
  readonly expect: VerdictName | undefined;
}

const ONE_TO_A_LINE = "give one call to a line, with no array around them";

/** Prints as it goes. */
export async function checkCalls(
  capability: Capability,
  file: string,
  agentId: string | undefined,
  json: boolean,
): Promise<Tally> {
  const tally: Tally = { verdicts: new Set(), met: 0, missed: 0 };
  const counts = new Map<string, number>();
  let unreadable = 0;
  let line = 0;

  function report(text: string): string {
    line++;
    const trimmed = text.trim();
    if (trimmed === "") return "";
    // Every line of such a file would get a complaint of its own, and none would name the cause.
    if (counts.size === 0 && (trimmed.startsWith("[") || trimmed === "{"))
      throw new Misuse(`${nameOf(file)}, line ${line}: ${ONE_TO_A_LINE}`);
    const checked = checkLine(capability, text, agentId);
    if (typeof checked === "string") {
      unreadable++;
      printError(`${nameOf(file)}, line ${line}: ${checked}`);
      return "";
    }
    const { verdict, expect } = checked;
    counts.set(verdict.code, (counts.get(verdict.code) ?? 0) + 1);
    if (expect === undefined) tally.verdicts.add(verdict.verdict);
    else tally[expect === verdict.verdict ? "met" : "missed"]++;
    return json
      ? `${visible(JSON.stringify({ line, expect, ...verdict }))}\n`
      : describeLine(line, checked);
  }

  for await (const lines of linesOf(file)) {
    if (!process.stdout.write(lines.map(report).join(""))) await once(process.stdout, "drain");
  }
  if (!json && counts.size > 0) {
    const rows = [...counts].map(([code, count]) => [labelOf(code), `${count}`] as const);
    if (tally.missed > 0) rows.push(["not as expected", `${tally.missed}`]);
    console.log(table(rows));
  }
  // Counting a damaged line as a deny would let `--expect deny` pass on a file that tested nothing.
  if (unreadable > 0) throw new Misuse(`${nameOf(file)}: lines that are not calls: ${unreadable}`);
  if (counts.size === 0) throw new Misuse(`${nameOf(file)}: there are no calls in it`);
  return tally;
}

function labelOf(code: string): string {
  return code === "capability_only" ? "pending_approval" : `deny (${code})`;
}

/** Nothing for a pass that nobody expected to be a deny. */
function describeLine(line: number, { verdict, expect = verdict.verdict }: CheckedLine): string {
  const miss = expect === verdict.verdict ? "" : `expected ${expect}, got `;
  const reason = verdict.verdict === "deny" ? `: ${visible(verdict.reason)}` : "";
  return miss || reason ? `line ${line}: ${miss}${labelOf(verdict.code)}${reason}\n` : "";
}

/** A string says why the line is not a call. */
function checkLine(
  capability: Capability,
  text: string,
  agentId: string | undefined,
): CheckedLine | string {
  try {
    // Files that were joined with `cat` keep their marks.
    const call = parseJson(withoutByteOrderMark(text));
    if (!isPlainObject(call)) return `expected an object; ${ONE_TO_A_LINE}`;
    const { expect } = call;
    if (expect !== undefined && !isVerdictName(expect))
      return "expect must be deny or pending_approval";
    // It would be passed over like any other member of a log's line, and test nothing.
    if (isVerdictName(call.expected)) return "expected is spelt expect";
    const verdict = capability.check(
      (agentId ? { ...call, agent_id: agentId } : call) as unknown as Call,
    );
    return verdict.code === "malformed_call" ? verdict.reason : { verdict, expect };
  } catch (error) {
    // The parser was given one line, and would call it the first.
    if (error instanceof JsonSyntaxError && error.column !== undefined)
      return `${error.fault} at column ${error.column}`;
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

/** In batches, because `readline` costs a promise for each line. */
async function* linesOf(file: string): AsyncGenerator<string[]> {
  let rest = "";
  let isAfterCr = false;
  for await (const piece of streamText(file)) {
    // A CRLF may straddle two pieces, and ends one line.
    const lines = piece.slice(isAfterCr && piece.startsWith("\n") ? 1 : 0).split(/\r\n?|\n/);
    if (piece !== "") isAfterCr = piece.endsWith("\r");
    lines[0] = rest + lines[0];
    rest = lines.pop() as string;
    yield lines;
  }
  yield [rest];
}
