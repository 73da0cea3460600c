import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { compiled } from "../support/compiled.ts";

test("the worst rules and arguments are decided within a Worker's 128 MB", () => {
  const printed = execFileSync(
    process.execPath,
    ["--max-old-space-size=128", "--input-type=module", "-"],
    {
      encoding: "utf8",
      input: compiled("e2e/kernel/heavy-rules.ts"),
    },
  );
  expect(JSON.parse(printed)).toEqual({
    ligatures: "limit_exceeded",
    numerals: "capability_only",
    marks: "capability_only",
    sigmas: "capability_only",
    backslashes: "capability_only",
    segments: "limit_exceeded",
    escapes: "capability_only",
    spaces: "limit_exceeded",
    quotes: "limit_exceeded",
    words: "limit_exceeded",
    names: "limit_exceeded",
    "the most parts": "out_of_scope",
    "too many parts": "limit_exceeded",
    "many chains": "capability_only",
  });
});
