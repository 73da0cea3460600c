import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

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
    "one long host",
    "tabs in a URL",
    "capitals and accents",
  ].map((shape) => [shape, "capability_only"]),
  ...["only index keys", "empty objects", "nested arrays"].map((shape) => [
    shape,
    "limit_exceeded",
  ]),
])("a body full of %s gets %s within a Worker's 128 MB", (shape, outcome) => {
  const printed = execFileSync(
    process.execPath,
    ["--max-old-space-size=128", "e2e/support/heavy-request.js", shape],
    { encoding: "utf8" },
  );
  expect(printed.trim().split("\n").at(-1)).toBe(outcome);
});
