import { expect } from "vitest";

/** Expects `holds` to be true of just the first values. A failure lists those that went the wrong way. */
export function expectToSort(holds, passing, failing) {
  expect({
    wronglyFailed: passing.filter((value) => !holds(value)),
    wronglyPassed: failing.filter((value) => holds(value)),
  }).toEqual({ wronglyFailed: [], wronglyPassed: [] });
}

/** One value of each JSON type but a string. */
export const NOT_STRINGS = [null, true, 7, ["a"], { a: "a" }];

export const CONTROLS = [..."\0\t\n\r\x1f\x7f\x85\x9f\u2028\u2029"];
