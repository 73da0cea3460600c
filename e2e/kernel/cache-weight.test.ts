import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { compiled } from "../support/compiled.ts";

test("a cached token holds no more than it weighs, and an ordinary one not far less", () => {
  const measured = JSON.parse(
    execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "-"], {
      input: compiled("e2e/kernel/cached-rules.ts"),
    }),
  );
  expect(Object.entries(measured).filter(([, { held, weight }]) => held > weight)).toEqual([]);
  const { held, weight } = measured["an ordinary chain"];
  expect(weight).toBeLessThan(5 * held);
});
