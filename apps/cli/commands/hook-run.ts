// `capgate hook`: from its flags and its standard input to its answer.

import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { DEFAULT_LIMITS, prefixErrors } from "#core";
import {
  decideToolUse,
  type HookAnswer,
  openLineFile,
  readEvent,
} from "../../../adapters/node/hook/index.ts";
import { Misuse } from "../exit.ts";
import { fileError, parseDuration, streamText } from "../input.ts";
import { printError } from "../output.ts";
import { loadPolicy, withHome } from "../policy-file.ts";
import { answerLine, block, blockAfter } from "./hook-block.ts";
import { scopeOf } from "./hook-policy.ts";
import { foldersOf } from "./hook-project.ts";

interface HookFlags {
  readonly policy: string;
  readonly protect?: string[];
  readonly record?: string;
  readonly timeout?: string;
  readonly printSettings?: true;
}

/** The largest arguments, and the event around them. */
const LONGEST_EVENT = DEFAULT_LIMITS.argumentBytes + 65_536;

/** Seconds by which the host's time-out is longer than ours. */
const HOST_WAITS_LONGER = 10;

export async function hook(flags: HookFlags): Promise<void> {
  const seconds = parseDuration(flags.timeout ?? "20s", "timeout");
  if (seconds < 1 || seconds > 3600) throw new Misuse("--timeout takes 1s to 1h");
  if (flags.printSettings) return await printSettings(flags, seconds);

  blockAfter(seconds);
  const text = await readInput();
  const event = prefixErrors("standard input", () => readEvent(text));
  const { project, start } = foldersOf(withHome(flags.policy), event.cwd);
  const { policy, protect, record } = filesOf(flags, start);
  const answer = await decideToolUse(event, {
    policy: { file: policy, scope: await scopeOf(policy) },
    project,
    protect,
    record: record === undefined ? undefined : openRecord(record),
  });
  if (answer.outcome === "deny") block(answer.reason);
  process.stdout.write(lineFor(answer));
}

/** A pass never says `allow`, which would skip the host's own permissions. */
function lineFor(answer: Exclude<HookAnswer, { outcome: "deny" }>): string {
  const { input } = answer;
  if (answer.outcome === "pass") return input ? answerLine({ updatedInput: input }) : "";
  return answerLine({
    permissionDecision: "ask",
    permissionDecisionReason: answer.reason,
    updatedInput: input,
  });
}

async function readInput(): Promise<string> {
  let [text, bytes] = ["", 0];
  for await (const piece of streamText("-")) {
    text += piece;
    bytes += Buffer.byteLength(piece);
    if (bytes > LONGEST_EVENT)
      throw new Misuse(`standard input: it is longer than ${LONGEST_EVENT} bytes`);
  }
  return text;
}

function filesOf({ policy, protect = [], record }: HookFlags, start: string) {
  const full = (given: string): string => resolve(start, withHome(given));
  if (policy === "-")
    throw new Misuse("--policy takes a file, since the event is on standard input");
  if (record !== undefined && full(record) === full(policy))
    throw new Misuse("--record needs a file of its own");
  return { policy: full(policy), protect: protect.map(full), record: record && full(record) };
}

function openRecord(file: string) {
  try {
    return { file, write: openLineFile(file, printError) };
  } catch (error) {
    throw fileError(file, error);
  }
}

/** With full paths, so that neither the project nor `PATH` chooses what runs. */
async function printSettings(flags: HookFlags, seconds: number): Promise<void> {
  const { policy, protect, record } = filesOf(flags, ".");
  await loadPolicy(policy);
  const words = [
    ...[process.execPath, realpathSync(process.argv[1] as string), "hook", "--policy", policy],
    ...protect.flatMap((path) => ["--protect", path]),
    ...(record ? ["--record", record] : []),
    ...(flags.timeout ? ["--timeout", flags.timeout] : []),
  ];
  // `|| exit 2` and `onFailure` cover what no process can catch: being killed, and never starting.
  const command = `${words.map(quoted).join(" ")} || exit 2`;
  const entry = {
    type: "command",
    command,
    timeout: seconds + HOST_WAITS_LONGER,
    onFailure: "block",
  };
  const settings = { hooks: { PreToolUse: [{ matcher: "*", hooks: [entry] }] } };
  process.stdout.write(`${JSON.stringify(settings, null, 2)}\n`);
}

function quoted(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
