import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { compiled } from "../support/compiled.ts";

test.each([
  ...[
    "index keys",
    "small objects",
    "whole doubles",
    "short strings",
    "distinct keys",
    "distinct hosts",
    "one long key",
    "one long path",
    "one long path of names",
    "one long Windows path",
    "one long host",
    "tabs in a URL",
    "capitals and accents",
  ].map((shape) => [shape, "evaluate", "capability_only"]),
  ...["only index keys", "empty objects", "nested arrays"].map((shape) => [
    shape,
    "evaluate",
    "limit_exceeded",
  ]),
  ...["as many objects as may be, and strings", "small objects", "whole doubles"].map((shape) => [
    shape,
    "call",
    "ran",
  ]),
  ["short words", "name", "out_of_scope"],
  ["short words", "meta", "ran"],
  ["short words", "task", "invalid_params"],
  ["keys with capitals", "route", "ran"],
  ["distinct keys", "route", "limit_exceeded"],
  ["empty objects", "list", "upstream_failed"],
])("%s, in %s, end in %s within a Worker's 128 MB", (shape, way, outcome) => {
  const printed = execFileSync(
    process.execPath,
    ["--max-old-space-size=128", "--input-type=module", "-", shape, way],
    { encoding: "utf8", input: compiled("e2e/kernel/heavy-request.ts") },
  );
  expect(printed.trim().split("\n").at(-1)).toBe(outcome);
});
