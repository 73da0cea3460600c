// When one call pauses a node, LangGraph starts the whole node again on resuming. The calls that
// ran before the pause then give what they gave, in place of a second run or a refusal.

import { BoundedMap } from "#core";
import type { Guard } from "./guard.ts";
import { type Config, isInterrupt, isOnlyCall } from "./langchain-approval.ts";

/** By the call's id. A call may still be running when the node is resumed. */
type Outcomes = Map<string, { readonly args: unknown; readonly output: Promise<unknown> }>;

const MOST_PAUSED = 1024;
/** Only a paused node's results outlive its run. Its tools may have different guards. */
const PAUSED = new BoundedMap<string, Outcomes | null>(MOST_PAUSED);
/** By the scratchpad, which each run of a node gets anew. */
const RUNS = new WeakMap<object, { readonly earlier: Outcomes; readonly all: Outcomes }>();

export interface SharedCall {
  /** Set if the call ran before a pause. */
  readonly earlier: Promise<unknown> | undefined;
  record(output: Promise<unknown>): Promise<unknown>;
  pause(): void;
}

/** `undefined` unless this is a model's call, in a node that may make others. */
export function sharedCall(guard: Guard, name: string, config?: Config): SharedCall | undefined {
  const { toolCall, configurable = {} } = config ?? {};
  const { __pregel_scratchpad: scratchpad, thread_id, checkpoint_ns } = configurable;
  if (!scratchpad || !toolCall?.id || toolCall.name !== name) return undefined;
  if (isOnlyCall(scratchpad.currentTaskInput, toolCall.id)) return undefined;

  const node = JSON.stringify([thread_id, checkpoint_ns]);
  let run = RUNS.get(scratchpad);
  if (run === undefined) {
    const earlier: Outcomes = PAUSED.get(node) ?? new Map();
    if (PAUSED.get(node)) PAUSED.set(node, null);
    run = { earlier, all: new Map(earlier) };
    RUNS.set(scratchpad, run);
  }
  const { all } = run;
  const { args } = toolCall;
  const id = guard.nameOf(name, toolCall.id);
  const found = run.earlier.get(id);
  return {
    earlier: found && guard.isSame(args, found.args) ? found.output : undefined,
    pause: () => PAUSED.set(node, all),
    record(given) {
      const { promise: output, passed } = observed(given);
      all.set(id, { args, output });
      // A tool that has paused itself has to start again.
      output.catch((error) => isInterrupt(error) && all.delete(id));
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
