import { expect, test } from "vitest";
import { GuardPipeline } from "./guards/pipeline.ts";
import { readOptions } from "./options.ts";

test("the default clock is a function that gives Unix seconds", () => {
  expect(readOptions({}).clock()).toBeCloseTo(Date.now() / 1000, -2);
});

test("a guard is kept as it is, with its class", () => {
  const guard = new GuardPipeline();
  expect(readOptions({ guards: [guard] }).guards[0]).toBe(guard);
});

test.each([
  [{ guards: [null] }, "missing string at /guards/0/name"],
  [{ guards: [{ name: "g", evaluate: 1 }] }, "expected function at /guards/0/evaluate"],
  [{ admissionHook: { reserve() {} } }, "missing function at /admissionHook/release"],
  [{ clock: null }, "expected function at /clock"],
])("%j is a TypeError", (options, message) => {
  expect(() => readOptions(options)).toThrow(new TypeError(`createShell: ${message}`));
});
