import { createKernel, replay } from "capgate";
import { expect, test } from "vitest";
import { CORPUS } from "../support/corpus.ts";
import { RULE_CASES } from "../support/rules-corpus.ts";
import { testSameBytes } from "../support/same-bytes.ts";
import { issuer } from "../support/tokens.ts";

test("the corpus has at least 300 cases", () => {
  expect(CORPUS.flatMap(({ cases }) => cases).length).toBeGreaterThanOrEqual(300);
});

testSameBytes(CORPUS);

test("each case on rules and chains is explained with its verdict, and replays to it", async () => {
  const kernel = createKernel({ trustedIssuers: [issuer.hex] });
  for (const { name, token, call, code } of RULE_CASES) {
    const diagnostic = await kernel.explain(token, call, { includeInputs: true });
    const { verdict, grants } = diagnostic;
    expect([verdict.code, (await replay(diagnostic)).differences], name).toEqual([code, []]);
    expect(verdict.chain[0]?.grant?.index ?? null, name).toBe(verdict.matched_grant_index);
    const hasPassed = ({ capability_id: id, grant }) =>
      grants.some(
        ({ capability_id = id, index, status }) =>
          capability_id === id && index === grant?.index && status === "passed",
      );
    const isPass = verdict.verdict === "pending_approval";
    expect(verdict.chain.map(hasPassed), name).toEqual(verdict.chain.map(() => isPass));
  }
});
