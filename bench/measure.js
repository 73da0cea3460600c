// Timing on a machine whose speed drifts: contestants take turns in short rounds, so that drift
// hits all of them alike and their ratios hold.

const ROUND_MS = 25;
const WARM_UP_ROUNDS = 6;

/**
 * A contestant whose every run gets an input of its own, made before the clock starts. Each result
 * must pass, so that nobody wins by failing early.
 */
export function contestant(makeInput, run, passes = (result) => result === true) {
  let count = 4;
  let serial = 0;
  return async function round() {
    const inputs = [];
    while (inputs.length < count) inputs.push(await makeInput(serial++));
    const start = performance.now();
    for (const input of inputs) {
      const outcome = run(input);
      if (!passes(outcome instanceof Promise ? await outcome : outcome))
        throw new Error("a run did not pass");
    }
    const microseconds = ((performance.now() - start) * 1000) / inputs.length;
    count = Math.min(Math.max(Math.round((ROUND_MS * 1000) / microseconds), 1), 2000);
    return microseconds;
  };
}

/** For each name, the median, the mean and the best of its rounds, in microseconds. */
export async function race(contestants, rounds = 31) {
  const times = Object.fromEntries(Object.keys(contestants).map((name) => [name, []]));
  for (let round = -WARM_UP_ROUNDS; round < rounds; round++) {
    for (const [name, runRound] of Object.entries(contestants)) {
      const time = await runRound();
      if (round >= 0) times[name].push(time);
    }
  }
  const summarize = ([name, all]) => [
    name,
    {
      median: median(all),
      mean: all.reduce((sum, time) => sum + time) / all.length,
      best: Math.min(...all),
    },
  ];
  return Object.fromEntries(Object.entries(times).map(summarize));
}

export function median(values) {
  return values.toSorted((left, right) => left - right)[values.length >> 1];
}

export const round3 = (value) => Number(value.toPrecision(3));

export function printTable(title, header, rows) {
  const lines = [header, header.map(() => "---"), ...rows].map(
    (cells) => `| ${cells.join(" | ")} |`,
  );
  console.log(`\n${title}\n\n${lines.join("\n")}`);
}
