// The parity corpus, one test for each case, so that a mutant meets only the cases that reach it.

import { createKernel } from "capgate";
import { expect, test } from "vitest";
import { CORPUS } from "../support/corpus.ts";
import { NOW } from "../support/tokens.ts";

for (const { options, cases } of CORPUS) {
  for (const { name, token, call, code } of cases) {
    test(name, async () => {
      const kernel = createKernel({ ...options, clock: () => NOW });
      expect((await kernel.check(token, call)).code).toBe(code);
    });
  }
}
