// A file with one call on each line, read in constant memory. Every command that takes one reads it here.

import { InputError, isPlainObject, JsonSyntaxError, parseJson } from "#core";
import { withoutByteOrderMark } from "../../host/crypto/index.ts";
import { readCall } from "../../host/kernel/index.ts";
import type { Call } from "../../host/public.ts";
import { Misuse } from "./exit.ts";
import { nameOf, streamText } from "./input.ts";
import { EXPECTATIONS, type Expectation, isExpectation } from "./outcome.ts";
import { printError } from "./output.ts";

export interface CallLine {
  readonly line: number;
  /** With whatever else the line has. */
  readonly call: Call;
  readonly expect: Expectation | undefined;
}

const MISSPELT_EXPECT = /^(?!expect$)(?:[Ee]xpect|EXPECT)(?:s|ed|ation)?$/;
const ONE_TO_A_LINE = "give one call to a line, with no array around them";

/**
 * Gives the calls in batches. A line that is no call is reported at once, and the rest are still read.
 *
 * @throws {Misuse} at the end, if there was such a line or no call at all.
 */
export async function* readCalls(file: string): AsyncGenerator<CallLine[]> {
  let [line, calls, unreadable] = [0, 0, 0];

  function read(text: string): CallLine | [] {
    line++;
    const trimmed = text.trim();
    if (trimmed === "") return [];
    // Every line of such a file would get a complaint of its own, and none would name the cause.
    if (calls === 0 && (trimmed.startsWith("[") || trimmed === "{"))
      throw new Misuse(`${nameOf(file)}, line ${line}: ${ONE_TO_A_LINE}`);
    try {
      const callLine = readLine(text, line);
      calls++;
      return callLine;
    } catch (error) {
      unreadable++;
      printError(`${nameOf(file)}, line ${line}: ${faultOf(error)}`);
      return [];
    }
  }

  for await (const lines of linesOf(file)) yield lines.flatMap(read);
  // Passing over a damaged line would let a test hold on a file that tested nothing.
  if (unreadable > 0) throw new Misuse(`${nameOf(file)}: lines that are not calls: ${unreadable}`);
  if (calls === 0) throw new Misuse(`${nameOf(file)}: there are no calls in it`);
}

function readLine(text: string, line: number): CallLine {
  // Files that were joined with `cat` keep their marks.
  const written = parseJson(withoutByteOrderMark(text));
  if (!isPlainObject(written)) throw new InputError(`expected an object; ${ONE_TO_A_LINE}`);
  const { expect } = written;
  if (expect !== undefined && !isExpectation(expect))
    throw new InputError(`expect must be ${EXPECTATIONS}`);
  // It would be passed over like any other member of a log's line, and test nothing.
  const slip = Object.keys(written).find(
    (name) => MISSPELT_EXPECT.test(name) && isExpectation(written[name]),
  );
  if (slip !== undefined) throw new InputError(`${slip} is spelt expect`);
  const call = "server_id" in written || !("server" in written) ? written : fromTest(written);
  readCall(call);
  return { line, call: call as unknown as Call, expect };
}

/** A line in the form of a policy's test. */
function fromTest({ server, tool, ...rest }: Readonly<Record<string, unknown>>): object {
  if (typeof server !== "string" || typeof tool !== "string")
    throw new InputError("server and tool must be strings");
  // Any other member may be the arguments under a wrong name.
  const hasNoArguments = Object.keys(rest).every((name) => name === "expect" || name === "name");
  return { ...rest, ...(hasNoArguments && { arguments: {} }), server_id: server, tool_name: tool };
}

function faultOf(error: unknown): string {
  // The parser was given one line, and would call it the first.
  if (error instanceof JsonSyntaxError && error.column !== undefined)
    return `${error.fault} at column ${error.column}`;
  if (error instanceof InputError) return error.message;
  throw error;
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
