import fc from "fast-check";

/** Seeded, so that a failure repeats. */
export function forAll(...arbitrariesThenCheck) {
  const numRuns =
    typeof arbitrariesThenCheck.at(-1) === "number" ? arbitrariesThenCheck.pop() : 300;
  const check = arbitrariesThenCheck.pop();
  const property = fc.asyncProperty(
    ...arbitrariesThenCheck,
    async (...values) => void (await check(...values)),
  );
  return fc.assert(property, { seed: 2027, numRuns });
}

/** Text glued together from the given pieces. */
export function textOf(pieces, maxLength = 8) {
  return fc.array(fc.constantFrom(...pieces), { maxLength }).map((parts) => parts.join(""));
}
