import { expect, test } from "vitest";
import { linesWithTypeErrors } from "../../e2e/support/type-errors.ts";

test("`allow` and `authorized: true` cannot be written as a wire verdict", () => {
  const source = `import type { WireVerdict } from "./wire-verdict.ts";
    declare const verdict: WireVerdict;
    export const same: WireVerdict = { ...verdict };
    export const allowed: WireVerdict = { ...verdict, verdict: "allow" };
    export const authorized: WireVerdict = { ...verdict, authorized: true };`;
  const lines = linesWithTypeErrors("host/kernel/attempt.ts", source);
  expect(lines).toEqual([4, 5]);
});
