// `capgate check --calls`: a token against a day's traffic, in constant memory.

import { once } from "node:events";
import { InputError, isPlainObject, parseJson } from "capgate/core";
import type { Call, Capability, WireVerdict } from "../../common/index.ts";
import { Misuse } from "../command.ts";
import { fileError, nameOf, open } from "../input.ts";
import { table, visible } from "../output.ts";

/** Prints as it goes, and returns the verdicts that occurred. */
export async function checkCalls(
  capability: Capability,
  file: string,
  agentId: string | undefined,
  json: boolean,
): Promise<Set<string>> {
  const verdicts = new Set<string>();
  const counts = new Map<string, number>();
  let unreadable = 0;
  let line = 0;

  function report(text: string): string {
    line++;
    if (text.trim() === "") return "";
    const verdict = verdictOf(capability, text, agentId);
    if (typeof verdict === "string") {
      unreadable++;
      console.error(`capgate: ${visible(`${nameOf(file)}, line ${line}: ${verdict}`)}`);
      return "";
    }
    verdicts.add(verdict.verdict);
    counts.set(verdict.code, (counts.get(verdict.code) ?? 0) + 1);
    if (json) return `${visible(JSON.stringify({ line, ...verdict }))}\n`;
    return verdict.verdict === "deny"
      ? `line ${line}: deny (${verdict.code}): ${visible(verdict.reason)}\n`
      : "";
  }

  for await (const lines of linesOf(file)) {
    if (!process.stdout.write(lines.map(report).join(""))) await once(process.stdout, "drain");
  }
  if (!json && counts.size > 0) {
    const label = (code: string): string =>
      code === "capability_only" ? "pending_approval" : `deny (${code})`;
    console.log(table([...counts].map(([code, count]) => [label(code), `${count}`])));
  }
  // Counting a damaged line as a deny would let `--expect deny` pass on a file that tested nothing.
  if (unreadable > 0) throw new Misuse(`${nameOf(file)}: lines that are not calls: ${unreadable}`);
  if (counts.size === 0) throw new Misuse(`${nameOf(file)}: there are no calls in it`);
  return verdicts;
}

/** The verdict, or why the line is not a call. */
function verdictOf(
  capability: Capability,
  text: string,
  agentId: string | undefined,
): WireVerdict | string {
  try {
    const call = parseJson(text);
    const verdict = capability.check(
      (agentId && isPlainObject(call) ? { ...call, agent_id: agentId } : call) as unknown as Call,
    );
    return verdict.code === "malformed_call" ? verdict.reason : verdict;
  } catch (error) {
    if (error instanceof InputError) return error.message.replace("line 1, ", "");
    throw error;
  }
}

/** In batches. `readline` would replace bytes that are not UTF-8, and costs a promise for each line. */
async function* linesOf(file: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let rest = "";
  try {
    for await (const chunk of open(file)) {
      const lines = decoder.decode(chunk, { stream: true }).split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() as string;
      yield lines;
    }
    yield [rest + decoder.decode()];
  } catch (error) {
    throw fileError(file, error);
  }
}
