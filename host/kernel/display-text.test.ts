import { expect, test } from "vitest";
import { visible } from "./display-text.ts";

test.each([
  ["a\x1b[2J\n", "a\\u001b[2J\\u000a"],
  ["txt.\u202eexe", "txt.\\u202eexe"],
  ["pay\u200bpal\ufeff", "pay\\u200bpal\\ufeff"],
  ["\u{e0041}", "\\udb40\\udc41"],
  ["é 👩\u200d💻", "é 👩\u200d💻"],
])("%j is shown as %s", (text, shown) => expect(visible(text)).toBe(shown));
