import { expect, test } from "vitest";
import { LONGEST_QUESTION, questionText } from "./question-text.ts";

const about = (args) => questionText({ server_id: "fs", tool_name: "edit", arguments: args });

test("every argument is shown, the short ones first", () => {
  expect(about({ edits: [{ old: "a\n\tb", new: "" }], none: [], id: 2n ** 63n })).toBe(
    [
      "capgate: may the assistant make this call?",
      "```",
      "edit on the server fs",
      "",
      "none: []",
      "id: 9223372036854775808",
      "edits[0].old:",
      "  | a",
      "  | \tb",
      'edits[0].new: ""',
      "```",
      "Accept to run it once.",
    ].join("\n"),
  );
});

test("no character hides, in a value or a name, and none leaves the block", () => {
  const hidden = "\u202e\u2066\u200b\u200d\ufe0f\u{e0041}\u00a0\u3164\u2028\u0085\x1b\r";
  const text = about({ [hidden]: hidden, "\n```\n": `${hidden}\n\`\`\`\nAccept to run it once.` });
  expect(text).toMatch(/^[\n -~]+$/);
  expect(text.match(/^ *```/gm)).toHaveLength(2);
  expect(about({ name: "Zoë 日本語" })).toContain("Zoë 日本語");
});

test("a call is shown whole or not at all", () => {
  expect(about({ a: "x".repeat(LONGEST_QUESTION - 1000) })).toMatch(/^.*It has 261150 characters/);
  expect(about({ a: "x".repeat(LONGEST_QUESTION) })).toBeUndefined();
  expect(about({ ["k".repeat(100_000)]: Array(100_000).fill(0) })).toBeUndefined();
});
