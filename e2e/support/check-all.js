// Runs in every runtime, so it imports nothing.

/** The verdicts on one group of the corpus, as text. Each case is asked twice: first seen, then from the cache. */
export async function checkAll(createKernel, { options, cases, now }) {
  const kernel = createKernel({ ...options, clock: () => now });
  const answers = [];
  for (const { token, call } of [...cases, ...cases])
    answers.push(JSON.stringify(await kernel.check(token, call)));
  return answers;
}
