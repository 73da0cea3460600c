// When one call pauses a node, LangGraph starts the whole node again on resuming. The calls that
// ran before the pause then give what they gave, in place of a second run or a refusal.

import { BoundedMap } from "#core";
import type { Guard } from "./guard.ts";
import { type Config, isInterrupt, isOnlyCall } from "./langchain-approval.ts";

/** `undefined` if the call did not run, or has paused itself and has to start again. */
type Outcome = { readonly output: Promise<unknown> } | undefined;

interface Attempt {
  readonly args: unknown;
  /** A call may still be waiting for its authority, or running, when the node is resumed. */
  outcome: Promise<Outcome>;
}

/** By the call's id, which some models repeat, and which a tool passes on to the calls that it makes. */
type Attempts = Map<string, Attempt[]>;

const MOST_PAUSED = 1024;
/** Only a paused node's results outlive its run. Its tools may have different guards. */
const PAUSED = new BoundedMap<string, Attempts | null>(MOST_PAUSED);
/** By the scratchpad, which each run of a node gets anew. An attempt stands for one call in each run. */
const RUNS = new WeakMap<object, { readonly all: Attempts; readonly taken: Set<Attempt> }>();

export interface SharedCall {
  /** What became of the call before a pause. */
  readonly earlier: Promise<Outcome>;
  record(output: Promise<unknown>): Promise<unknown>;
  pause(): void;
  /** Unless `record` came first, the call did not run. */
  end(): void;
}

/**
 * `undefined` unless this is a model's call, in a node that may make others.
 *
 * @param args Before the schema, whose defaults may differ in the next run.
 */
export function sharedCall(
  guard: Guard,
  name: string,
  args: unknown,
  config?: Config,
): SharedCall | undefined {
  const { toolCall, configurable = {} } = config ?? {};
  const { __pregel_scratchpad: scratchpad, thread_id, checkpoint_ns } = configurable;
  if (!scratchpad || !toolCall?.id || toolCall.name !== name) return undefined;
  if (isOnlyCall(scratchpad.currentTaskInput, toolCall.id)) return undefined;

  const node = JSON.stringify([thread_id, checkpoint_ns]);
  let run = RUNS.get(scratchpad);
  if (run === undefined) {
    run = { all: PAUSED.get(node) ?? new Map(), taken: new Set() };
    if (PAUSED.get(node)) PAUSED.set(node, null);
    RUNS.set(scratchpad, run);
  }
  const { all, taken } = run;
  const id = guard.nameOf(name, toolCall.id);
  const attempts = all.get(id) ?? [];
  all.set(id, attempts);
  let attempt = attempts.find((each) => !taken.has(each) && guard.isSame(args, each.args));
  if (attempt === undefined) {
    attempt = { args, outcome: Promise.resolve(undefined) };
    attempts.push(attempt);
  }
  taken.add(attempt);

  let settle: (outcome: Outcome | Promise<Outcome>) => void;
  const own = new Promise<Outcome>((resolve) => (settle = resolve));
  const earlier = attempt.outcome;
  attempt.outcome = earlier.then((outcome) => outcome ?? own);
  const pause = (): undefined => void PAUSED.set(node, all);
  return {
    earlier,
    pause,
    end: () => settle(undefined),
    record(given) {
      const { promise: output, passed } = observed(given);
      const ran = () => ({ output });
      settle(output.then(ran, (error) => (isInterrupt(error) ? pause() : ran())));
      return passed;
    },
  };
}

/** A stream can be read only once, so its final value is noted as LangChain reads it. */
function observed(given: Promise<unknown>) {
  let passed = given;
  const promise = new Promise((resolve, reject) => {
    async function* read(stream: AsyncGenerator): AsyncGenerator {
      try {
        const last = yield* stream;
        resolve(last);
        return last;
      } catch (error) {
        reject(error);
        throw error;
      }
    }
    passed = given.then((output) => {
      if (Object.prototype.toString.call(output) === "[object AsyncGenerator]")
        return read(output as AsyncGenerator);
      resolve(output);
      return output;
    });
    passed.catch(reject);
  });
  return { promise, passed };
}
